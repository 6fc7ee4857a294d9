"""Rewrites a module so that the oracle does its arithmetic, and tells it how many bits each operation is promised.

- `masked`: any number, where only low bits are used. So are the locals named `low`, which programs only ever mask.
- `wide`: 64, for what is shifted or divided under a mask; and for a product, a left shift or a running total that goes
  on to `>>`, `//`, `%`, a comparison or `float`. The locals named `total` are running totals, and only go on to those.
- `exact`: 32, for any other.
"""

import ast

from tools.generated.grammar import LEAVES

_MASKS, _MODULI = ({ast.dump(ast.parse(text).body[0].value) for text in LEAVES[kind]} for kind in ("mask", "modulus"))
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}  # fmt: skip
# The low bits of their results depend only on the low bits of their operands.
_WRAPPING = ("add", "sub", "mul", "and_", "or_", "xor", "lshift", "pow", "neg", "pos", "invert")
_SHRINKING = ("rshift", "floordiv", "mod")
_SHRUNK = "shrunk"  # wide if it has grown, and otherwise exact
_LOCALS = {"low": "masked", "total": _SHRUNK}


def rewritten(source, round_):
    return ast.fix_missing_locations(_Rewriter(round_).visit(ast.parse(source)))


def _call(method, *arguments):
    nodes = [one if isinstance(one, ast.AST) else ast.Constant(one) for one in arguments]
    return ast.Call(ast.Attribute(ast.Name("oracle", ast.Load()), method, ast.Load()), nodes, [])


def _is_mask(name, node):
    """A float's `% 8` is no mask, so the grammar writes a modulus as `2**3` where the other operand is an int."""
    return name in ("mod", "and_") and ast.dump(node) in (_MODULI if name == "mod" else _MASKS)


def _has_grown(node):
    match node:
        case ast.BinOp(op=ast.Mult() | ast.LShift()) | ast.Name("total"):
            return True
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return _has_grown(left) or _has_grown(right)
        case ast.UnaryOp(ast.USub(), operand):
            return _has_grown(operand)
    return False


class _Rewriter(ast.NodeTransformer):
    def __init__(self, round_):
        self._round = round_
        self._result = None  # the annotation of the function's

    def visit_Constant(self, node):
        return ast.Constant(self._round(node.value)) if isinstance(node.value, float) else node

    def visit_Name(self, node):
        return node

    visit_AnnAssign = visit_Name

    def visit_BinOp(self, node):
        return self._arithmetic(node, "exact")

    visit_UnaryOp = visit_IfExp = visit_BinOp

    def visit_ImportFrom(self, node):
        return None if node.module in ("machine", "time") else node  # the oracle has its own

    def visit_Try(self, node):
        return [ast.copy_location(ast.Expr(_call("trying")), node), self.generic_visit(node)]

    def visit_Call(self, node):
        if getattr(node.func, "attr", None) == "from_bytes":
            node.func = _call("from_bytes").func
        if getattr(node.func, "id", None) != "float":
            return self.generic_visit(node)
        node.args = [self._arithmetic(node.args[0], _SHRUNK)]
        return node

    def visit_Compare(self, node):
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            node.comparators = [_call("searched", *self.generic_visit(node).comparators)]
        elif isinstance(node.ops[0], ast.Is | ast.IsNot):
            self.generic_visit(node)
        else:
            operands = (node.left, *node.comparators)
            node.left, *node.comparators = (_call("compared", self._arithmetic(one, _SHRUNK)) for one in operands)
        return node

    def visit_Assign(self, node):
        if isinstance(cut := getattr(node.targets[0], "slice", None), ast.Slice):
            parts = (part and self.visit(part) for part in (node.value, node.targets[0].value, cut.lower, cut.upper))
            return ast.copy_location(ast.Expr(_call("copy", *parts)), node)
        context = _LOCALS.get(getattr(node.targets[0], "id", None), "exact")
        node.targets, node.value = [*map(self.visit, node.targets)], self._arithmetic(node.value, context)
        return node

    def visit_NamedExpr(self, node):
        node.value = self._arithmetic(node.value, _LOCALS.get(node.target.id, "exact"))
        return node

    def visit_AugAssign(self, node):
        """Python evaluates the parts of the target once, then reads it, then evaluates the right side."""
        target, made = node.target, []
        for part in ("value", "slice"):
            if hasattr(target, part):
                made.append(ast.Assign([ast.Name(f"_{part}", ast.Store())], getattr(target, part)))
                setattr(target, part, ast.Name(f"_{part}", ast.Load()))
        current = type(target)(**vars(target) | {"ctx": ast.Load()})
        made.append(ast.Assign([target], ast.BinOp(current, node.op, node.value)))
        return [ast.copy_location(self.visit(one), node) for one in made]

    def visit_For(self, node):
        self.generic_visit(node).body.insert(0, ast.Expr(_call("step")))
        return node

    visit_While = visit_For

    def visit_Return(self, node):
        if self.generic_visit(node).value and self._result:
            node.value = _call("typed", self._result, node.value)
        return node

    def visit_FunctionDef(self, node):
        self._result = node.returns and ast.unparse(node.returns)
        annotated = {one.arg: one.annotation for one in node.args.args + node.args.kwonlyargs}
        if not any(getattr(one, "id", None) == "tick" for one in node.decorator_list):  # whose arguments are right
            node.decorator_list.append(self._typed("typed_function", annotated))
        node.body = self.generic_visit(ast.Module(node.body, [])).body
        return node

    def visit_ClassDef(self, node):
        fields = {one.target.id: one.annotation for one in node.body if isinstance(one, ast.AnnAssign)}
        self.generic_visit(node).decorator_list.append(self._typed("typed_class", fields))
        return node

    def _typed(self, method, annotations):
        texts = {name: ast.unparse(node) for name, node in annotations.items() if node}
        return ast.parse(f"lambda made: oracle.{method}({texts}, made)", mode="eval").body

    def _arithmetic(self, node, context):
        if isinstance(node, ast.IfExp):
            inner = "masked" if context == "masked" else "exact"
            return ast.IfExp(self.visit(node.test), *(self._arithmetic(one, inner) for one in (node.body, node.orelse)))
        if not isinstance(node, ast.BinOp | ast.UnaryOp):
            return self.visit(node)
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        name = _OPERATORS[type(node.op)]
        context = "exact" if context == _SHRUNK and not _has_grown(node) else context
        own = "wide" if context == _SHRUNK else context
        if isinstance(node, ast.UnaryOp):
            return _call("operate", name, own, self._arithmetic(node.operand, context))
        if _is_mask(name, node.right) or (name == "and_" and _is_mask(name, node.left)):
            left = right = own = "masked"
        elif name in ("truediv", "matmul") or (name == "pow" and context != "masked"):
            left = right = own = "exact"
        elif context == "masked" and name not in _WRAPPING:
            left = right = own = "wide"
        else:
            left = right = _SHRUNK if context == "exact" and name in _SHRINKING else context
        if name in ("lshift", "rshift", "pow"):
            right = "exact"
        if name == "pow" and isinstance(node.right, ast.Constant):
            name = "product"
        return _call("operate", name, own, self._arithmetic(node.left, left), self._arithmetic(node.right, right))

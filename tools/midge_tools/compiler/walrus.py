"""Spells `:=` out as an assignment statement, wherever that keeps Python's order, so that no other pass meets it."""

import ast

# The part of each that Python always evaluates, and before any other.
_FIRST: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.If, ast.IfExp), "test"),
    **dict.fromkeys((ast.Assign, ast.Return, ast.Expr, ast.Attribute, ast.Subscript), "value"),
    **dict.fromkeys((ast.Compare, ast.BinOp), "left"),
    ast.UnaryOp: "operand",
    ast.BoolOp: "values",
}


def spell_out(tree: ast.Module) -> None:
    """Only in functions, since a build edits the text of the other statements."""
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    for node, is_in_function in pending:  # which grows
        is_in_function |= isinstance(node, ast.FunctionDef)
        for name in ("body", "orelse", "finalbody") if is_in_function else ():
            if isinstance(block := getattr(node, name, None), list):
                block[:] = [one for statement in block for one in _hoisted(_split(statement))]
        pending += [(child, is_in_function) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]


def _split(statement: ast.stmt) -> ast.stmt:
    """With no `else`, each term of a test can be the first of an `if`."""
    if not isinstance(statement, ast.If | ast.While) or statement.orelse:
        return statement
    test = statement.test
    if not any(isinstance(node, ast.NamedExpr) for node in ast.walk(test)):
        return statement
    terms = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    if isinstance(statement, ast.If):
        for term in reversed(terms[1:]):
            statement.body = [ast.copy_location(ast.If(term, statement.body, []), statement)]
        statement.test = terms[0]
    else:
        exits = [ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), term), [ast.Break()], []), term) for term in terms]
        statement.test = ast.copy_location(ast.Constant(True), test)
        statement.body[:0] = map(ast.fix_missing_locations, exits)
    return statement


def _hoisted(statement: ast.stmt) -> list[ast.stmt]:
    found = [statement]
    parent: ast.AST | None = statement
    while parent and (name := _FIRST.get(type(parent))):
        child = parent.values[0] if isinstance(parent, ast.BoolOp) else getattr(parent, name)
        if isinstance(child, ast.NamedExpr):
            load = ast.copy_location(ast.Name(child.target.id, ast.Load()), child)
            setattr(parent, name, [load, *parent.values[1:]] if isinstance(parent, ast.BoolOp) else load)
            found.insert(0, ast.copy_location(ast.Assign([child.target], child.value), statement))
            child = found[0]
        parent = child
    return found

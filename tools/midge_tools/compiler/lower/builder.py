"""Builds one function's IR: temporaries, locals, branches and conversions."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

from midge_tools.compiler import constants, intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import AlreadyRefused, Diagnostic, Refusal
from midge_tools.compiler.lower.flow import Flow, Path, join_flows
from midge_tools.compiler.lower.scope import Scope
from midge_tools.compiler.names import bound_names

EXACT_IN_FLOAT = 2**24  # a 32-bit float holds every int up to this size


@dataclass(frozen=True)
class Condition:
    """A test, and what is known on each side of it. A side that cannot be taken is None, and is never compiled."""

    test: ir.Expression
    when_true: Flow | None
    when_false: Flow | None

    def negated(self) -> "Condition":
        return Condition(ir.Operator(t.BOOL, "!", (self.test,)), self.when_false, self.when_true)


@dataclass(frozen=True)
class Exit:
    """The end of one path into a meeting point. Conversions go into its block once all the paths are known."""

    block: ir.Block
    flow: Flow
    line: int


@dataclass
class Loop:
    label: str
    continues: list[Exit] = field(default_factory=list)
    breaks: list[Exit] = field(default_factory=list)


class NeverReturns(Refusal):
    """The expression surely raises, as a call of an abstract method does, so it has no type.

    It ends the statement or the arm that it is in. Anywhere else it is refused.
    """

    def __init__(self, what: str, block: ir.Block) -> None:
        super().__init__(f"{what} always raises, so it has no type here; annotate its result")
        self.block = block


class Builder:
    def __init__(self, scope: Scope, function: ir.Function) -> None:
        self.scope = scope
        self.function = function
        self.module = function.source.module
        self.block = function.body
        self.reachable: Flow | None = Flow({parameter.name: parameter.type for parameter in function.parameters})
        self.local_names = {*bound_names(function.source.node.body), *(p.arg for p in function.source.parameters)}
        self.local_names -= {
            name for node in ast.walk(function.source.node) if isinstance(node, ast.Global) for name in node.names
        }
        self.declared: dict[str, t.Type] = {}
        self.unbound: set[str] = set()  # the locals that were read where some path had not assigned them
        self.paths: dict[ast.expr, Path] = {}  # of the expressions that a test can narrow
        self.loops: list[Loop] = []
        self.returns: list[tuple[Exit, ir.Expression]] = []
        self.result: t.Type | None = None  # None when it is inferred from the returns
        self.constructing: t.Value | None = None  # in a @value class's __init__, whose fields are locals
        self.stores: list[tuple[str, Exit]] | None = None  # in the body of a `try`: where each local is assigned
        self.handling: tuple[str, ...] = ()  # the locals that hold the exceptions in hand, innermost last
        self.iterated: list[tuple[ir.Expression, ir.Expression]] = []  # what the loops run over, with its length
        self.diagnostics: list[Diagnostic] = []
        self.is_refused = False
        self.may_meet_none = False  # whose type no annotation gave, so that using it raises and is not refused
        self.line = function.source.node.lineno
        self._numbers = count(1)

    @property
    def flow(self) -> Flow:
        assert self.reachable
        return self.reachable

    @contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        """Statements and refusals from inside point at the node, unless they know better."""
        outer, self.line = self.line, _line_of(node) or self.line
        try:
            yield
        except Refusal as refusal:
            refusal.place = refusal.place or self.module.place(node)
            raise
        finally:
            self.line = outer

    def attempt(self, node: ast.AST, action: Callable[[], object]) -> bool:
        """Run the action, noting a refusal instead of raising it, so that one run reports every fault."""
        block, flow = self.block, self.reachable
        try:
            with self.at(node):
                action()
            return True
        except Refusal as refusal:
            if isinstance(refusal, NeverReturns) and refusal.block is block:
                if not isinstance(node, ast.stmt):
                    raise
                self.block, self.reachable = block, None
                return True
            self.diagnostics.append(refusal.diagnostic(self.module.place(node)))
        except RecursionError:
            self.diagnostics.append(Diagnostic(self.module.place(node), "this is nested too deeply; split it up"))
        except AlreadyRefused:
            pass
        self.block, self.reachable, self.is_refused = block, flow, True
        return False

    @contextmanager
    def inside(self, block: ir.Block, flow: Flow | None) -> Iterator[None]:
        outer = self.block, self.reachable
        self.block, self.reachable = block, flow
        try:
            yield
        finally:
            self.block, self.reachable = outer

    def emit(self, statement: ir.Statement | ir.Block) -> None:
        if not isinstance(statement, list) and not statement.line:
            statement = replace(statement, line=ir.Line(self.function.source, self.line))
        self.block.append(statement)

    def unique(self, stem: str) -> str:
        return f"{stem}#{next(self._numbers)}"

    def temporary(self, value: ir.Expression, bounds: tuple[int, int] | None = None) -> ir.Variable:
        """Evaluate now."""
        variable = ir.Variable(value.type, self.unique("t"), bounds or _bounds_of(value))
        self.emit(ir.Assign(variable, value))
        return variable

    def snapshot(self, value: ir.Expression) -> ir.Expression:
        """The value as it is now, whatever is later assigned to the locals in it."""
        return value if ir.is_constant(value) else self.temporary(value)

    def primitive(
        self, type_: t.Type, name: str, *arguments: ir.Expression, bounds: tuple[int, int] | None = None, **flags: bool
    ) -> ir.Variable:
        """The flags are those of `ir.Primitive`."""
        return self.temporary(ir.Primitive(type_, name, arguments, **flags), bounds)

    def raise_if(self, test: ir.Expression, error: ir.Raise) -> None:
        self.emit(ir.If(test, [error], []))

    def never_returns(self, what: str, error: ir.Raise) -> NeverReturns:
        self.emit(error)
        return NeverReturns(what, self.block)

    def load(self, name: str) -> ir.Expression:
        if name not in self.flow.locals:
            raise unassigned(name)
        if self.flow.locals[name] == t.REFUSED:
            raise AlreadyRefused
        return self.narrow(ir.Variable(self.flow.locals[name], name), self.flow.type_of(name))

    def store(self, name: str, value: ir.Expression) -> None:
        if declared := self.declared.get(name):
            converted = self.coerce(value, declared, f"'{name}'")
            value = self.narrow(converted, t.image_of(value.type, declared))
        self.emit(ir.Assign(ir.Variable(value.type, name), value))
        self.reachable = self.flow.assign(name, value.type)
        if self.stores is not None:
            self.stores.append((name, self.exit()))

    def condition(self, test: ir.Expression) -> Condition:
        if isinstance(test, ir.Constant):
            return Condition(test, self.flow if test.value else None, None if test.value else self.flow)
        return Condition(test, self.flow, self.flow)

    def exit(self) -> Exit:
        end = Exit([], self.flow, self.line)
        self.emit(end.block)
        return end

    def settle(self, exits: Sequence[Exit], flow: Flow | None) -> None:
        """Give the locals at each exit the types that they have where the paths meet."""
        for end in exits:
            with self.inside(end.block, end.flow):
                for name, type_ in flow.locals.items() if flow else ():
                    if type_ not in (end.flow.locals[name], t.REFUSED):
                        value = self.load(name)
                        is_int = t.is_integer(type_) and t.is_integer(value.type)  # so checked only where it is kept
                        value = ir.As(type_, value) if is_int else self.coerce(value, type_)
                        self.emit(ir.Assign(ir.Variable(type_, name), value))

    def meet(self, exits: Sequence[Exit]) -> None:
        self.reachable = join_flows(*(end.flow for end in exits))
        self.settle(exits, self.reachable)

    def branch(
        self, condition: Condition, then: Callable[[], ir.Expression], otherwise: Callable[[], ir.Expression]
    ) -> ir.Expression:
        """Lower both sides of a test, and give the value of the side that is taken."""
        if not (condition.when_true and condition.when_false):
            self.reachable = condition.when_true or condition.when_false
            return then() if condition.when_true else otherwise()
        statement = ir.If(condition.test, [], [])
        self.emit(statement)
        arms, endless = [], None
        for block, flow, lower in (
            (statement.then, condition.when_true, then),
            (statement.otherwise, condition.when_false, otherwise),
        ):
            with self.inside(block, flow):
                try:
                    value = lower()
                except NeverReturns as never:
                    if never.block is not block:
                        raise
                    endless, self.reachable = never, None
                if self.reachable:
                    arms.append((value, self.exit()))
        if endless and not arms:
            endless.block = self.block
            raise endless
        result: ir.Expression = ir.NOTHING
        if any(value != ir.NOTHING for value, _ in arms):
            result = ir.Variable(t.join(value.type for value, _ in arms), self.unique("t"))
            for value, end in arms:
                with self.inside(end.block, end.flow):
                    self.emit(ir.Assign(result, self.coerce(value, result.type)))
        self.meet([end for _, end in arms])
        return result

    def dispatch(
        self,
        value: ir.Expression,
        lower: Callable[[ir.Expression], ir.Expression],
        members: Sequence[t.Type] | None = None,
    ) -> ir.Expression:
        """Lower once for each member that a union may hold, and run the one for the member that it does hold."""
        if not isinstance(value.type, t.Union):
            return lower(value)
        first, *rest = members or value.type.members
        if not rest:
            return lower(ir.Unwrap(first, value))
        return self.branch(
            self.condition(ir.Holds(value, first)),
            lambda: lower(ir.Unwrap(first, value)),
            lambda: self.dispatch(value, lower, rest),
        )

    def narrow(self, value: ir.Expression, known: t.Type) -> ir.Expression:
        """A union as the part of it that it is known to hold."""
        if not set(t.members(known)) < set(t.members(value.type)):
            return value
        return self.dispatch(value, lambda member: member, t.members(known))

    def coerce(self, value: ir.Expression, target: t.Type, what: str = "this") -> ir.Expression:
        if value.type == target:
            return value
        if ir.is_constant(value) and (converted := constants.convert(value, target)):
            return converted
        if not t.converts(value.type, target):
            raise Refusal(f"{what} must be {target}, not {value.type}{_advice(value.type, target)}")
        if isinstance(value.type, t.Union):
            return self.dispatch(value, lambda member: self.coerce(member, target, what))
        if isinstance(target, t.Union):
            return ir.Wrap(target, self.coerce(value, t.image_of(value.type, target), what))
        if isinstance(target, t.Tuple):
            return ir.Make(target, tuple(map(self.coerce, items(value), target.items)))
        if isinstance(target, t.Foreign) and value.type == t.NONE:
            return ir.Constant(target)
        if t.is_integer(target):
            if target == t.LONG or value.type == t.BOOL:
                return ir.As(target, value)
            if isinstance(value, ir.Constant):
                advice = "; annotate it U32" if value.type == t.U32 else ""
                raise Refusal(f"{what} must be {target}, which cannot hold {value.value}{advice}")
            return self.within(value, t.RANGES[target], ir.OVERFLOW, target)
        if target == t.FLOAT and not is_exact_in_float(value):
            if isinstance(value, ir.Constant):
                raise Refusal(
                    f"{what} is a float, which would round {value.value}; write {value.value}.0, or use an int"
                )
            self.primitive(t.NONE, "require_exact", value, may_raise=True, is_pure=True)
        return ir.Operator(target, "", (value,))

    def rounded(self, value: ir.Expression, what: str = "this") -> ir.Expression:
        """A number as the nearest float, for arithmetic. Anywhere else, `coerce` lets no int change its value."""
        if t.is_mixed(value.type):
            return self.dispatch(value, self._rounded_apart if self.scope.has_mixed_fields else self.rounded)
        if not t.is_integer(value.type):
            return self.coerce(value, t.FLOAT, what)
        if isinstance(value, ir.Constant):
            return constants.real(bounds(value)[0])
        return ir.Operator(t.FLOAT, "", (value,))

    def _rounded_apart(self, number: ir.Expression) -> ir.Expression:
        """The C compiler takes a conversion for cheap, and would do it for a float too, and then choose."""
        if number.type != t.INT:
            return self.rounded(number)
        return self.primitive(t.FLOAT, "real_of_int", number, is_pure=True)

    def within(self, value: ir.Expression, limits: tuple[int, int], error: ir.Raise, type_: t.Type) -> ir.Expression:
        """The integer as that type, after raising the error if it lies outside the limits."""
        if not intervals.fits(bounds(value), limits):
            self.emit(ir.Check(value, limits, error))
        return self.temporary(ir.As(type_, value), intervals.clipped(bounds(value), limits))


def unassigned(name: str) -> Refusal:
    return Refusal(f"'{name}' may have no value here; assign it on every path that leads here")


def require_present(value: ir.Expression) -> ir.Expression:
    if t.NONE in t.members(value.type):
        raise Refusal(
            f"this is {value.type}; test it with `is not None` first, and if a call in between may assign it, "
            "copy it to a local before the test"
        )
    return value


def bounds(value: ir.Expression) -> tuple[int, int]:
    """The least and the greatest value that an integer can have, as far as its own expression tells."""
    match value:
        case ir.Constant():
            return (number := int(value.value or 0)), number
        case ir.As(_, inner):
            return bounds(inner)
        case ir.Variable(type_) | ir.Call(type_) if type_ != t.BOOL:  # once inlined, a result is like a local
            known = value.bounds if isinstance(value, ir.Variable) else None
            return known or (0 if type_ == t.U32 else -intervals.ENDLESS, intervals.ENDLESS)
    return t.RANGES[value.type]


def is_exact_in_float(integer: ir.Expression) -> bool:
    """Whether that is certain when compiling."""
    if isinstance(integer, ir.Constant):
        return constants.convert(integer, t.FLOAT) is not None
    return max(map(abs, bounds(integer))) <= EXACT_IN_FLOAT


def items(struct: ir.Expression) -> tuple[ir.Expression, ...]:
    if isinstance(struct, ir.Make):
        return struct.items
    assert isinstance(struct.type, t.Struct)
    return tuple(ir.Item(type_, struct, constants.integer(index)) for index, type_ in enumerate(struct.type.items))


def _bounds_of(value: ir.Expression) -> tuple[int, int] | None:
    return bounds(value) if t.is_integer(value.type) else None


def _line_of(node: ast.AST) -> int:
    """As in CPython's tracebacks, a method call that takes several lines is on that of the method's name."""
    named = node.func if isinstance(node, ast.Call) else node
    return getattr(named, "end_lineno" if isinstance(named, ast.Attribute) else "lineno", 0) or 0


def _advice(found: t.Type, wanted: t.Type) -> str:
    if t.NONE in t.members(found) and found != t.NONE:
        return "; test it with `is not None` first"
    if found == t.FLOAT and t.is_integer(wanted) and wanted != t.BOOL:
        return "; write int(x) or round(x), or // for a division"
    if t.is_number(found) and wanted == t.BOOL:
        return "; write a comparison, such as x != 0"
    if isinstance(found, t.Slice):
        return "; a tick's slice cannot be kept, so keep its bounds, or copy it with a[i:j] = b"
    if isinstance(found, t.Tuple) and isinstance(wanted, t.Table):
        return "; making a tuple of any length allocates, so give it a fixed length, or use a buffer"
    return ""

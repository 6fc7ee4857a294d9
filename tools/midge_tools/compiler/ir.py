"""The typed program: what lowering makes, `ranges` refines and the C emitter reads.

An expression has no effect and may be evaluated late, except `Call`, `Primitive`, `Arithmetic`, `Field` and
`Element`, which lowering assigns to a variable at once. That keeps Python's order of evaluation, as C would not.

As lowering leaves it, an integer in a local is Python's, of any size. Its type says only what it must fit once it is
kept: in a field, a struct, an argument or a result. `ranges` gives each a width, and turns `Arithmetic`, `As` and
`Check` into C's operations.
"""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from midge_tools.compiler import definitions
from midge_tools.compiler import types as t
from midge_tools.compiler.sources import Module


@dataclass(frozen=True)
class Constant:
    type: t.Type
    value: float | None = None  # None for a type with one value


@dataclass(frozen=True)
class Variable:
    type: t.Type
    name: str
    bounds: tuple[int, int] | None = None  # of an integer that is assigned once


@dataclass(frozen=True)
class Make:
    type: t.Struct
    items: tuple["Expression", ...]


@dataclass(frozen=True)
class ConstantTable:
    type: t.Table | t.Buffer
    items: tuple["Expression", ...]


@dataclass(frozen=True)
class Item:
    """One item of a struct. The index may vary only where all items have one type."""

    type: t.Type
    struct: "Expression"
    index: "Expression"


@dataclass(frozen=True)
class Wrap:
    type: t.Union
    member: "Expression"


@dataclass(frozen=True)
class Unwrap:
    type: t.Type
    union: "Expression"


@dataclass(frozen=True)
class Holds:
    """Whether a union holds that member now."""

    union: "Expression"
    member: t.Type
    type: t.Type = t.BOOL


@dataclass(frozen=True)
class Operator:
    """A C operator, on one operand or two, that cannot fail. The empty symbol is a cast."""

    type: t.Type
    symbol: str
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class Arithmetic:
    """Python's operator on two ints, or `min` or `max`. A divisor is not zero, nor a count or an exponent negative."""

    type: t.Type
    symbol: str
    left: "Expression"
    right: "Expression"
    otherwise: str = ""  # the label to go to if the result does not fit, in place of raising
    is_known_to_fit: bool = False  # an int, by a test before its loop


@dataclass(frozen=True)
class As:
    """The same integer, under another type."""

    type: t.Type
    value: "Expression"


@dataclass(frozen=True)
class Primitive:
    """A call to `mg_<name>` in c/tick.h."""

    type: t.Type
    name: str
    arguments: tuple["Expression", ...]
    may_raise: bool = False  # so it takes one more argument, the number of its line
    is_pure: bool = False  # it writes nothing, and gives the same result if it is run again
    runs_python: bool = False  # which may assign any field, and resize any buffer


@dataclass(frozen=True)
class Element:
    """One element of a buffer or table, at an index that has been checked."""

    type: t.Type
    sequence: "Expression"
    index: "Expression"
    start: "Expression | None" = None  # the address of the elements, if it has been read already


@dataclass(eq=False)
class Slot:
    """A field of a class, or (with no owner) a module-level object, that tick code uses."""

    owner: definitions.Class | None
    name: str  # for a module-level object, `module:name`
    type: t.Type
    is_always_set: bool  # before tick code can see the object, so that reading it needs no check
    default: "Expression | None" = None
    is_hidden: bool = False  # its class is, so that its record needs no header
    holds_module: bool = False  # and not the global that it is named for, since functions assign that


@dataclass(frozen=True)
class Field:
    type: t.Type
    instance: "Expression | None"
    slot: Slot


@dataclass(frozen=True)
class IsSet:
    field: Field
    type: t.Type = t.BOOL


@dataclass(frozen=True)
class Call:
    type: t.Type
    function: "Function"
    arguments: tuple["Expression", ...]


Expression = (
    Constant | Variable | Make | ConstantTable | Item | Wrap | Unwrap | Holds
    | Operator | Arithmetic | As | Primitive | Element | Field | IsSet | Call
)  # fmt: skip


@dataclass(frozen=True)
class Line:
    """Where a statement comes from."""

    function: definitions.Function
    number: int


@dataclass(frozen=True, eq=False)
class _Statement:
    line: Line | None = field(default=None, kw_only=True)  # None for that of the statement before or around it


@dataclass(frozen=True, eq=False)
class Assign(_Statement):
    target: Variable | Field | Element
    value: Expression


@dataclass(frozen=True, eq=False)
class Merge(_Statement):
    """Assigns all its targets at once, on the way into a place where paths meet. Only `ranges` has these."""

    pairs: list[tuple[Variable, Expression]]


@dataclass(frozen=True, eq=False)
class If(_Statement):
    condition: Expression
    then: "Block"
    otherwise: "Block"


@dataclass(frozen=True, eq=False)
class Loop(_Statement):
    """Only a jump or a return leaves it, and a jump to its label starts the next turn. Other jumps go forward."""

    label: str
    body: "Block"
    unroll: int = 1  # turns that the C compiler should join into one


@dataclass(frozen=True, eq=False)
class Label(_Statement):
    name: str


@dataclass(frozen=True, eq=False)
class Jump(_Statement):
    label: str


@dataclass(frozen=True, eq=False)
class Return(_Statement):
    value: Expression


@dataclass(frozen=True, eq=False)
class Raise(_Statement):
    exception: str
    message: str


@dataclass(frozen=True, eq=False)
class Check(_Statement):
    """Goes on only if the integer lies within the limits."""

    value: Expression
    limits: tuple[int, int]
    otherwise: Raise | Jump


@dataclass(frozen=True, eq=False)
class Attempt(_Statement):
    """A call to `mg_<name>`, which sets the target or says that it failed. Only `ranges` makes these."""

    target: Variable
    name: str
    arguments: tuple[Expression, ...]
    otherwise: Raise | Jump


Statement = Assign | Merge | If | Loop | Label | Jump | Return | Raise | Check | Attempt
Block = list["Statement | Block"]  # a nested list is a place that lowering fills in later
Operand = Variable | Constant

OVERFLOW = Raise("OverflowError", "int does not fit in 32 bits")
OUT_OF_RANGE = Raise("IndexError", "index out of range")
ZERO_DIVISION = Raise("ZeroDivisionError", "division by zero")

NOTHING = Constant(t.NONE)
TRUE = Constant(t.BOOL, True)
FALSE = Constant(t.BOOL, False)

# Those that tick code can raise. An error's text starts with a letter that counts from A in this order.
EXCEPTIONS = (
    "IndexError", "ZeroDivisionError", "ValueError", "OverflowError", "AttributeError", "TypeError",
    "AssertionError", "RuntimeError", "NotImplementedError", "ArithmeticError", "KeyError", "Exception",
)  # fmt: skip


@dataclass(eq=False)
class Function:
    """A function of the source, specialised for one list of parameter types."""

    source: definitions.Function
    parameters: list[Variable]
    result: t.Type
    body: Block = field(default_factory=list)
    stores: set[Slot] = field(default_factory=set)  # every field that it, or anything it calls, assigns
    is_apart: bool = False  # never inlined: the body of a `try`, or what catches for it


@dataclass(eq=False)
class Entry:
    """A tick, as the interpreter calls it."""

    function: Function
    names: list[str]  # of the parameters
    defaults: dict[str, Expression]
    rounded: frozenset[str] = frozenset()  # the float parameters that take any int, since they only meet arithmetic
    may_keep_buffers: bool = True  # of those that it is given

    @property
    def frame(self) -> t.Tuple:
        """The arguments, then the result."""
        return t.Tuple((*(parameter.type for parameter in self.function.parameters), self.function.result))


ABSENT = object()  # stands for a name that a module or class must go on lacking, such as a built-in's


@dataclass
class Program:
    entries: list[Entry]
    functions: list[Function]  # each after those that it calls
    records: dict[definitions.Class | None, list[Slot]]  # None holds the module-level objects
    values: list[t.Value]  # those that cross to or from the interpreter
    sealed: dict[definitions.Class, list[str]]  # constants and methods compiled in, which no instance may shadow
    # The names in each module and class that nothing may assign. Each has its constant value, or else its definition.
    compiled_in: dict[Module | definitions.Class, dict[str, object]]
    watched: set[definitions.Class]  # of those, the classes that must stay open, since set-up code has variables there
    hidden: frozenset[str] = frozenset()  # the modules that a vehicle's interpreter never uses
    hidden_classes: frozenset[definitions.Class] = frozenset()  # theirs, and others of which it never has an object
    interpreted: frozenset[ast.AST] | None = None  # the definitions that it runs; None in any other program
    running: frozenset[str] = frozenset()  # the modules that it may use whole, since the user's files import them
    is_prebuilt: bool = False
    assumed: list[str] = field(default_factory=list)  # tells apart programs that differ only in their prebuilt objects
    holds_views: bool = False  # whether a memoryview is among those
    internal: frozenset[definitions.Class] = frozenset()  # the library's classes that it does not export
    is_flight_stack: bool = False  # it has the autopilot, and no module of a user's
    # For each module, the objects of other modules that its constants are computed from, and that can change.
    borrowed: dict[Module, list[definitions.Assigned | definitions.Class]] = field(default_factory=dict)
    # For each of those objects, Python for the parts that are read.
    borrowed_parts: dict[definitions.Assigned | definitions.Class, list[str]] = field(default_factory=dict)
    uses_interpreter: bool = False  # its objects, its tick counts or its exceptions, so it needs c/catching.h
    texts: list[str] = field(default_factory=list)  # the names and strings that tick code gives it, numbered from 1

    @property
    def saves_room(self) -> bool:
        """The flight stack and vehicles barely fit, so they take no subclass or @value from outside the program."""
        return self.is_flight_stack or self.is_prebuilt

    def hides(self, cls: definitions.Class | None) -> bool:
        return cls in self.hidden_classes

    def trims_imports(self, module: Module) -> bool:
        """A user's driver is like the library's, since only the vehicle imports it."""
        return module.is_firmware or (self.is_prebuilt and module.name not in self.running)

    def is_restored(self, slot: Slot) -> bool:
        """Whether it is an object of a hidden module's own, which is prebuilt since nothing imports that."""
        return not slot.owner and slot.name.partition(":")[0] in self.hidden

    @property
    def open_records(self) -> list[definitions.Class | None]:
        """Those that the interpreter may meet."""
        return [owner for owner in self.records if not self.hides(owner)]


def reached(function: Function) -> list[Function]:
    """It, and all that it calls."""
    found = [function]
    for caller in found:  # which grows
        callees = dict.fromkeys(node.function for node in walk(caller.body) if isinstance(node, Call))
        found += [callee for callee in callees if callee not in found]
    return found


@contextmanager
def deep_recursion() -> Iterator[None]:
    """For a pass over the program, which goes as deep as its calls and its branches do."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def is_constant(expression: Expression) -> bool:
    if isinstance(expression, Make):
        return all(map(is_constant, expression.items))
    if isinstance(expression, Wrap):
        return is_constant(expression.member)
    return isinstance(expression, Constant | ConstantTable)


def tag(union: Expression, member: t.Type) -> int:
    return t.members(union.type).index(member)


def walk(root: "Block | Statement | Expression") -> Iterator[Statement | Expression]:
    """Every statement and expression under the root, in order, without entering called functions."""
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, _GROUPS):
            pending.extend(reversed(node))
        elif type(node) in _NODES:
            yield node  # type: ignore[misc]
            if not isinstance(node, ConstantTable):
                pending.extend(reversed(vars(node).values()))


def statements(block: Block) -> Iterator[Statement]:
    """Each in the block, and in those under it, in order."""
    for statement in flattened(block):
        yield statement
        for part in vars(statement).values() if not isinstance(statement, Merge) else ():
            if isinstance(part, list):
                yield from statements(part)


def flattened(block: Block) -> list[Statement]:
    return [one for item in block for one in (flattened(item) if isinstance(item, list) else [item])]


def with_parts(node: "_Node", change: Callable[[Any], Any]) -> "_Node":
    """A copy, in which `change` has been applied to each statement and expression directly under it."""

    def changed(part: Any) -> Any:
        if isinstance(part, _GROUPS):
            return type(part)(map(changed, part))
        return change(part) if type(part) in _NODES else part

    if isinstance(node, Constant | ConstantTable | Variable):
        return node
    return replace(node, **{name: changed(part) for name, part in vars(node).items()})


_Node = TypeVar("_Node", bound=Statement | Expression)
_NODES = frozenset((Statement | Expression).__args__)
_GROUPS = (list, tuple)

"""The typed program: what lowering makes and the C emitter reads.

An expression has no effect and may be evaluated late, except `Call`, `Primitive`, `Field` and `Element`, which
lowering assigns to a variable at once. That keeps Python's order of evaluation, which C does not promise.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from midge_tools._compiler import definitions
from midge_tools._compiler import types as t
from midge_tools._compiler.sources import Module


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
class Primitive:
    """A call to `mg_<name>` in c/tick.h."""

    type: t.Type
    name: str
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Element:
    """One element of a buffer or table, at an index that has been checked."""

    type: t.Type
    sequence: "Expression"
    index: "Expression"


@dataclass(eq=False)
class Slot:
    """A field of a class, or (with no owner) a module-level object, that tick code uses."""

    owner: definitions.Class | None
    name: str  # for a module-level object, `module:name`
    type: t.Type
    is_always_set: bool  # before tick code can see the object, so that reading it needs no check
    default: "Expression | None" = None
    is_hidden: bool = False  # its class is, so that its record needs no header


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
    | Operator | Primitive | Element | Field | IsSet | Call
)  # fmt: skip


@dataclass
class Assign:
    target: Variable | Field | Element
    value: Expression


@dataclass
class If:
    condition: Expression
    then: "Block"
    otherwise: "Block"


@dataclass
class Label:
    name: str


@dataclass
class Jump:
    label: str


@dataclass
class Return:
    value: Expression


@dataclass
class Raise:
    exception: str
    message: str


Statement = Assign | If | Label | Jump | Return | Raise
Block = list["Statement | Block"]  # a nested list is a place that lowering fills in later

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


@dataclass(eq=False)
class Entry:
    """A tick, as the interpreter calls it."""

    function: Function
    names: list[str]  # of the parameters
    defaults: dict[str, Expression]
    rounded: frozenset[str] = frozenset()  # the float parameters that take any int, since they only meet arithmetic

    @property
    def frame(self) -> t.Tuple:
        """The arguments, then the result."""
        return t.Tuple((*(parameter.type for parameter in self.function.parameters), self.function.result))


@dataclass(frozen=True)
class Prebuilt:
    """What the compiler is told of objects that are made on the host, and only restored on a board."""

    hidden: frozenset[str] = frozenset()  # modules that the interpreter never sees, so their ticks need no entries
    # By full name, each class that has an instance, with the fields that all of them have.
    made: Mapping[str, frozenset[str]] = field(default_factory=dict)
    unasked: frozenset[str] = frozenset()  # modules that the user's files do not import, nor so mean by a Protocol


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
    hidden: frozenset[str] = frozenset()  # as in `Prebuilt`
    is_prebuilt: bool = False
    # For each module, the objects of other modules that its constants are computed from, and that can change.
    borrowed: dict[Module, list[definitions.Assigned | definitions.Class]] = field(default_factory=dict)
    # For each of those objects, Python for the parts that are read.
    borrowed_parts: dict[definitions.Assigned | definitions.Class, list[str]] = field(default_factory=dict)

    def hides(self, cls: definitions.Class | None) -> bool:
        return cls is not None and cls.module.name in self.hidden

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


def is_constant(expression: Expression) -> bool:
    if isinstance(expression, Make):
        return all(map(is_constant, expression.items))
    if isinstance(expression, Wrap):
        return is_constant(expression.member)
    return isinstance(expression, Constant | ConstantTable)


def tag(union: Expression, member: t.Type) -> int:
    return t.members(union.type).index(member)


def walk(root: "Block | Expression") -> Iterator[Statement | Expression]:
    """Every statement and expression under the root, in order, without entering called functions."""
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list | tuple):
            pending.extend(reversed(node))
        elif isinstance(node, Statement | Expression):
            yield node
            pending.extend(reversed(vars(node).values()))

"""The types of tick code, and how two of them combine."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.sources import Module


@dataclass(frozen=True)
class Scalar:
    name: str

    def __str__(self) -> str:
        return self.name


NONE = Scalar("None")
BOOL = Scalar("bool")
INT = Scalar("int")
U32 = Scalar("U32")
LONG = Scalar("int or U32")  # held in 64 bits
WRAPPED = (Scalar("low 32 bits"), Scalar("low 64 bits"))  # unsigned. Only `ranges` gives these types, and the next
ADDRESS = Scalar("address")
TICKS = Scalar("64-bit int")  # an int that may hold a tick count, which has 62 bits on the Unix port
FLOAT = Scalar("float")
CAUGHT = Scalar("exception")  # that a handler has in hand; never in a field or a tick's signature
REFUSED = Scalar("refused")  # of a local whose assignment was refused

MOST_ITEMS = 2**28 - 1  # of a buffer or a tuple, so that arithmetic on its indices seldom needs a check

RANGES: dict["Type", tuple[int, int]] = {
    BOOL: (0, 1),
    INT: (-(2**31), 2**31 - 1),
    U32: (0, 2**32 - 1),
    TICKS: (-(2**62), 2**62 - 1),
    LONG: (-(2**31), 2**32 - 1),
}


@dataclass(frozen=True)
class Buffer:
    """An array, a bytearray, bytes or a memoryview."""

    name: str
    code: str  # of one element, as `struct` writes it
    item: Scalar
    is_writable: bool = True
    is_view: bool = False  # known to be a memoryview, so that a slice of it is no copy
    raises_as_view: bool = False  # annotated as one, though it may be any buffer of bytes

    @property
    def bounds(self) -> tuple[int, int] | None:
        """Of an element; None for floats."""
        return _ELEMENT_BOUNDS.get(self.code)

    @property
    def view(self) -> "Buffer":
        return replace(self, is_view=True, raises_as_view=False)

    @property
    def plain(self) -> "Buffer":
        return replace(self, is_view=False, raises_as_view=False)

    def __str__(self) -> str:
        name = self.name if self.is_writable or self.code == "B" else f"read-only {self.name}"
        return name if not self.is_view else "memoryview" if name == "bytearray" else f"memoryview of {name}"


_ELEMENT_BOUNDS = {
    "b": (-0x80, 0x7F), "B": (0, 0xFF), "h": (-0x8000, 0x7FFF), "H": (0, 0xFFFF),
    "i": RANGES[INT], "I": RANGES[U32], "l": RANGES[INT], "L": RANGES[U32],
}  # fmt: skip

FLOATS = Buffer("Floats", "f", FLOAT)
INTS = Buffer("Ints", "i", INT)
UINTS = Buffer("UInts", "I", U32)
LONGS = Buffer("Longs", "l", INT)  # an element takes a word, but tick code keeps to a board's 32 bits
ULONGS = Buffer("ULongs", "L", U32)
SHORTS = Buffer("Shorts", "h", INT)
USHORTS = Buffer("UShorts", "H", INT)
SIGNED_BYTES = Buffer("SignedBytes", "b", INT)
BYTEARRAY = Buffer("bytearray", "B", INT)
BYTES = Buffer("bytes", "B", INT, is_writable=False)

BUFFERS = {one.code: one for one in (FLOATS, INTS, UINTS, LONGS, ULONGS, SHORTS, USHORTS, SIGNED_BYTES, BYTEARRAY)}


@dataclass(frozen=True)
class Tuple:
    items: tuple["Type", ...]

    def __str__(self) -> str:
        return f"tuple[{', '.join(map(str, self.items)) or '()'}]"


@dataclass(frozen=True)
class Display(Tuple):
    """A list that tick code writes out, as in `[x, y]`, or a short constant one. It is passed by value."""

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class Table:
    """A tuple whose length is not part of its type. It is passed by reference, and never made by tick code."""

    item: "Type"

    def __str__(self) -> str:
        return f"tuple[{self.item}, ...]"


@dataclass(frozen=True)
class ConstantList(Table):
    def __str__(self) -> str:
        return f"constant list[{self.item}]"


@dataclass(frozen=True)
class List(Table):
    """A list that set-up code made. Tick code may assign its items, but not change its length."""

    def __str__(self) -> str:
        return f"list[{self.item}]"


@dataclass(frozen=True)
class Slice:
    """A slice or a memoryview that tick code makes, as its buffer or table, its start and its length."""

    items: tuple["Type", "Type", "Type"]
    is_copy: bool  # in Python, so that it would not see a later store; otherwise it is a memoryview

    def __str__(self) -> str:
        return f"a {'slice' if self.is_copy else 'view'} of {self.items[0]}"


@dataclass(frozen=True)
class Value:
    cls: Class
    names: tuple[str, ...]
    items: tuple["Type", ...]

    def __str__(self) -> str:
        return self.cls.name


@dataclass(frozen=True)
class Instance:
    cls: Class

    def __str__(self) -> str:
        return self.cls.name


@dataclass(frozen=True)
class Foreign:
    """One of the interpreter's own objects, such as a Pin or a callback; or None, which is held as null."""

    name: str = field(default="object", compare=False)
    result: "Type | None" = None  # of calling it, where a Callable's annotation says
    likely: tuple[Function, ...] = ()  # the program's functions that it has been seen to hold

    def __str__(self) -> str:
        return self.name


FOREIGN = Foreign()


@dataclass(frozen=True)
class Cell:
    """The address of a local that the body of a `try` assigns."""

    item: "Type"


@dataclass(frozen=True)
class Union:
    members: tuple["Type", ...]

    def __str__(self) -> str:
        return " | ".join(map(str, self.members))


@dataclass(frozen=True)
class Static:
    """Of an expression whose one value is known when compiling: a function, class, module or string."""

    target: Function | Class | Module | External | str

    def __str__(self) -> str:
        return "str" if isinstance(self.target, str) else self.target.name.removeprefix("builtins.")


@dataclass(frozen=True)
class Method:
    """A method bound to its receiver, which is its only item."""

    function: Function
    items: tuple["Type"]

    def __str__(self) -> str:
        return self.function.name


@dataclass(frozen=True)
class Open:
    """An annotation that each caller fills in: a Protocol, a Callable or a TypeVar."""

    name: str
    protocol: Class | None = None
    result: "Type | None" = field(default=None, compare=False)  # of a Callable

    def __str__(self) -> str:
        return self.name


Type = Scalar | Buffer | Tuple | Table | Slice | Value | Instance | Foreign | Cell | Union | Static | Method | Open
Struct = Tuple | Slice | Value | Method
Sequence = Buffer | Table | Slice  # whose length is not part of its type

NOT_IMPLEMENTED = Static(External("builtins.NotImplemented"))


def is_integer(type_: Type) -> bool:
    return type_ in RANGES


def is_number(type_: Type) -> bool:
    return type_ == FLOAT or is_integer(type_)


def is_mixed(type_: Type) -> bool:
    """Whether it is an int on some paths and a float on the others."""
    return isinstance(type_, Union) and all(map(is_number, type_.members))


def is_list(type_: Type) -> bool:
    return isinstance(type_, List | ConstantList | Display)


def whole(type_: Type) -> Type:
    """What a slice is of; any other type itself."""
    return type_.items[0] if isinstance(type_, Slice) else type_


def item_of(sequence: Type) -> Type:
    found = whole(sequence)
    assert isinstance(found, Buffer | Table)
    return found.item


def members(type_: Type) -> tuple[Type, ...]:
    return type_.members if isinstance(type_, Union) else (type_,)


def parts(type_: Type) -> Iterable[Type]:
    """The type and all that it holds by value or in a table, innermost first."""
    if isinstance(type_, Table):
        yield from parts(type_.item)
    elif isinstance(type_, Struct | Union):
        for part in type_.members if isinstance(type_, Union) else type_.items:
            yield from parts(part)
    yield type_


def is_open(type_: Type) -> bool:
    """`list[float]` is, since a list may be shared, constant or written out."""
    return any(isinstance(part, Open | List) for part in parts(type_))


def converts(source: Type, target: Type) -> bool:
    """Whether a variable of the one type may be used as the other. An integer's range is checked when it runs."""
    if isinstance(source, Union):
        return all(converts(member, target) for member in source.members)
    if isinstance(target, Union):
        return any(converts(source, member) for member in target.members)
    if isinstance(source, Buffer) and isinstance(target, Buffer):
        return _merge(source, target) == target
    if isinstance(source, Tuple) and isinstance(target, Tuple) and is_list(source) == is_list(target):
        return len(source.items) == len(target.items) and all(map(converts, source.items, target.items))
    if isinstance(target, Foreign):
        return source == NONE or isinstance(source, Foreign)
    if is_integer(source) and target in (INT, U32, LONG, TICKS, FLOAT):
        return True
    return source == target


def image_of(source: Type, target: Type) -> Type:
    """The members of the target that a value of the source type can become."""
    options = members(target)
    found = [member for member in members(source) if member in options]
    others = [member for member in members(source) if member not in options]
    return join(found + [next((option for option in options if converts(other, option)), target) for other in others])


def join(types: Iterable[Type]) -> Type:
    """The narrowest type that holds every one of them."""
    found: list[Type] = []
    for member in (member for type_ in types for member in members(type_)):
        for index, other in enumerate(found):
            if merged := _merge(member, other):
                found[index] = merged
                break
        else:
            found.append(member)
    if REFUSED in found:
        return REFUSED
    return found[0] if len(found) == 1 else Union(tuple(sorted(found, key=_sort_key)))


def as_declared(type_: Type) -> Type:
    """In an annotation `int | float` means `float`, as it does to a type checker."""
    match type_:
        case Union(options):
            return join(FLOAT if FLOAT in options and is_integer(one) else as_declared(one) for one in options)
        case Tuple(items):
            return replace(type_, items=tuple(map(as_declared, items)))
        case Table(item):
            return replace(type_, item=as_declared(item))
    return type_


def _merge(a: Type, b: Type) -> Type | None:
    """One type for both, where Python would treat them alike; None where they must stay apart in a union."""
    if a == b:
        return a
    if is_integer(a) and is_integer(b):
        return b if a == BOOL else a if b == BOOL else TICKS if TICKS in (a, b) else LONG
    if all(isinstance(one, Foreign) or one == NONE for one in (a, b)):
        return b if a == NONE else a if b == NONE else FOREIGN
    if isinstance(a, Buffer) and isinstance(b, Buffer) and a.code == b.code:
        is_view = a.is_view and b.is_view
        raises_as_view = not is_view and all(one.is_view or one.raises_as_view for one in (a, b))
        return replace(b if a.is_writable else a, is_view=is_view, raises_as_view=raises_as_view)
    if isinstance(a, List) or isinstance(b, List) or is_list(a) != is_list(b):
        return None
    if isinstance(a, Tuple) and isinstance(b, Tuple) and len(a.items) == len(b.items):
        return replace(a, items=tuple(map(join, zip(a.items, b.items, strict=True))))
    if isinstance(a, Tuple | Table) and isinstance(b, Tuple | Table):
        return (ConstantList if is_list(a) else Table)(join([*_items(a), *_items(b)]))
    return None


def _items(type_: Tuple | Table) -> tuple[Type, ...]:
    return type_.items if isinstance(type_, Tuple) else (type_.item,)


def _sort_key(type_: Type) -> tuple[bool, bool, bool, str, str]:
    """Ints come first, and the interpreter's objects last, since a value becomes the first member that takes it."""
    home = type_.cls.module.name if isinstance(type_, Value | Instance) else ""
    is_last = type_ == NONE or isinstance(type_, Foreign)
    return is_last, not is_integer(type_), isinstance(type_, Display | ConstantList), str(type_), home

"""The marks and buffers of the Python subset that midge compiles.

Unbuilt, the marks do nothing, and the same source runs on CPython and on any MicroPython.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from enum import IntEnum, IntFlag
    from typing import Any, Self, TypeAlias, TypeVar, dataclass_transform
    from typing import Protocol as Protocol

    _Marked = TypeVar("_Marked")
    Floats: TypeAlias = array[float]
    Ints: TypeAlias = array[int]
    UInts: TypeAlias = array[int]
    Longs: TypeAlias = array[int]
    ULongs: TypeAlias = array[int]
    Shorts: TypeAlias = array[int]
    UShorts: TypeAlias = array[int]
    SignedBytes: TypeAlias = array[int]

    class Enum(IntEnum):
        @classmethod
        def members(cls) -> "dict[str, Self]":
            raise NotImplementedError

        @classmethod
        def name_of(cls, member: int) -> str:
            raise NotImplementedError

    class Flag(IntFlag):
        @classmethod
        def members(cls) -> "dict[str, Self]":
            raise NotImplementedError

        @classmethod
        def name_of(cls, member: int) -> str:
            raise NotImplementedError

    @dataclass_transform(eq_default=False)
    def value(record: _Marked) -> _Marked: ...

else:
    Floats = Ints = UInts = Longs = ULongs = Shorts = UShorts = SignedBytes = array

    class Protocol:
        """Marks a class that only lists the methods and fields that a parameter must have."""

    class Enum:
        """The base of a class of named constants. They are plain ints, and `Mode(number)` checks for a member."""

        def __new__(cls, number: int) -> int:
            cls.name_of(number)
            return number

        @classmethod
        def members(cls) -> "dict[str, int]":
            return {name: getattr(cls, name) for name in dir(cls) if name[0] != "_" and type(getattr(cls, name)) is int}

        @classmethod
        def name_of(cls, member: int) -> str:
            """Of two names for one number, the first in the alphabet."""
            for name, one in sorted(cls.members().items()):
                if one == member:
                    return name
            raise ValueError("not a member of " + cls.__name__)

    class Flag(Enum):
        """The base of a class of named bits, which combine with | & ^ and ~."""

        @classmethod
        def name_of(cls, member: int) -> str:
            """Such as `GPS|FLOW`: the members that make it up, from the lowest."""
            names, covered = [], 0
            for bits, name in sorted((bits, name) for name, bits in cls.members().items()):
                if bits & member == bits and (bits & ~covered or not (member or names)):
                    names.append(name)
                    covered |= bits
            if covered != member:
                raise ValueError("not a member of " + cls.__name__)
            return "|".join(names)

    def value(record: "_Marked") -> "_Marked":
        """Mark a class as an immutable record, which tick code passes by value and never allocates.

        If it has no `__init__`, it is given one that takes its annotated fields.
        """
        if "__init__" not in record.__dict__:
            __import__("midge._values")._values.add_constructor(record)
        return record


U32 = int  # 0 to 0xFFFFFFFF, for checksums and generators

# The interpreter's own precision. `midge build` replaces this line, since built floats are 32-bit.
_FLOAT_CODE = "d" if float("1.000000001") > 1.0 else "f"


def tick(function: "_Marked") -> "_Marked":
    """Mark a function or method that the interpreter enters natively. All that it calls is compiled with it."""
    return function


def const(constant: "_Marked") -> "_Marked":
    """Mark a constant, which MicroPython folds into the bytecode."""
    return constant


def floats(contents: "int | Iterable[float]") -> Floats:
    """A buffer of that many zeros, or of those numbers."""
    return array(_FLOAT_CODE, _zeros(contents) if isinstance(contents, int) else list(contents))


def ints(contents: "int | Iterable[int]") -> Ints:
    """A buffer of that many zeros, or of those numbers, as signed 32-bit integers."""
    return _integers("i", 0x7FFFFFFF, contents)


def shorts(contents: "int | Iterable[int]") -> Shorts:
    """A buffer of that many zeros, or of those numbers, as signed 16-bit integers."""
    return _integers("h", 0x7FFF, contents)


def view(buffer: "Any", typecode: str) -> "memoryview[Any]":
    """The bytes of a buffer as items of another typecode, with no copy. MicroPython's memoryview has no `cast`."""
    import struct

    if len(typecode) != 1 or typecode not in "bBhHiIf":
        raise ValueError("the typecode must be one of b B h H i I f")
    whole: Any = memoryview(buffer)
    size = struct.calcsize(typecode)
    if hasattr(whole, "cast"):
        ctypes = __import__("ctypes")  # only CPython comes here
        whole = whole.cast("B")
        length = len(whole)
        address = ctypes.addressof(ctypes.c_char.from_buffer(whole)) if length and not whole.readonly else 0
    else:
        import uctypes

        # The object's four words are its type, its typecode under its start, its length, and its buffer's address.
        words = uctypes.bytearray_at(id(whole), struct.calcsize("4P"))
        _, code, count, items = struct.unpack("4P", words)
        old_size = struct.calcsize(chr(code & 0x7F)) if code & 0x7F > 1 else 1
        start, length = (code >> 8) * old_size, count * old_size
        address = start | items if length else 0
    if length % size:
        raise ValueError("the buffer's length is not a multiple of the item's size")
    if address % size:
        raise ValueError("the buffer's start is not a multiple of the item's size")
    if hasattr(whole, "cast"):
        return whole.cast(typecode)  # type: ignore[no-any-return]
    struct.pack_into("2P", words, len(words) // 4, start // size << 8 | code & 0x80 | ord(typecode), length // size)
    return whole  # type: ignore[no-any-return]


def _integers(code: str, largest: int, contents: "int | Iterable[int]") -> Ints:
    if isinstance(contents, int):
        return array(code, _zeros(contents))
    numbers = list(contents)
    for number in numbers:
        if not -largest - 1 <= number <= largest:  # MicroPython would wrap it silently
            raise OverflowError("number does not fit in the buffer")
    return array(code, numbers)


def _zeros(count: int) -> "Iterable[int]":
    if count < 0:
        raise ValueError("a buffer's length cannot be negative")
    return _Zeros(count)


class _Zeros:
    """Has a length, so that MicroPython allocates the array once, and no list beside it."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> "Iterator[int]":
        return (0 for _ in range(self._count))

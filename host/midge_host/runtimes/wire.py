"""Copies objects between CPython and MicroPython as JSON, with floats as their 32 bits. It runs on both.

A board has little room, so objects cross in parts: `[number, names]` is some fields of an instance, and
`[number, start, stop]` some items of a buffer or a list. A memoryview has none: it is made anew, on its buffer.
"""

import struct
import sys
from array import array
from binascii import hexlify, unhexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IS_HOST = sys.implementation.name == "cpython"
_WIRE_CODES = {"d": "f", "l": "i", "L": "I"}  # the typecodes whose size differs between the two sides


class Codec:
    """Instances, buffers and lists are numbered, so that sharing and cycles survive; all else is copied by value."""

    def __init__(self, classes: "list[tuple[Any, bool, list[str]]]") -> None:
        """For each class: itself, whether it is a @value, and if so its fields."""
        self.objects: list[Any] = []
        self.far: Any = None  # encodes and decodes the objects that are not copied, if the program may hold any
        self._classes = classes
        self._class_numbers = {classes[number][0]: number for number in range(len(classes))}
        self._numbers: dict[int, int] = {}
        self._waiting: list[tuple[Any, str, Any]] = []

    def encode(self, value: "Any") -> "Any":
        if value is None or isinstance(value, (bool, int)):
            return value
        if isinstance(value, float):
            return _hex(array("f", [value]))
        if isinstance(value, bytes):
            return ["bytes", _hex(value)]
        if type(value) is tuple:
            return ["tuple", [self.encode(item) for item in value]]
        number = self._class_number(type(value))
        if number >= 0 and self._classes[number][1]:
            return ["value", [self._field(value, name) for name in self._classes[number][2]], number]
        if isinstance(value, list) and id(value) not in self._numbers and not _IS_HOST:  # a tick wrote it out
            return ["list", [self.encode(item) for item in value]]
        if isinstance(value, memoryview) and id(value) not in self._numbers:
            self._view_outline(value)  # so that its buffer comes first
        if number < 0 and not isinstance(value, (array, bytearray, memoryview, list)):
            if self.far:
                return self.far.encode(value)
            raise TypeError("no tick of this program takes a " + type(value).__name__)
        if id(value) not in self._numbers:
            self._adopt(value)
        return ["object", self._numbers[id(value)]]

    def decode(self, encoded: "Any") -> "Any":
        if isinstance(encoded, str):
            return array("f", unhexlify(encoded))[0]
        if not isinstance(encoded, list):
            return encoded
        if encoded[0] == "bytes":
            return unhexlify(encoded[1])
        if encoded[0] == "object":
            return self.objects[encoded[1]]
        if encoded[0] == "far":
            return self.far.decode(encoded)
        items = tuple(self.decode(item) for item in encoded[1])
        if encoded[0] == "value":
            return self.make_value(encoded[2], items)
        return items if encoded[0] == "tuple" else list(items)

    def knows(self, value: "Any") -> bool:
        return id(value) in self._numbers

    def make_value(self, class_number: int, items: "tuple[Any, ...]") -> "Any":
        cls, _, names = self._classes[class_number]
        value = object.__new__(cls)
        for index in range(len(names)):
            setattr(value, attribute(cls, names[index]), items[index])
        return value

    def outline(self, number: int) -> "Any":
        """What the other side needs to make an object like this: its class's number, or its type code and length."""
        item = self.objects[number]
        if isinstance(item, memoryview):
            return self._view_outline(item)
        known = self._class_number(type(item))
        return known if known >= 0 else [_code(item).replace("d", "f"), len(item)]

    def create(self, outline: "Any") -> None:
        """A buffer's items are left to `write`."""
        if isinstance(outline, int):
            self._adopt(_new(self._classes[outline][0]))
        elif outline[0] == "view":
            self._adopt(_view(self.decode(outline[2]), *outline[3:]))
        elif outline[0] == "list":
            self._adopt([])
        else:
            self._adopt(array(outline[0], range(outline[1])) if outline[0] else bytearray(outline[1]))

    def read(self, part: "list[Any]") -> "Any":
        item = self.objects[part[0]]
        if len(part) == 2:
            return {name: self._field(item, name) for name in part[1] if hasattr(item, attribute(type(item), name))}
        items = item[part[1] : part[2]]
        if isinstance(item, list):
            return [self.encode(one) for one in items]
        return _hex(array(_WIRE_CODES[_code(item)], list(items)) if _code(item) in _WIRE_CODES else items)

    def write(self, part: "list[Any]", content: "Any") -> None:
        """A field that cannot be set yet waits for `finish`."""
        item = self.objects[part[0]]
        if isinstance(content, str):
            code = _code(item)
            items = _buffer(_WIRE_CODES.get(code, code), content)
            item[part[1] : part[2]] = array(code, list(items)) if code in _WIRE_CODES else items
            return
        if isinstance(content, list):
            for index in range(len(content)):  # one that has not changed keeps its type and its precision
                if index == len(item):
                    item.append(self.decode(content[index]))
                elif content[index] != self.encode(item[index]):
                    item[index] = self.decode(content[index])
            return
        for name in content:
            field = item, attribute(type(item), name), self.decode(content[name])
            try:
                setattr(*field)
            except AttributeError:
                self._waiting.append(field)

    def resize(self, number: int, length: int) -> None:
        item = self.objects[number]
        item[length:] = item[:0]
        while len(item) < length:
            item.append(0)

    def finish(self) -> None:
        while self._waiting:
            self._waiting = _assign(self._waiting)

    def _class_number(self, cls: "Any") -> int:
        """An object of a subclass from outside the program crosses as one of its compiled base."""
        for base in getattr(cls, "__mro__", (cls,)):
            number = self._class_numbers.get(base, -1)
            if number >= 0 and (base is cls or not self._classes[number][1]):
                return number
        return -1

    def _field(self, item: "Any", name: str) -> "Any":
        return self.encode(getattr(item, attribute(type(item), name)))

    def _view_outline(self, view: "Any") -> "list[Any]":
        """Like a buffer of no items; then its own buffer, typecode, start and length, and whether it is read-only."""
        from midge_host.runtimes import views  # only the host sends one

        owner, start = views.locate(view) if views.typecode(view) else (None, 0)
        if not isinstance(owner, (array, bytearray, bytes)):
            raise TypeError("only a plain memoryview of an array, a bytearray or bytes can be sent to MicroPython")
        code = views.typecode(view) if views.typecode(view) != views.typecode(owner) else None
        return ["view", 0, self.encode(owner), code, start, len(view), view.readonly]

    def _adopt(self, item: "Any") -> None:
        self._numbers[id(item)] = len(self.objects)
        self.objects.append(item)


def _new(cls: "Any") -> "Any":
    """A compiled class's own __new__ also makes the record, which the first tick could not do with the heap locked."""
    is_compiled = hasattr(cls, "_midge_record") or ("__delattr__" in cls.__dict__ and "__new__" in cls.__dict__)
    return cls.__new__(cls) if is_compiled else object.__new__(cls)


def attribute(cls: "Any", name: str) -> str:
    """CPython puts the class's name before a field that starts with two underscores. MicroPython does not."""
    if not _IS_HOST or not name.startswith("__") or name.endswith("__"):
        return name
    names: list[tuple[Any, str]] = [
        (base, "_" + base.__name__.lstrip("_") + name) for base in cls.__mro__ if base.__name__.strip("_")
    ]
    for base, renamed in names:  # the class that wrote the name may be a base
        codes = [getattr(getattr(member, "fget", member), "__code__", None) for member in vars(base).values()]
        if renamed in vars(base) or any(renamed in code.co_names for code in codes if code):
            return renamed
    return names[0][1] if cls.__name__.strip("_") else name


def _assign(fields: "list[tuple[Any, str, Any]]") -> "list[tuple[Any, str, Any]]":
    """Set what can be set, and return the rest: a compiled field refuses an object that still lacks a field."""
    waiting = []
    for field in reversed(fields):
        try:
            setattr(*field)
        except AttributeError as error:
            waiting.append(field)
            refusal = error
    if len(waiting) == len(fields) and not any(_set_placeholder(*field) for field in waiting):
        raise refusal
    return waiting


def _set_placeholder(item: "Any", name: str, _: "Any") -> bool:
    """Open a circle of objects that wait for each other."""
    for placeholder in () if hasattr(item, name) else (None, ()):
        try:
            setattr(item, name, placeholder)
            return True
        except TypeError:
            pass
    return False


def _code(buffer: "Any") -> str:
    """MicroPython's arrays have no `typecode`. A bytearray's is empty."""
    if isinstance(buffer, list):
        return "list"
    return "" if isinstance(buffer, bytearray) else repr(buffer[:0])[len("array('")]


def _view(owner: "Any", code: "str | None", start: int, length: int, is_read_only: bool) -> "Any":
    if code:
        from midge.subset import view

        size = struct.calcsize(code)
        made = view(view(owner, "B")[start * size : (start + length) * size], code)
    else:
        made = memoryview(owner)[start : start + length]
    if is_read_only:  # MicroPython has no `toreadonly`; the flag is the top bit of the object's typecode
        import uctypes

        uctypes.bytearray_at(id(made) + struct.calcsize("P"), 1)[0] &= 0x7F
    return made


def _buffer(code: str, text: str) -> "Any":
    return array(code, unhexlify(text)) if code else bytearray(unhexlify(text))


def _hex(buffer: "Any") -> str:
    return hexlify(buffer).decode()

"""Copies objects between CPython and MicroPython as JSON, with floats as their 32 bits. It runs on both."""

import sys
from array import array
from binascii import hexlify, unhexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Codec:
    """Instances and buffers are numbered, so that sharing and cycles survive; all else is copied by value."""

    def __init__(self, classes: "list[tuple[Any, bool, list[str]]]") -> None:
        """For each class: itself, whether it is a @value, and the fields to copy."""
        self.objects: list[Any] = []
        self._classes = classes
        self._class_numbers = {classes[number][0]: number for number in range(len(classes))}
        self._numbers: dict[int, int] = {}

    def encode(self, value: "Any") -> "Any":
        if value is None or isinstance(value, (bool, int)):
            return value
        if isinstance(value, float):
            return _hex(array("f", [value]))
        if isinstance(value, bytes):
            return ["bytes", _hex(value)]
        if type(value) is tuple:
            return ["tuple", [self.encode(item) for item in value]]
        number = self._class_numbers.get(type(value), -1)
        if number >= 0 and self._classes[number][1]:
            return ["value", [self._field(value, name) for name in self._classes[number][2]], number]
        if number < 0 and not isinstance(value, (array, bytearray)):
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
        items = tuple(self.decode(item) for item in encoded[1])
        return items if encoded[0] == "tuple" else self.make_value(encoded[2], items)

    def make_value(self, class_number: int, items: "tuple[Any, ...]") -> "Any":
        cls, _, names = self._classes[class_number]
        value = object.__new__(cls)
        for index in range(len(names)):
            setattr(value, attribute(cls, names[index]), items[index])
        return value

    def contents(self) -> "list[Any]":
        """What is in each object met so far, and in each that those lead to."""
        found: list[Any] = []
        while len(found) < len(self.objects):
            item = self.objects[len(found)]
            if type(item) in self._class_numbers:
                number = self._class_numbers[type(item)]
                names = [name for name in self._classes[number][2] if hasattr(item, attribute(type(item), name))]
                found.append([number, {name: self._field(item, name) for name in names}])
            else:
                code = "" if isinstance(item, bytearray) else repr(item[:0])[len("array('")]
                found.append(["f", _hex(array("f", item))] if code == "d" else [code, _hex(item)])
        return found

    def create(self, contents: "list[Any]") -> None:
        """Make objects like those that the other side described."""
        for kind, body in contents:
            cls = self._classes[kind][0] if isinstance(kind, int) else None
            self._adopt(_new(cls) if cls else _buffer(kind, body))
        pending = [
            (self.objects[number], name, self.decode(contents[number][1][name]))
            for number in range(len(contents))
            if isinstance(contents[number][0], int)
            for name in contents[number][1]
        ]
        while pending:
            pending = _assign(pending)

    def update(self, before: "list[Any]", after: "list[Any]") -> None:
        """Make the changes that the other side made."""
        for number in range(len(after)):
            item, (kind, body), old = self.objects[number], after[number], before[number][1]
            if isinstance(kind, int):
                for name in body:
                    if name not in old or body[name] != old[name]:
                        setattr(item, attribute(type(item), name), self.decode(body[name]))
            elif body != old:
                item[:] = array(item.typecode, _buffer(kind, body)) if kind else unhexlify(body)

    def _field(self, item: "Any", name: str) -> "Any":
        return self.encode(getattr(item, attribute(type(item), name)))

    def _adopt(self, item: "Any") -> None:
        self._numbers[id(item)] = len(self.objects)
        self.objects.append(item)


def _new(cls: "Any") -> "Any":
    """A compiled class's own __new__ also makes the record, which the first tick could not do with the heap locked."""
    return cls.__new__(cls) if "__delattr__" in cls.__dict__ and "__new__" in cls.__dict__ else object.__new__(cls)


def attribute(cls: "Any", name: str) -> str:
    """CPython puts the class's name before a field that starts with two underscores. MicroPython does not."""
    is_renamed = sys.implementation.name == "cpython" and name.startswith("__") and not name.endswith("__")
    return "_" + cls.__name__.lstrip("_") + name if is_renamed and cls.__name__.strip("_") else name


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


def _buffer(code: str, text: str) -> "Any":
    return array(code, unhexlify(text)) if code else bytearray(unhexlify(text))


def _hex(buffer: "Any") -> str:
    return hexlify(buffer).decode()

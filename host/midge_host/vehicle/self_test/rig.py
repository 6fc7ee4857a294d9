"""Makes a case's objects from stand-in classes, and describes what a tick left in them. It runs on both interpreters.

In a case, None, a bool and an int are themselves, a string numbers a float, and {} leaves a field unset. A list starts
with a class number, "tuple", or a buffer's code and length; the items follow, and a buffer's repeat to fill it.
"""

import json
from array import array
from binascii import hexlify, unhexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNSET = "unset"
ANSWER = "midge="  # before each outcome that is printed


class Rig:
    def __init__(self, floats: str) -> None:
        self.classes: dict[int, Any] = {}
        self.made: list[Any] = []  # the instances and buffers of this case, each after those that it holds
        self._floats = array("f", unhexlify(floats))
        self._fields: dict[Any, list[str]] = {}
        self._values: list[Any] = []
        self._cell = array("f", [0.0])

    def define(self, number: int, name: str, is_value: bool, fields: "list[str]") -> "Any":
        cls = self.classes[number] = type(name, (), {})
        self._fields[cls] = fields
        self._values += [cls] * is_value
        return cls

    def make(self, plan: "Any") -> "Any":
        if type(plan) is str:
            return self._floats[int(plan)]
        if type(plan) is not list:
            return plan
        kind, items = plan[0], []
        for item in plan[1:]:
            items.append(self.make(item) if type(item) in (str, list) else item)
        if kind == "tuple":
            return tuple(items)
        made: Any
        if kind in self.classes:
            made = self.classes[kind]()
            for name, item in zip(self._fields[type(made)], items):  # noqa: B905 (MicroPython has no strict)
                if type(item) is not dict:
                    setattr(made, name, item)
            if type(made) in self._values:
                return made
        else:
            length = items.pop(0)
            items = (items * (length // max(len(items), 1) + 1))[:length]
            made = bytes(items) if kind == "bytes" else bytearray(items) if kind == "B" else array(kind, items)
        self.made.append(made)
        return made

    def describe(self, value: "Any") -> "Any":
        """A float as its bits, a buffer as its bytes, and an instance as its place among those made."""
        cls = type(value)
        if cls is float:
            self._cell[0] = value
            return hexlify(self._cell).decode()
        if cls in (array, bytearray, bytes):
            return hexlify(value).decode()
        if cls is tuple:
            return [self.describe(item) for item in value]
        if cls in self._values:
            return [self.describe(getattr(value, name)) for name in self._fields[cls]]
        return {"object": self.made.index(value)} if cls in self._fields else value

    def outcome(self, result: "Any", error: "str | None", watched: "list[Any]") -> "list[Any]":
        """`watched` has, for each thing made, the numbers of the fields to read; or for a buffer, whether to."""
        found = [error, self.describe(result)]
        for made, fields in zip(self.made, watched):  # noqa: B905
            if fields is True:
                found.append(self.describe(made))
            for field in fields if type(fields) is list else ():
                found.append(self.describe(getattr(made, self._fields[type(made)][field], UNSET)))
        return found

    def bind(self, image: "Any", text: str) -> None:
        for definition in json.loads(text):
            image.bind(definition[0], self.define(*definition))

    def run(self, image: "Any", text: str) -> None:
        for number, arguments, shared, watched in json.loads(text):
            keywords = {name: self.make(plan) for name, plan in arguments}
            for place, plan in shared:
                image.share(place, self.make(plan))
            tick, result, error = image.tick(number), None, None
            try:
                result = tick(**keywords)
            except MemoryError:
                raise
            except Exception as raised:
                error = type(raised).__name__ + ": " + str(raised)
            print(ANSWER, json.dumps(self.outcome(result, error, watched)))
            self.made = []

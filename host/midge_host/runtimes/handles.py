"""Words for the CPython objects that compiled code holds as the interpreter's.

Each is a small int as MicroPython tags one, or has the tag of an immediate object, so that C never looks behind it.
"""

from typing import Any

_TAG = 6
NAME_TAG = 2  # of a string that tick code has written out


class Handles:
    def __init__(self, word_size: int) -> None:
        self._bits = 8 * word_size
        self.names: list[str] = []
        self._objects: list[object] = [None, False, ..., True]  # in the order of MicroPython's own
        self._numbers = {id(one): number for number, one in enumerate(self._objects)}

    def word(self, value: object) -> int:
        if isinstance(value, int) and not isinstance(value, bool) and abs(2 * value + 1) < 2 ** (self._bits - 1):
            return (value << 1 | 1) % (1 << self._bits)
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._objects)
            self._objects.append(value)
        return self._numbers[id(value)] << 3 | _TAG

    def value(self, word: int) -> Any:
        if word & 7 == NAME_TAG:
            return self.names[word >> 3]
        return self.signed(word) >> 1 if word & 1 else self._objects[word >> 3]

    def signed(self, word: int) -> int:
        return word - (word >> self._bits - 1 << self._bits)

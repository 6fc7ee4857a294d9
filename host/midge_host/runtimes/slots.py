"""Answers compiled code's calls of MicroPython's function table with CPython's objects, where there is no interpreter.

The numbers are those of c/micropython.h. An object crosses as a name, an address in the arena, or one of its handles.
"""

import builtins
import operator
import struct
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from midge_host.runtimes.arena import Arena, Memory
from midge_host.runtimes.handles import NAME_TAG
from midge_host.runtimes.stand_ins.machine_module import TIME
from midge_host.runtimes.stand_ins.memory import Memory as Registers

_BOOL, _UNSIGNED = 1, 3  # kinds of word
_LOAD = 4  # given as the value of a subscript
_WRITABLE, _OFFSET_SHIFT = 0x80, 8  # in a memoryview's code
_CLOCKS = [function for name, function in TIME.items() if name.startswith("ticks_")]


class Slots:
    def __init__(self, arena: Arena, memory: Memory, word_size: int, names: Sequence[str]) -> None:
        self._arena, self._memory, self._word_size = arena, memory, word_size
        self._names = arena.handles.names = ["", *names]
        self.name_count = len(self._names)
        self.word = arena.handles.word
        self.answers: dict[int, Callable[..., int | None]] = {
            3: self._to_word,
            4: lambda word, kind, *_: self.word(word if kind == _UNSIGNED else arena.handles.signed(word)),
            9: self._load_attribute,
            10: self._load_method,
            14: lambda owner, name, word, *_: self._run(
                setattr, self.value(owner), self._names[name], self.value(word)
            ),
            15: self._subscript,
            18: lambda _, raised, cls, *__: self.word(issubclass(_class_of(self.value(raised)), self.value(cls))),
            19: lambda count, *_: memory.allocate((count + 2) * word_size),
            27: lambda function, counts, at, *_: self._call(self.value(function), counts & 0xFF, counts >> 8, at),
            28: self._call_method,
            34: self._raise,
            56: lambda word, *_: self.word(int if isinstance(self.value(word), int) else type(self.value(word))),
            58: lambda at, length, *_: self.word(memory.read(at, length)),
            70: self._load_element,
            71: self._store_element,
        }

    def answer(self, slot: int, *words: int) -> int:
        """Raises what the program's objects do."""
        return int((self.answers[slot](*words) or 0) % 256**self._word_size)

    def value(self, word: int) -> Any:
        if word & 3:
            return self._arena.handles.value(word)
        if (known := self._arena.object_at(word)) is not None:
            return known
        kind, code, length, items = self._words(word, 4)
        if kind:
            return super(self.value(code), self.value(length))
        if not code:
            return self._memory.read(items, length)
        view = self._arena.view_at(items, chr(code & _WRITABLE - 1), code >> _OFFSET_SHIFT, length)
        return view if code & _WRITABLE else view.toreadonly()

    def _run(self, function: Callable[..., object], *arguments: object, **keywords: object) -> int:
        if any(function is clock for clock in _CLOCKS) or any(isinstance(one, Registers) for one in arguments[:1]):
            return self.word(function(*arguments, **keywords))
        with self._arena.handed_back():
            return self.word(function(*arguments, **keywords))

    def _call(self, function: Callable[..., object], count: int, keywords: int, at: int) -> int:
        values = list(map(self.value, self._words(at, count + 2 * keywords)))
        named = dict(zip(values[count::2], values[count + 1 :: 2], strict=True))
        return self._run(function, *values[:count], **named)

    def _load_method(self, owner: int, name: int, at: int, *_: int) -> None:
        """The owner is given in the place of a `self`, and the name in that of a function."""
        self._memory.write(
            at, b"".join(one.to_bytes(self._word_size, "little") for one in (name << 3 | NAME_TAG, owner))
        )

    def _call_method(self, count: int, keywords: int, at: int, *_: int) -> int:
        name, owner = map(self.value, self._words(at, 2))
        return self._call(getattr(owner, name), count, keywords, at + 2 * self._word_size)

    def _load_attribute(self, owner: int, number: int, *_: int) -> int:
        holder, name = self.value(owner) if owner else builtins, self._names[number]
        if isinstance(holder, BaseException) and name == "errno":  # which MicroPython takes from the first argument
            return self.word(next(iter(holder.args), None))
        return self._run(getattr, holder, name) if owner else self.word(getattr(holder, name))

    def _subscript(self, owner: int, index: int, word: int, *_: int) -> int:
        if word == _LOAD:
            return self._run(operator.getitem, self.value(owner), self.value(index))
        return self._run(operator.setitem, self.value(owner), self.value(index), self.value(word))

    def _to_word(self, word: int, kind: int, *_: int) -> int:
        value = self.value(word)
        if kind != _BOOL:
            return operator.index(value)
        return bool(value) if isinstance(value, int) else bool(self.value(self._run(bool, value)))

    def _load_element(self, code: int, at: int, *_: int) -> int:
        layout = f"<{chr(code & 0xFF)}"
        return self.word(*struct.unpack(layout, self._memory.read(at, struct.calcsize(layout))))

    def _store_element(self, code: int, at: int, index: int, word: int) -> None:
        number = self.value(word)
        if chr(code & 0xFF) == "q":
            self._memory.write(at, (number % 2**64).to_bytes(8, "little"))
        else:
            self._memory.write(at, array(chr(code & 0xFF), [number]).tobytes())

    def _raise(self, word: int, *_: int) -> None:
        raise self.value(word)

    def _words(self, address: int, count: int) -> list[int]:
        data, size = self._memory.read(address, count * self._word_size), self._word_size
        return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


def _class_of(raised: Any) -> Any:
    return raised if isinstance(raised, type) else type(raised)

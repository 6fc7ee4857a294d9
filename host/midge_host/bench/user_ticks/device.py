"""A made-up pin, bus or callback. It exists only on this computer, so no board can be given one."""

from array import array
from functools import partial
from random import Random
from typing import Any

HARDWARE = frozenset({"objects", "memory"})  # of what `outside.reach` gives

_KEPT = 256  # numbers of those sent
_SPANS = {"": (0, 1), "value": (0, 1), "read_u16": (0, 65535), "read": (0, 4095), "get": (0, 255)}
_ADDRESSES = range(0x08, 0x78)  # of I2C


class Device:
    """Every method works, going by its name, and gives seeded numbers. Its fields are all of its state."""

    __iter__ = None  # or `list(device)` would take items for ever

    def __init__(self) -> None:
        self.uses = 0
        self.sent: list[float] = []  # so that a cross-check compares them

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return 1 if name.isupper() else partial(self._answer, name)

    def __call__(self, *arguments: object, **keywords: object) -> object:
        return self._answer("", *arguments, **keywords)

    def __getitem__(self, index: object) -> object:
        return self._answer("get", index)

    def __setitem__(self, index: object, value: object) -> None:
        self._answer("put", index, value)

    def _answer(self, name: str, /, *arguments: Any, **keywords: Any) -> object:
        self.uses += 1
        random, given = Random(self.uses), [*arguments, *keywords.values()]
        buffers = [one for one in given if isinstance(one, bytes | bytearray | array | memoryview)]
        room = buffers.pop() if buffers and name.endswith("into") else None
        numbers = [one for one in given if isinstance(one, int | float)] + [one for buffer in buffers for one in buffer]
        self.sent = (self.sent + numbers)[-_KEPT:]
        if room is not None:
            with memoryview(room).cast("B") as raw:
                raw[:] = random.randbytes(len(raw))
                return len(raw)
        if name.startswith(("read", "recv")) and arguments and isinstance(arguments[-1], int):
            return random.randbytes(min(arguments[-1], _KEPT))
        if name == "scan":
            return list(_ADDRESSES)
        return len(buffers[0]) if buffers else random.randint(*_SPANS.get(name, (1, 8)))

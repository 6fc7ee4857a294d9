"""MicroPython's function table on the bare core. Each slot is a breakpoint, at which the host does its work."""

import struct
from collections.abc import Callable
from typing import Any

SLOT_COUNT = 83
SIZE = 8 * SLOT_COUNT  # bytes: the table, then two instructions for each slot

_CONSTANTS = (6, 14, 30)  # None, False and True
_PUSH_HANDLER, _POP_HANDLER, _RAISE, _SET_JUMP = 32, 33, 34, 49
_STUB = b"\x00\xbe\x70\x47"  # bkpt 0; bx lr
_KEPT_REGISTERS = (*range(4, 12), 13, 14)


class FunctionTable:
    """`answer(slot, *words)` may raise. `word` gives an exception's word, for a handler of the image's to be given."""

    def __init__(
        self,
        address: int,
        write: Callable[[int, bytes], None],
        answer: Callable[..., int],
        word: Callable[[BaseException], int],
    ) -> None:
        self._stubs, self._write, self._answer, self._word = address + 4 * SLOT_COUNT, write, answer, word
        self._handlers: list[tuple[int, list[int]]] = []
        slots = [self._stubs + len(_STUB) * slot | 1 for slot in range(SLOT_COUNT)]
        slots[: len(_CONSTANTS)], slots[_SET_JUMP] = _CONSTANTS, 0
        write(address, struct.pack(f"<{SLOT_COUNT}I", *slots) + _STUB * SLOT_COUNT)

    def serve(self, core: Any, stopped_at: int) -> bool:
        """Do what the breakpoint stands for, if it is a slot's."""
        slot = (stopped_at - self._stubs) // len(_STUB)
        if not 0 <= slot < SLOT_COUNT:
            return False
        registers = core.registers
        first = registers[0]
        if slot == _PUSH_HANDLER:
            self._write(first, struct.pack("<I", self._handlers[-1][0] if self._handlers else 0))
            self._handlers.append((first, [registers[number] for number in _KEPT_REGISTERS]))
            registers[0] = 0
        elif slot == _POP_HANDLER:
            self._handlers.pop()
        elif slot == _RAISE and self._handlers:
            self._unwind(registers, first)
        else:
            try:
                registers[0] = self._answer(slot, *(registers[number] for number in range(4)))
            except Exception as error:
                if not self._handlers:
                    raise
                self._unwind(registers, self._word(error))
        return True

    def _unwind(self, registers: Any, exception: int) -> None:
        """The stub then returns to where the handler was pushed."""
        handler, saved = self._handlers.pop()
        self._write(handler + 4, struct.pack("<I", exception))
        for number, value in zip(_KEPT_REGISTERS, saved, strict=True):
            registers[number] = value
        registers[0] = 1

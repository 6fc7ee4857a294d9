"""The board's end of the pipes to the bench. Nothing but `evaluate` allocates."""

import errno
import os
from array import array

from . import protocol
from .protocol import ANSWER_WORDS, EVALUATE, NONE, REQUEST_WORDS, SYNC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ROOM = 8192  # words
_LONGEST_SILENCE = 2_000_000  # ns that may pass before the bench is told
_RAISED = {
    protocol.EIO: OSError(errno.EIO),
    protocol.ETIMEDOUT: OSError(errno.ETIMEDOUT),
    protocol.CTRL_C: KeyboardInterrupt(),
    protocol.FAULT: RuntimeError("raised by the bench"),
    protocol.EXIT: SystemExit(),
}


class Cable:
    def __init__(self) -> None:
        self.now = 0  # ns, by the chip's counter
        self.holds_back = True  # not at the REPL, where no further request may come
        self.interrupts: dict[int, tuple[Callable[[Any], object], Any]] = {}  # handlers and their pins, by object
        self._requests: Any = open(int(os.getenv("REQUESTS") or ""), "wb")  # noqa: SIM115
        self._answers: Any = open(int(os.getenv("ANSWERS") or ""), "rb")  # noqa: SIM115
        self._words, self._count, self._spent = array("l", bytes(8 * _ROOM)), 0, 0
        self._answer, self._edges = array("l", bytes(8 * ANSWER_WORDS)), array("l", bytes(8 * 256))
        self._text = bytearray(4096)
        self._is_interrupted = False

    def spend(self, nanoseconds: int) -> None:
        while nanoseconds > 0 and not self._is_interrupted:
            part = min(nanoseconds, _LONGEST_SILENCE)
            self.now, self._spent, nanoseconds = self.now + part, self._spent + part, nanoseconds - part
            if self._spent >= _LONGEST_SILENCE:
                self.ask(SYNC, 0)

    def tell(
        self, verb: int, thing: int, a: int = 0, b: int = 0, c: int = 0, data: "Any" = b"", size: int = -1
    ) -> None:
        size = len(data) if size < 0 else size
        if self._count + REQUEST_WORDS + size > _ROOM - REQUEST_WORDS:
            self.flush()
        words, at = self._words, self._count
        words[at], words[at + 1], words[at + 2] = verb, thing, self._spent
        words[at + 3], words[at + 4], words[at + 5] = a, b, c
        words[at + 6], at = size, at + REQUEST_WORDS
        for i in range(size):
            words[at + i] = data[i]
        self._count, self._spent = at + size, 0
        if not self.holds_back:
            self.flush()

    def flush(self) -> None:
        self._requests.write(self._words, 8 * self._count)
        self._count = 0

    def ask(self, verb: int, thing: int, a: int = 0, b: int = 0, c: int = 0, room: "Any" = None) -> int:
        self.tell(verb, thing, a, b, c)
        return self.answer(room)

    def answer(self, room: "Any" = None) -> int:
        """To the last request."""
        answer, edges = self._answer, self._edges
        self.flush()
        if not self._answers.readinto(answer):
            raise SystemExit  # the bench has gone
        now, signal, result = answer[0], answer[1], answer[2]
        if answer[3]:
            self._answers.readinto(edges, 16 * answer[3])
        if answer[4]:
            self._answers.readinto(room, answer[4])
        self._is_interrupted = True
        for i in range(answer[3]):
            handler, pin = self.interrupts[edges[2 * i]]
            self.now = edges[2 * i + 1]
            handler(pin)
        self.now, self._is_interrupted = now, False
        if signal:
            raise _RAISED[signal]
        return result

    def evaluate(self, thing: int, name: str, arguments: "Any", keywords: "Any") -> "Any":
        """Call a method of the bench's object, or with no object, make one and give its number."""
        self.tell(EVALUATE, thing, data=repr((name, arguments, keywords)).encode())
        size = self.answer(self._text)
        return eval(self._text[:size].decode())


def word(value: "Any") -> int:
    return NONE if value is None else int(value)


cable = Cable()

"""`rp2.StateMachine`. No program runs: what is put is kept in `sent`, and `get` takes from `received`."""

from collections import deque
from collections.abc import Callable
from typing import Any

from midge_host.runtimes.stand_ins.wiring import Wiring

_KEPT_WORDS = 4096


class PIO:
    IN_LOW, IN_HIGH, OUT_LOW, OUT_HIGH = range(4)
    SHIFT_LEFT, SHIFT_RIGHT = range(2)
    JOIN_NONE, JOIN_TX, JOIN_RX = range(3)

    def __init__(self, id: int) -> None:
        self._id = id

    def remove_program(self, program: object = None) -> None:
        pass


def asm_pio(**settings: object) -> Callable[[Any], Any]:
    """The function is left as it is, so that its name can find the program on a board."""
    return lambda program: program


class StateMachine:
    def __init__(self, wiring: Wiring, id: int, *program: object, **settings: object) -> None:
        self.sent: deque[int] = deque(maxlen=_KEPT_WORDS)
        self.received: deque[int] = deque()
        self._is_active = False

    def init(self, *program: object, **settings: object) -> None:
        pass

    restart = exec = irq = init

    def active(self, value: object = None) -> bool:
        self._is_active = self._is_active if value is None else bool(value)
        return self._is_active

    def put(self, value: Any, shift: int = 0) -> None:
        self.sent.extend((word << shift) % 2**32 for word in ([value] if isinstance(value, int) else value))

    def get(self, buffer: Any = None, shift: int = 0) -> Any:
        if len(self.received) < (1 if buffer is None else len(buffer)):
            raise RuntimeError("a board would wait here; append words to the state machine's `received`")
        if buffer is None:
            return self.received.popleft() >> shift
        for at in range(len(buffer)):
            buffer[at] = (self.received.popleft() >> shift) % 256 ** memoryview(buffer).itemsize
        return buffer

    def rx_fifo(self) -> int:
        return len(self.received)

    def tx_fifo(self) -> int:
        return 0

"""`machine.UART`."""

from midge_host.runtimes.stand_ins.buses import Bytes, Room
from midge_host.runtimes.stand_ins.pins import Pin, gpio_of
from midge_host.runtimes.stand_ins.wiring import STEP_NS, Wiring

FIFO_SIZE = 32  # bytes in the chip, each way, beside MicroPython's buffers
_WAITING_NS = 50_000


class UART:
    """As the RP2 port, it waits for a millisecond or two when asked for more bytes than it has, or has room for."""

    INV_TX, INV_RX = 1, 2

    def __init__(
        self, wiring: Wiring, id: int = 0, baudrate: int = 115_200, *frame: int | None, **settings: Pin | int | None
    ) -> None:
        settings |= zip(("bits", "parity", "stop"), frame, strict=False)
        self.settings = {"parity": None, "stop": 1, "timeout": 0, "rxbuf": 256, "txbuf": 256, "invert": 0} | settings
        self.baudrate = baudrate
        self._wiring = wiring
        self._rx = None if (rx := settings.get("rx")) is None else gpio_of(rx)
        self._received = bytearray()
        self._sent_by_ns = 0.0
        wiring.take(self._rx, baudrate)  # what came before is lost

    def init(self, baudrate: int | None = None, **settings: Pin | int | None) -> None:
        self.any()
        self.baudrate = baudrate or self.baudrate
        self.settings |= settings

    def any(self) -> int:
        self._received += self._wiring.take(self._rx, self.baudrate)
        del self._received[self._setting("rxbuf") + FIFO_SIZE :]
        return min(len(self._received), self._setting("rxbuf"))

    def read(self, size: int | None = None) -> bytes | None:
        data = bytearray()
        deadline = self._deadline(self._setting("timeout"))
        while size is None or len(data) < size:
            if self.any():
                taken = self._received[: None if size is None else size - len(data)]
                del self._received[: len(taken)]
                data += taken
                deadline = self._deadline(13_000 // self.baudrate + 1)
            elif self._wiring.time_ns >= deadline:
                return bytes(data) or None
            else:
                self._wiring.advance(_WAITING_NS)
        return bytes(data)

    def readinto(self, buffer: Room, size: int | None = None) -> int | None:
        data = self.read(len(buffer) if size is None else min(size, len(buffer)))
        if data is None:
            return None
        buffer[: len(data)] = data
        return len(data)

    def write(self, data: Bytes | str, size: int | None = None) -> int:
        """The part hears the bytes at once, but the UART is busy for as long as they take."""
        data, now = (data.encode() if isinstance(data, str) else bytes(data))[:size], self._wiring.time_ns
        byte_ns = 1e9 * (9 + (self.settings["parity"] is not None) + self._setting("stop")) / self.baudrate
        self._sent_by_ns = max(self._sent_by_ns, now) + len(data) * byte_ns
        self._wiring.send(self._rx, self.baudrate, data)
        self._wiring.advance_to(round(self._sent_by_ns - (self._setting("txbuf") + FIFO_SIZE) * byte_ns))
        return len(data)

    def deinit(self) -> None:
        pass

    def txdone(self) -> bool:
        return self._wiring.time_ns >= round(self._sent_by_ns)

    def flush(self) -> None:
        self._wiring.advance_to(round(self._sent_by_ns))

    def _setting(self, name: str) -> int:
        value = self.settings[name]
        assert isinstance(value, int)
        return value

    def _deadline(self, timeout_ms: int) -> int:
        """The port gives up once its count of whole milliseconds has gone up by more than the timeout."""
        return (self._wiring.time_ns // STEP_NS + timeout_ms + 1) * STEP_NS

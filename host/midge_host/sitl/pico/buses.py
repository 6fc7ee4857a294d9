"""The RP2040's I2C and SPI controllers (datasheet, sections 4.3 and 4.4), as far as the SDK's blocking calls use them.

rp2040py's own take no time. Here a byte is finished only when its bits have had theirs.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from midge_host.runtimes.stand_ins.wiring import I2cBus
from midge_host.sitl.pico.registers import CYCLE_NS, Registers, Spin, peripheral_clock

_TAR, _DATA_CMD, _FS_SCL_HCNT, _FS_SCL_LCNT, _RAW_INTR_STAT = 0x04, 0x10, 0x1C, 0x20, 0x34
_CLR_TX_ABRT, _CLR_STOP_DET, _RXFLR, _TX_ABRT_SOURCE, _FS_SPKLEN = 0x54, 0x60, 0x78, 0x80, 0xA0
_READ, _STOP, _RESTART = 1 << 8, 1 << 9, 1 << 10
_TX_EMPTY, _TX_ABRT, _STOP_DET = 1 << 4, 1 << 6, 1 << 9
_NO_ANSWER_TO_ADDRESS, _NO_ANSWER_TO_DATA = 1 << 0, 1 << 3

_SSPCR0, _SSPDR, _SSPSR, _SSPCPSR = 0x00, 0x08, 0x0C, 0x10
_TFE, _TNF, _RNE, _BSY = 1, 2, 4, 16
_SPH = 1 << 7
_SPI_FIFO = 8


class I2cController(Registers):
    """`on_start` is told each address. While a part holds SDA low, no command ever finishes."""

    def __init__(self, chip: Any, bus: I2cBus, on_start: Callable[[int], None], on_wait: Callable[[], None]) -> None:
        super().__init__(chip)
        self._bus, self._on_start, self._on_wait, self._spin = bus, on_start, on_wait, Spin(chip)
        self._direction: int | None = None  # of the transfer under way
        self._received: deque[int] = deque()
        self._done_ns = self._stopped_ns = 0.0
        self._has_stopped, self._abort = False, 0

    def read_uint32(self, offset: int) -> int:
        self._on_wait()
        now = self._clock.nanos
        is_done: bool = now >= self._done_ns
        if offset == _RAW_INTR_STAT:
            if self._spin.is_spinning() and self._done_ns < math.inf:
                self._spin.skip_towards(self._stopped_ns if is_done else self._done_ns)
            has_stopped: bool = self._has_stopped and now >= self._stopped_ns
            return is_done and _TX_EMPTY | _TX_ABRT * bool(self._abort) | _STOP_DET * has_stopped
        if offset == _RXFLR:
            return len(self._received) * is_done
        if offset == _TX_ABRT_SOURCE:
            return self._abort * is_done
        if offset == _DATA_CMD:
            return self._received.popleft() if self._received else 0
        if offset == _CLR_TX_ABRT and is_done:
            was_aborted, self._abort = bool(self._abort), 0
            return was_aborted
        if offset == _CLR_STOP_DET:
            self._has_stopped = False
        return super().read_uint32(offset)

    def _written(self, offset: int, value: int) -> None:
        if offset == _DATA_CMD and self._bus.stuck:
            self._done_ns, self._direction = math.inf, None
        elif offset == _DATA_CMD:
            self._command(value)

    def _command(self, command: int) -> None:
        bus, words, bits = self._bus, self.words, 0
        self._has_stopped, self._abort = False, 0
        if command & _RESTART or self._direction != command & _READ:
            self._direction, bits = command & _READ, 10
            self._on_start(words[_TAR])
            self._abort = 0 if bus.start(words[_TAR], bool(command & _READ)) else _NO_ANSWER_TO_ADDRESS
        if not self._abort:
            bits += 9
            if command & _READ:
                self._received.append(bus.read_byte())
            elif not bus.write_byte(command & 0xFF):
                self._abort = _NO_ANSWER_TO_DATA
        bit_ns = (words[_FS_SCL_HCNT] + words[_FS_SPKLEN] + 7 + words[_FS_SCL_LCNT] + 1) * CYCLE_NS  # section 4.3.14
        self._done_ns = self._stopped_ns = max(self._clock.nanos, self._stopped_ns) + bits * bit_ns
        if command & _STOP or self._abort:
            bus.stop()
            self._direction, self._has_stopped = None, True
            self._stopped_ns += bit_ns


class SpiController(Registers):
    """MicroPython uses DMA for 32 bytes or more, which this does not serve."""

    def __init__(self, chip: Any, exchange: Callable[[int], int]) -> None:
        super().__init__(chip)
        self._exchange = exchange
        self._frames: deque[tuple[float, int]] = deque(maxlen=2 * _SPI_FIFO)  # when each ends, and what it brings
        self._done_ns = self._frame_ns = 0.0

    def read_uint32(self, offset: int) -> int:
        frames, now = self._frames, self._clock.nanos
        if offset == _SSPSR:
            has_room: bool = self._done_ns - now < _SPI_FIFO * self._frame_ns
            has_arrived: bool = bool(frames) and frames[0][0] <= now
            return (_BSY if now < self._done_ns else _TFE) | _TNF * has_room | _RNE * has_arrived
        if offset == _SSPDR:
            return frames.popleft()[1] if frames else 0
        return super().read_uint32(offset)

    def _written(self, offset: int, value: int) -> None:
        if offset == _SSPDR:
            self._done_ns = max(self._clock.nanos, self._done_ns) + self._frame_ns
            self._frames.append((self._done_ns, self._exchange(value & 0xFF)))
        elif offset in (_SSPCR0, _SSPCPSR):
            control = self.words.get(_SSPCR0, 0)
            bit_ns = self.words.get(_SSPCPSR, 0) * ((control >> 8 & 0xFF) + 1) * 1e9 / peripheral_clock(self._chip)
            self._frame_ns = bit_ns * (8 if control & _SPH else 9.5)  # at phase 0 it pauses between frames

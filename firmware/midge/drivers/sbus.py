"""SBUS and SBUS2. Futaba publishes no specification: this follows ExpressLRS's encoder and an R7008SB's output.

A frame is: 0x0F, 22 bytes of channels, flags, footer. SBUS2 may put three-byte telemetry slots between frames.
With no checksum, a frame is believed only for what is around it: silence after it, or a frame on either side.
"""

from midge.drivers.channels import unpack_channels
from midge.signals import Readings
from midge.subset import const

_HEADER = const(0x0F)
_SIZE = const(25)
_SLOT_SIZE = const(3)
_FLAGS = const(23)
_NO_NEWS = const(0x0C)  # the flags for a lost frame and for failsafe
_MOST_FAILURES = const(3)  # ambiguous frames in a poll, which bounds its work


class Sbus:
    """Gives the newest channels of each poll, unless the receiver flags them as held or as its failsafe's."""

    BAUDRATE = 100_000
    PARITY = 0
    STOP = 2
    INVERTED = True

    def __init__(self) -> None:
        self._in_step = False  # the next byte follows a good frame
        self._waiting = 0  # bytes left by the last poll

    def parse(self, data: bytearray, at: int, end: int, readings: Readings) -> int:
        is_silent = end - at == self._waiting
        newest, failures = -1, 0
        while at < end:
            after = at + _SIZE
            if self._in_step and _is_slot(data[at]):
                if at + _SLOT_SIZE > end:
                    break
                at += _SLOT_SIZE
                continue
            if data[at] == _HEADER and failures < _MOST_FAILURES:
                if after > end or (after == end and not is_silent):
                    break
                if _ends_frame(data, after) and (after == end or _may_follow(data, after)):
                    is_believed = self._in_step or after == end
                    if is_believed or not _holds_boundary(data, at):
                        newest = at if is_believed else newest
                        at, self._in_step = after, True
                        continue
                    failures += 1
            at, self._in_step = at + 1, False
        if newest >= 0 and not data[newest + _FLAGS] & _NO_NEWS:
            unpack_channels(data, newest + 1, readings)
        self._waiting = end - at
        return at


def _is_slot(byte: int) -> bool:
    return byte & 0x07 == 0x03


def _ends_frame(data: bytearray, after: int) -> bool:
    """SBUS2's footers are 0x04, 0x14, 0x24 and 0x34, and 0x08 in its 12-channel mode."""
    flags, footer = data[after - 2], data[after - 1]
    return flags < 0x10 and (footer == 0x00 or footer & 0xCF == 0x04 or footer == 0x08)


def _may_follow(data: bytearray, after: int) -> bool:
    return data[after] == _HEADER or (data[after - 1] & 0x04 != 0 and _is_slot(data[after]))


def _holds_boundary(data: bytearray, at: int) -> bool:
    """Channels that happen to look like a frame's start repeat while the sticks are still, but span the true start."""
    for after in range(at + 2, at + _SIZE):  # noqa: SIM110, since tick code has no generators
        if _ends_frame(data, after) and _may_follow(data, after):
            return True
    return False

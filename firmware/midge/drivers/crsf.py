"""CRSF, from ExpressLRS and Crossfire receivers. Follows TBS's "CRSF Protocol" (github.com/tbs-fpv/tbs-crsf-spec).

A frame is: address, length of the rest, type, payload, CRC of the type and payload.
"""

from midge.drivers.channels import unpack_channels
from midge.drivers.crc8 import crc8
from midge.signals import Readings
from midge.subset import const

_LINK_STATISTICS = const(0x14)
_RC_CHANNELS = const(0x16)
_STATISTICS_LENGTH = const(12)  # at least; a later version may add fields
_CHANNELS_LENGTH = const(24)
_LONGEST = const(62)
_ADDRESSES = (0xC8, 0x00, 0xEA, 0xEC, 0xEE)  # flight controller, broadcast, handset, receiver, transmitter
_MOST_FAILURES = const(3)  # bad frames in a poll, after which its bytes are dropped to bound its work


class Crsf:
    """Gives the newest channels of each poll, unless the receiver says that it hears nothing."""

    BAUDRATE = 420_000  # TBS's 416,666 is within 1%

    _in_step: bool  # the next byte follows a good frame

    def __init__(self) -> None:
        self._is_lost = self._in_step = False

    def parse(self, data: bytearray, at: int, end: int, readings: Readings) -> int:
        newest, failures = -1, 0
        while failures < _MOST_FAILURES:
            if not self._in_step:
                at = _hunt(data, at, end)
            if at + 2 >= end:
                break
            length, kind = data[at + 1], data[at + 2]
            after = at + 2 + length
            is_possible = 2 <= length <= _LONGEST
            if is_possible and after > end:
                break
            self._in_step = is_possible and crc8(data, at + 2, after) == 0
            if not self._in_step:
                at, failures = at + 1, failures + 1
                continue
            if kind == _RC_CHANNELS and length >= _CHANNELS_LENGTH:
                newest = at + 3
            elif kind == _LINK_STATISTICS and length >= _STATISTICS_LENGTH:
                self._is_lost = data[at + 5] == 0  # the uplink's quality; a receiver may still send channels
            at = after
        if newest >= 0 and not self._is_lost:
            unpack_channels(data, newest, readings)
        return at if failures < _MOST_FAILURES else end


def _hunt(data: bytearray, start: int, end: int) -> int:
    """Where channels or statistics seem to start. Other frames are too like noise to find the step by."""
    for at in range(start, end - 2):
        if data[at + 2] in (_RC_CHANNELS, _LINK_STATISTICS) and data[at] in _ADDRESSES:
            return at
    return max(start, end - 2)

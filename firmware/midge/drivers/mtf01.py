"""MicoAir's MTF-01 optical flow camera and ranger, set to MicoLink.

Follows MicoAir's example decoder and user manual. They do not give the flow's directions, which follow FMT's driver.
A frame is: 0xEF, device, system, message, sequence, length, payload, and the sum of all those.
"""

from math import nan
from struct import unpack_from

from midge.signals import FLOW, Flow, Readings
from midge.subset import const

_HEAD = const(0xEF)
_RANGE_AND_FLOW = const(0x51)
_PAYLOAD_SIZE = const(20)
_SIZE = const(27)
_VALID = const(1)
_LEAST_QUALITY = const(77)  # of 255, which is the 30 in 100 that Betaflight wants of this part
_FARTHEST = const(12_000)  # mm; the MTF-01 reaches 8 m and the MTF-01P 12
_MOST_FAILURES = const(3)  # sums in a poll, which bounds its work
_FLOW_UNIT = 0.01  # rad/s: a cm/s at 1 m


class Mtf01:
    """The part's x is its front and its z is away from the ground. `offset` is m from the craft's centre down to it."""

    BAUDRATE = 115_200

    _forward: int
    _left: int

    def __init__(self, axes: "tuple[int, int, int]" = (1, 2, 3), offset: float = 0.0) -> None:
        if tuple(axes) not in ((1, 2, 3), (2, -1, 3), (-1, -2, 3), (-2, 1, 3)):
            raise ValueError(f"an MTF-01 must look down, and may be turned only about its z axis; not {axes}")
        self._forward, self._left, _ = axes
        self._offset = offset

    def parse(self, data: bytearray, at: int, end: int, readings: Readings) -> int:
        newest, failures = -1, 0
        while at + _SIZE <= end:
            is_head = data[at] == _HEAD and data[at + 3] == _RANGE_AND_FLOW and data[at + 5] == _PAYLOAD_SIZE
            if is_head and failures < _MOST_FAILURES:
                if _is_intact(data, at):
                    newest, at = at, at + _SIZE
                    continue
                failures += 1
            at += 1
        if newest >= 0:
            readings.flow = self._decode(data, newest + 10)
            readings.fresh |= FLOW
        return at

    def _decode(self, data: bytearray, at: int) -> Flow:
        distance, range_status, right, back, quality, flow_status = unpack_from("<ixxBxhhBB", data, at)
        has_range = range_status == _VALID and 0 < distance <= _FARTHEST
        unit = _FLOW_UNIT if flow_status == _VALID and quality >= _LEAST_QUALITY else nan
        return Flow(
            _along(self._forward, -back, -right) * unit,
            _along(self._left, -back, -right) * unit,
            distance * 0.001 + self._offset if has_range else nan,
        )


def _along(axis: int, x: int, y: int) -> int:
    size = x if abs(axis) == 1 else y
    return size if axis > 0 else -size


def _is_intact(data: bytearray, at: int) -> bool:
    total = 0
    for i in range(at, at + _SIZE - 1):
        total += data[i]
    return total & 0xFF == data[at + _SIZE - 1]

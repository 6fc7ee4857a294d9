"""MicoAir's MTF-01, speaking MicoLink."""

import struct
from collections.abc import Sequence
from math import isfinite, nan

from midge.signals import FLOW, Flow, Readings
from midge_host.simulator.models.serial import SerialModel, Wire

_NEAREST, _FARTHEST = 0.02, 8.0  # m
_IDLE_PERIOD_US = 50_000


def frame(payload: bytes, sequence: int = 0, message: int = 0x51) -> bytes:
    body = bytes([0xEF, 0x0F, 0x00, message, sequence % 256, len(payload)]) + payload
    return body + bytes([sum(body) % 256])


class Mtf01Model(SerialModel):
    """Sends each reading that it is fed. While it is fed none, it says that it sees nothing."""

    def __init__(self, axes: Sequence[int] = (1, 2, 3), offset: float = 0.0) -> None:
        self.quality = 150
        self.wire = Wire(115_200, _IDLE_PERIOD_US, lambda time_us: self._encode(Flow(nan, nan, nan), time_us))
        self._axes, self._offset = axes, offset
        self._sequence = 0

    def feed(self, readings: Readings, time_us: int) -> None:
        if readings.fresh & FLOW:
            self.wire.send_now(self._encode(readings.flow, time_us), time_us)

    def _encode(self, flow: Flow, time_us: int) -> bytes:
        tracks = isfinite(flow.forward + flow.left)
        along = {1: 0, 2: 0}  # cm/s at 1 m, to the part's front and to its left
        for axis, rate in zip(self._axes, (flow.forward, flow.left) if tracks else (), strict=False):
            along[abs(axis)] = round(min(max(100 * rate, -32767), 32767)) * (1 if axis > 0 else -1)
        distance = flow.range - self._offset
        echoes = _NEAREST <= distance <= _FARTHEST
        ranging = (round(1000 * distance), 200, 2, 1) if echoes else (0, 0, 0, 0)
        tracking = (-along[2], -along[1], self.quality if tracks else 0, tracks)
        self._sequence += 1
        return frame(struct.pack("<IIBBBxhhBBxx", time_us // 1000 % 2**32, *ranging, *tracking), self._sequence)

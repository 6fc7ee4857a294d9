"""A battery's divider, and Sharp's GP2Y0A21YK0F, from figure 2 of its sheet E4-A00201EN."""

import math

import numpy as np

from midge.signals import BATTERY, DOWN, Readings
from midge_host.simulator.models.registers import RANGE_FIELDS

CURVE = {  # V by m
    0.05: 3.08, 0.06: 3.14, 0.07: 2.98, 0.08: 2.74, 0.10: 2.31, 0.15: 1.64, 0.20: 1.31, 0.25: 1.08, 0.30: 0.92,
    0.40: 0.73, 0.50: 0.60, 0.60: 0.51, 0.70: 0.44, 0.80: 0.40,
}  # fmt: skip
_NEAREST = min(CURVE)
_INVERSES = [0.0, *(1 / distance for distance in reversed(CURVE))]
_VOLTS = [0.0, *reversed(CURVE.values())]


class InfraredModel:
    """Its output holds through a missing reading."""

    def __init__(self, flag: int = DOWN, offset: float = 0.0) -> None:
        self.volts = 0.0
        self._flag, self._offset = flag, offset

    def feed(self, readings: Readings, time_us: int) -> None:
        if not readings.fresh & self._flag:
            return
        distance = getattr(readings, RANGE_FIELDS[self._flag]) - self._offset
        if distance < _NEAREST:
            self.volts = CURVE[_NEAREST] * max(distance, 0.0) / _NEAREST
        elif not math.isnan(distance):
            self.volts = float(np.interp(1 / distance, _INVERSES, _VOLTS))


class BatteryModel:
    def __init__(self, ratio: float) -> None:
        self.volts = 0.0
        self._ratio = ratio

    def feed(self, readings: Readings, time_us: int) -> None:
        if readings.fresh & BATTERY:
            self.volts = readings.battery / self._ratio if math.isfinite(readings.battery) else 0.0

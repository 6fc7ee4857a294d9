"""Makes up for the battery's voltage, since the rotors' curves hold for a full one."""

from midge.control.airframe import Airframe
from midge.signals import BATTERY, Readings

_FOLLOWING = 0.2  # of each reading, so as to follow the sag under load

# A voltage outside these is the voltmeter's fault, or another battery's, and is not made up for.
_LOWEST = 0.85  # of an empty battery's
_HIGHEST = 1.15  # of a full one's


class Supply:
    boost: float  # by which a thrust must be multiplied

    _voltage: float  # V, smoothed
    _empty: float
    _full: float
    _steepness: float  # the power of the throttle that the thrust goes with in a hover, from 1 to about 2

    def __init__(self, airframe: Airframe) -> None:
        battery, motor, pulse = airframe.battery, airframe.motors[0], airframe.hover_pulse()
        self._full, self._empty = (battery.full, battery.empty) if battery else (0.0, 0.0)
        self._voltage, self.boost = self._full, 1.0
        self._steepness = min(motor.slope_at(pulse) * (pulse - motor.pulses[0]) / (motor.thrust_at(pulse) + 1e-9), 3.0)

    def sense(self, readings: Readings) -> None:
        """At every step."""
        if readings.fresh & BATTERY and _LOWEST * self._empty < readings.battery < _HIGHEST * self._full:
            self._voltage += (readings.battery - self._voltage) * _FOLLOWING

    def update(self) -> None:
        """At 50 Hz."""
        if self._full > 0.0:
            ratio = self._full / self._voltage
            self.boost = ratio * (1.0 + (self._steepness - 1.0) * (ratio - 1.0))

"""Tells how long a craft can still fly, and how much of its thrust has gone, from its battery's voltage."""

from math import inf

from midge.signals import BATTERY, Readings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.control.airframe import Airframe

_SMOOTHING = 0.02  # of each reading, so that a burst of thrust is not taken for a flat battery
_FOLLOWING = 0.2  # of each reading

# A voltage outside these is the voltmeter's fault, or another battery's, and is not made up for.
_LOWEST = 0.85  # of an empty battery's
_HIGHEST = 1.15  # of a full one's


class BatteryGauge:
    """Until there is a reading, the battery is taken to be full."""

    boost: float  # by which a thrust must be multiplied, since the rotors' curves hold for a full battery

    _voltage: float  # V, smoothed
    _loaded_voltage: float  # V, smoothed less, so as to follow the sag
    _empty_voltage: float
    _full_voltage: float
    _time_per_volt: float  # s of hovering
    _steepness: float  # the power of the throttle that the thrust goes with in a hover, from 1 to about 2

    def __init__(self, airframe: "Airframe") -> None:
        battery, motor, pulse = airframe.battery, airframe.motors[0], airframe.hover_pulse()
        self._voltage, self._empty_voltage = (battery.full, battery.empty) if battery else (0.0, 0.0)
        self._full_voltage = self._loaded_voltage = self._voltage
        self._time_per_volt = battery.endurance / (battery.full - battery.empty) if battery else 0.0
        self._steepness = min(motor.slope_at(pulse) * (pulse - motor.pulses[0]) / (motor.thrust_at(pulse) + 1e-9), 3.0)
        self.boost = 1.0

    @property
    def time_left(self) -> float:
        """s of hovering; without end if no battery was named."""
        return (self._voltage - self._empty_voltage) * self._time_per_volt if self._time_per_volt > 0.0 else inf

    def sense(self, readings: Readings, is_armed: bool) -> None:
        if readings.fresh & BATTERY and 0.0 < readings.battery < 100.0:
            self._voltage += (readings.battery - self._voltage) * (_SMOOTHING if is_armed else 1.0)
            if _LOWEST * self._empty_voltage < readings.battery < _HIGHEST * self._full_voltage:
                self._loaded_voltage += (readings.battery - self._loaded_voltage) * _FOLLOWING

    def update(self) -> None:
        """At 50 Hz."""
        if self._full_voltage > 0.0:
            ratio = self._full_voltage / self._loaded_voltage
            self.boost = ratio * (1.0 + (self._steepness - 1.0) * (ratio - 1.0))

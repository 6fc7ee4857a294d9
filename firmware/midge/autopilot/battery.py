"""Tells how long a craft can still fly, from its battery's voltage."""

from math import inf

from midge.signals import BATTERY, Readings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.control.airframe import Battery

_SMOOTHING = 0.02  # of each reading, so that a burst of thrust is not taken for a flat battery


class BatteryGauge:
    """Until there is a reading, the battery is taken to be full."""

    _voltage: float  # V, smoothed
    _empty_voltage: float
    _time_per_volt: float  # s of hovering

    def __init__(self, battery: "Battery | None") -> None:
        self._voltage, self._empty_voltage = (battery.full, battery.empty) if battery else (0.0, 0.0)
        self._time_per_volt = battery.endurance / (battery.full - battery.empty) if battery else 0.0

    @property
    def time_left(self) -> float:
        """s of hovering; without end if no battery was named."""
        return (self._voltage - self._empty_voltage) * self._time_per_volt if self._time_per_volt > 0.0 else inf

    def sense(self, readings: Readings, is_armed: bool) -> None:
        if readings.fresh & BATTERY and 0.0 < readings.battery < 100.0:
            self._voltage += (readings.battery - self._voltage) * (_SMOOTHING if is_armed else 1.0)

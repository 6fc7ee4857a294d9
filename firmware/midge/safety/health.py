"""Watches the sensors, the battery and the flight loop."""

from midge.numerics.spatial import Vector3
from midge.parameters.table import index_of
from midge.safety.clock import WRAP
from midge.safety.reasons import Reason
from midge.signals import BAROMETER, BATTERY, FLOW, GPS, MAGNETOMETER, Readings
from midge.subset import Floats, const, floats, shorts

_BAT_CRITICAL = index_of("BAT_CRITICAL")
_BAT_LOW = index_of("BAT_LOW")

_FLAGS = const(13)  # of `Readings.fresh`
_PATIENCE = const(600)  # ms without a new reading
_AID_PATIENCE = const(4000)  # ms, for the GPS and the flow: the estimate coasts through that
_MOST_OVERRUNS = const(1)  # between two updates
_BATTERY_SMOOTHING = 0.02  # at each update, for a time constant of 1 s
_UNDER_LOAD = 0.97  # of its resting voltage, is about what a battery gives in a hover

# Places of the last readings of those sensors that always have noise, so that one which repeats itself is frozen.
_GYROSCOPE = const(0)
_ACCELEROMETER = const(1)
_MAGNETOMETER = const(2)
_BAROMETER = const(3)

# Beside the flags of `Readings.fresh`.
_GYROSCOPE_CHANGED = const(1 << 13)
_ACCELEROMETER_CHANGED = const(1 << 14)


class Health:
    working: int  # flags of `Readings.fresh`
    voltage: float  # V, smoothed; 0 before the first reading
    gps_error: float  # m, as the last fix stated it; NaN if it did not

    _heard: int  # flags, since the last update

    def __init__(self) -> None:
        self.working = self._heard = self._overruns = self._bus_errors = 0
        self.voltage = self.gps_error = self._latest_voltage = 0.0
        self._credit = shorts(_FLAGS)  # for each flag, the ms until its sensor is dead
        self._last = floats(4)

    def sense(self, readings: Readings) -> None:
        """At every step, since a quiet IMU often repeats a reading, though not for a whole cycle."""
        fresh, heard = readings.fresh, self._heard
        if not heard & _GYROSCOPE_CHANGED and self._is_new(_GYROSCOPE, _signature(readings.gyroscope)):
            fresh |= _GYROSCOPE_CHANGED
        elif not heard & _ACCELEROMETER_CHANGED and self._is_new(_ACCELEROMETER, _signature(readings.accelerometer)):
            fresh |= _ACCELEROMETER_CHANGED
        if fresh & BAROMETER and not self._is_new(_BAROMETER, readings.barometer):
            fresh ^= BAROMETER
        if fresh & MAGNETOMETER and not self._is_new(_MAGNETOMETER, _signature(readings.magnetometer)):
            fresh ^= MAGNETOMETER
        if fresh & GPS:
            self.gps_error = readings.gps.accuracy
        if fresh & BATTERY:
            if 0.0 <= readings.battery < 200.0:
                self._latest_voltage = readings.battery
            else:
                fresh ^= BATTERY
        self._heard = heard | fresh

    def check_sensors(self, values: Floats, is_armed: bool, elapsed: int) -> Reason:
        """The reasons that are seen now."""
        was_working, self.working = self.working, 0
        for i, credit in enumerate(self._credit):
            flag = 1 << i
            patience = _AID_PATIENCE if flag & (GPS | FLOW) else _PATIENCE
            self._credit[i] = left = patience if self._heard & flag else max(credit - elapsed, 0)
            if left:
                self.working |= flag
        seen = Reason.NONE if self._heard & _GYROSCOPE_CHANGED else Reason.DEAD_GYROSCOPE
        seen |= 0 if self._heard & _ACCELEROMETER_CHANGED else Reason.DEAD_ACCELEROMETER
        self._heard = 0
        if self.working & BATTERY:
            self.voltage += (self._latest_voltage - self.voltage) * (_BATTERY_SMOOTHING if was_working & BATTERY else 1)
            loaded = self.voltage if is_armed else self.voltage * _UNDER_LOAD
            seen |= Reason.LOW_BATTERY if loaded < values[_BAT_LOW] else 0
            seen |= Reason.CRITICAL_BATTERY if loaded < values[_BAT_CRITICAL] else 0
        return seen

    def check_loop(self, overruns: int, bus_errors: int) -> Reason:
        """The reasons that are seen now, from the loop's counts, which may wrap."""
        seen = Reason.OVERRUNS if (overruns - self._overruns) & WRAP > _MOST_OVERRUNS else Reason.NONE
        seen |= Reason.STUCK_BUS if bus_errors != self._bus_errors else 0
        self._overruns, self._bus_errors = overruns, bus_errors
        return seen

    def _is_new(self, sensor: int, signature: float) -> bool:
        """Whether a number that changes with the reading is finite, and differs from the last."""
        if signature == self._last[sensor] or not abs(signature) < 1e6:
            return False
        self._last[sensor] = signature
        return True


def _signature(reading: Vector3) -> float:
    return reading.x + reading.y + reading.z

"""While the gyroscope or the accelerometer has failed, gives what it should read for the rotors' thrusts."""

from midge.autopilot.autopilot import Autopilot
from midge.control.attitude_loop import vertical_in_body
from midge.control.limits import up
from midge.control.setpoint import BY_RATES, IDLE, POSITION_PERIOD
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY, Readings

_FROZEN = 0.0075  # s without a new reading; a flying craft shakes too much for that
_BRISK = 30.0  # rad/s, over the three axes,
_JUMP = 20.0  # that no craft reaches from this far off in one tick

# Shares of the gap that are closed at each update.
_TRIMMING = 0.03  # by the torque that turns nothing
_SETTLING = 0.015  # by the thrust that lifts nothing


class StandIns:
    """Call `replace` in every tick, once the monitors have seen the true readings, and `update` at 50 Hz."""

    gyroscope_silence: float  # s, while the rotors are steering

    _gyroscope: Vector3  # rad/s, its last reading
    _accelerometer: Vector3  # m/s²
    _accelerometer_silence: float  # s
    _rate: Vector3  # rad/s, as reckoned
    _force: Vector3  # m/s², as reckoned
    _last_rate: Vector3  # at the last update
    _trim: Vector3  # rad/s²
    _lift: float  # N, upward

    def __init__(self, autopilot: Autopilot, inertia: Vector3) -> None:
        self._autopilot, self._mobility = autopilot, Vector3(1.0 / inertia.x, 1.0 / inertia.y, 1.0 / inertia.z)
        self._gyroscope = self._accelerometer = self._rate = self._last_rate = self._force = self._trim = ZERO
        self.gyroscope_silence = self._accelerometer_silence = self._lift = 0.0

    def replace(self, readings: Readings) -> None:
        autopilot, is_flown = self._autopilot, self._autopilot.setpoint.lift != IDLE
        rate = readings.gyroscope
        is_wild = not (
            abs(rate.x) + abs(rate.y) + abs(rate.z) < _BRISK or (rate - self._rate).squared_norm() < _JUMP**2
        )
        has_rate, self._gyroscope = _is_new(rate, self._gyroscope) and not is_wild, rate
        has_force, self._accelerometer = _is_new(readings.accelerometer, self._accelerometer), readings.accelerometer
        self.gyroscope_silence = self.gyroscope_silence + readings.dt if is_flown and not has_rate else 0.0
        self._accelerometer_silence = self._accelerometer_silence + readings.dt if is_flown and not has_force else 0.0
        if self.gyroscope_silence == 0.0:
            self._rate = autopilot.vibration.smooth
        elif is_wild or self.gyroscope_silence > _FROZEN:
            autopilot.estimator.filter.imu.blind_time += readings.dt
            autopilot.setpoint.steering, autopilot.setpoint.rates = BY_RATES, ZERO  # a blind manoeuvre may overturn it
            self._rate = self._rate + (self._push() - self._trim) * readings.dt
            readings.gyroscope = self._rate + autopilot.estimator.filter.errors.nominal.gyroscope_bias
        is_modelled = self._accelerometer_silence > _FROZEN
        autopilot.guidance.ground.hover.accelerometer_failed = is_modelled
        autopilot.estimator.filter.force_is_modelled = is_modelled
        if is_modelled:
            readings.accelerometer = self._force

    def update(self) -> None:
        """A lasting change of thrust is put down to the ground or a wrong hover, and not to an endless fall."""
        autopilot, ground = self._autopilot, self._autopilot.guidance.ground
        upright = max(vertical_in_body(autopilot.state.attitude).z, 0.5)
        lift = ground.hover.spun_up * upright
        self._lift += (lift - self._lift) * (1.0 if ground.is_probing or ground.landed else _SETTLING)
        self._force = up(GRAVITY * (1.0 + (lift - self._lift) / ground.hover.thrust) / upright)
        if self.gyroscope_silence == 0.0:
            unexplained = self._push() - (self._rate - self._last_rate) * (1.0 / POSITION_PERIOD)
            self._trim = self._trim + (unexplained - self._trim) * _TRIMMING
        self._last_rate = self._rate

    def _push(self) -> Vector3:
        """rad/s² that the controller asks for."""
        mobility, torque = self._mobility, self._autopilot.controller.torque
        push = Vector3(torque.x * mobility.x, torque.y * mobility.y, torque.z * mobility.z)
        return push * (1.0 / self._autopilot.setpoint.torque_scale)


def _is_new(reading: Vector3, last: Vector3) -> bool:
    """False for NaN."""
    return reading.x < last.x or reading.x > last.x or reading.y < last.y or reading.y > last.y

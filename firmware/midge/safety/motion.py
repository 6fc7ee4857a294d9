"""Watches how the craft moves: whether it stands still and level, runs away, tumbles or strikes the ground."""

from math import cos

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import LAND
from midge.autopilot.vertical import PIROUETTE
from midge.control.attitude_loop import vertical_in_body
from midge.control.limits import level
from midge.control.setpoint import BY_RATES, IDLE
from midge.numerics.spatial import Vector3
from midge.parameters.table import index_of
from midge.safety.clock import later, milliseconds
from midge.safety.reasons import Reason
from midge.signals import ALTITUDE, GRAVITY
from midge.subset import Floats, const

_ARM_MAX_TILT = index_of("ARM_MAX_TILT")
_FS_BLIND_TIME = index_of("FS_BLIND_TIME")

# Rates are in rad/s.
_STILL_RATE = 0.25
_STILL_FORCE = 2.0  # m/s² more or less than gravity
_ON_ITS_SIDE = 0.1  # the cosine of 84°
_STUCK_RATE = 0.7  # a craft that turns less than this,
_STUCK_ERROR = 2.0  # though asked for this much more, is held by something
_SPINNING_RATE = 6.0  # beyond what is asked for, as when a propeller is lost
_RUNAWAY_RATE = 1.5
_RUNAWAY_YAW = 3.0
_WHIRLING = 5.5  # a craft that only rings has its gains lowered before that
_TIPPED = 0.64  # the cosine of 50°; a lopsided craft leans less than that as it lifts off
_RIGHTING = 0.01  # gained in that cosine from one update to the next
_GAINING = 1.08  # of the squared rate, from one update to the next
_FADING = 0.96  # of the squared demand, at each update: the rotors answer it late
_TAKE_OFF_TIME = const(20_000)  # ms off the ground,
_TAKE_OFF_HEIGHT = 3.0  # or m above home, after which the motors and the board must be the right way round
_FOLLOWING = 0.15  # of the squared demand: a craft whose squared error is less obeys a brisk command,
_PROOF = const(5000)  # and each such update counts as this many ms of flight
_SPIN_DOWN = const(500)  # ms after which the rotors no longer give the thrust of before
_HELD = const(1000)  # ms
_IMPACT = 2.0 * GRAVITY


class Motion:
    force: float  # m/s², the accelerometer's mean along the body's up axis since the update before
    is_unpowered: bool  # though armed, so that it cannot be expected to obey

    _level: float  # the cosine of the steepest tilt for arming
    _blind_limit: int  # ms
    _blind_time: int  # ms of descent with no altitude
    _held_time: int  # ms in which it has failed to turn
    _flight_time: int  # ms
    _turning: float  # the squared rate at the last update
    _upright: float  # and the cosine of the tilt
    _demand: float  # the most that has lately been asked for, squared

    def __init__(self) -> None:
        self.force = self._force_sum = self._level = self._turning = self._upright = self._demand = 0.0
        self.is_unpowered = False
        self._samples = self._blind_limit = self._blind_time = self._held_time = self._flight_time = 0

    def configure(self, values: Floats) -> None:
        self._level, self._blind_limit = cos(values[_ARM_MAX_TILT]), milliseconds(values[_FS_BLIND_TIME])

    def sense(self, force: float) -> None:
        """At every step."""
        self._force_sum += force
        self._samples += 1

    def check(self, autopilot: Autopilot, has_accelerometer: bool, elapsed: int) -> Reason:
        """The reasons that are seen now."""
        self.force, self._force_sum, self._samples = self._force_sum / self._samples, 0.0, 0
        rate = autopilot.vibration.smooth
        upright, turning = vertical_in_body(autopilot.state.attitude).z, rate.squared_norm()
        if autopilot.armed:
            seen = self._check_descent(autopilot, has_accelerometer, elapsed)
            seen |= 0 if self.is_unpowered else self._check_control(autopilot, rate, turning, upright)
            self._flight_time = later(self._flight_time, 0 if autopilot.landed else elapsed)
        else:
            self._flight_time = self._blind_time = 0
            is_still = turning < _STILL_RATE**2 and abs(self.force - GRAVITY * upright) < _STILL_FORCE
            seen = (Reason.NONE if is_still else Reason.MOVING) | (0 if upright > self._level else Reason.NOT_LEVEL)
        self._turning, self._upright = turning, upright
        return seen

    def _check_control(self, autopilot: Autopilot, rate: Vector3, turning: float, upright: float) -> Reason:
        """A knock starts a turn at once. Only a runaway keeps gaining, against the demand, until the craft is lost."""
        state, setpoint = autopilot.state, autopilot.setpoint
        if setpoint.lift == IDLE:
            return Reason.CRASH if upright < _ON_ITS_SIDE else Reason.NONE
        error, demand = rate - autopilot.controller.rates, autopilot.controller.rates.squared_norm()
        self._demand = max(self._demand * _FADING, demand)
        is_over = upright < _ON_ITS_SIDE and upright < self._upright + _RIGHTING and setpoint.steering != BY_RATES
        is_stuck = turning < _STUCK_RATE**2 and level(error).squared_norm() > _STUCK_ERROR**2
        spin = level(rate).squared_norm() if autopilot.has_lost_rotor else turning  # the others may not hold the yaw
        seen = Reason.CRASH if is_over or is_stuck or spin > self._demand + _SPINNING_RATE**2 else Reason.NONE
        if self._flight_time >= _TAKE_OFF_TIME:
            return seen
        if state.known & ALTITUDE and state.position.z - autopilot.home.z > _TAKE_OFF_HEIGHT:
            self._flight_time = _TAKE_OFF_TIME
        elif demand > _RUNAWAY_RATE**2 and error.squared_norm() < _FOLLOWING * demand:
            self._flight_time += _PROOF
        is_gaining = turning > max(_GAINING * self._turning, self._demand, _RUNAWAY_RATE**2)
        is_whirling = turning > _WHIRLING**2 or abs(rate.z) > _RUNAWAY_YAW
        is_lost = upright < min(_TIPPED, self._upright) or (is_whirling and spin == turning)
        return seen | Reason.RUNAWAY if is_gaining and is_lost and error.dot(rate) > 0.8 * turning else seen

    def _check_descent(self, autopilot: Autopilot, has_accelerometer: bool, elapsed: int) -> Reason:
        """With no altitude, a landing may end at a jolt from below. With no accelerometer, once it cannot turn."""
        if autopilot.mode != LAND:
            self._blind_time = 0
        if autopilot.mode != LAND or autopilot.state.known & ALTITUDE:
            return Reason.NONE  # the time is kept, so that an altitude which comes and goes cannot put off the end
        self._blind_time = later(self._blind_time, elapsed)
        if not has_accelerometer:
            is_held = autopilot.vibration.smooth.z < 0.3 * PIROUETTE < autopilot.controller.rates.z
            self._held_time = later(self._held_time, elapsed) if is_held else 0
            return (
                Reason.BLIND_DESCENT
                if self._held_time > _HELD and self._blind_time > self._blind_limit
                else Reason.NONE
            )
        self._blind_time = min(self._blind_time, _SPIN_DOWN)
        return Reason.BLIND_DESCENT if self._blind_time == _SPIN_DOWN and self.force > _IMPACT else Reason.NONE

"""The two ends of an automatic flight: straight up from the ground, and straight down to it."""

from midge.autopilot.ground import is_skating
from midge.autopilot.trajectory import Trajectory
from midge.control.limits import up
from midge.control.setpoint import POSITION_PERIOD
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.signals import ALTITUDE, HEIGHT, State

CLIMBED = 0.1  # m below a height

# Times fall between two periods, so that 32 and 64-bit floats count the same number of them.
_SPOOL_UP = 1.01  # s at idle before a take-off: a warning, and time for every motor to start
_LONGEST_TAKE_OFF = 8.01  # s in which the craft must be clear of the ground
_BLOWN_AWAY = 1.2  # m/s over the ground, before it has lifted off
_TAKE_OFF_SPEED = 0.7  # m/s
_SWINGING = 0.5  # m/s sideways, at which a foot that touches may trip the craft,
_WARY = 0.3  # so it descends at this share of the landing speed
_FIRM = 1.4  # of that speed with no accelerometer: the tilt is drifting, and a soft touch would go unnoticed
_FLARE_HEIGHT = 2.0  # m, below which the craft climbs and descends slowly

# With no altitude. Thrusts are shares of a hover's.
# Dead reckoning is trusted only outside a band of descents. A steady one fades from it, so the band closes in,
# or speed would build. Later it moves down again, so that no bias of the accelerometer can keep the craft up.
_FIRST_DESCENT, _FIRST_LEEWAY = 1.4, 0.4  # m/s
_LATER_DESCENT, _LATER_LEEWAY = 0.7, 0.1
_CLOSING = 7.0  # s
_PATIENCE, _URGING = 25.0, 0.03  # s; m/s more in each second after that
_BLIND_GAIN = 0.3  # for each m/s outside the band
_BLIND_AUTHORITY = 0.3
_BLIND_THRUST = 0.993

# With no accelerometer either.
_OPEN_LOOP_THRUST = 0.98
_OPEN_LOOP_DECAY = 0.0007  # for each s², or the craft would float on the ground's cushion
PIROUETTE = 0.5  # rad/s of yaw: a craft that follows it is still flying


class Vertical:
    """Each period, call `take_off`, `land` or `pause`. `height` is in m above home."""

    time: float  # s of this take-off, or of this landing with no altitude
    is_blown_away: bool  # so the last take-off was given up

    def __init__(self, trajectory: Trajectory, tuning: Tuning) -> None:
        self.time, self._is_landing, self.is_blown_away = 0.0, False, False
        self._trajectory, self._tuning = trajectory, tuning

    def pause(self) -> None:
        self.time = 0.0

    def take_off(self, state: State, height: float, to_climb: float) -> bool:
        """False if the craft cannot leave the ground. By the climb rate alone, so that no error builds up there."""
        trajectory = self._trajectory
        self._count(False)
        if self.time <= _SPOOL_UP and trajectory.ground.landed:
            trajectory.idle(state)
        else:
            trajectory.fly(up(min(1.5 * to_climb + CLIMBED, _TAKE_OFF_SPEED + _haste(height))), 0.0, state)
            trajectory.release_altitude(state)
        self.is_blown_away = trajectory.ground.landed and is_skating(state, _BLOWN_AWAY)
        return trajectory.ground.is_clear or (self.time < _LONGEST_TAKE_OFF and not self.is_blown_away)

    def land(self, state: State, height: float) -> None:
        trajectory, hover = self._trajectory, self._trajectory.ground.hover
        if trajectory.ground.landed:
            trajectory.idle(state)
            return
        haste = _haste(state.height if state.known & HEIGHT else height)
        is_open_loop = not (hover.has_accelerometer or state.known & ALTITUDE)
        is_swinging = is_skating(state, _SWINGING) and not trajectory.setpoint.is_desperate
        share = _FIRM if hover.accelerometer_failed else _WARY if is_swinging else 1.0
        descent = self._tuning.landing_speed * share + haste
        trajectory.fly(up(-descent), PIROUETTE if is_open_loop else 0.0, state)
        trajectory.release_altitude(state)
        if not state.known & ALTITUDE:
            self._count(True)
            open_loop = _OPEN_LOOP_THRUST - _OPEN_LOOP_DECAY * self.time * self.time
            trajectory.push((open_loop if is_open_loop else self._blind_share()) * hover.thrust, state)

    def _blind_share(self) -> float:
        early = max(1.0 - self.time * (1.0 / _CLOSING), 0.0)
        descent = _LATER_DESCENT + (_FIRST_DESCENT - _LATER_DESCENT) * early + _URGING * max(self.time - _PATIENCE, 0.0)
        error = self._trajectory.ground.hover.highest_climb + descent
        error -= within(error, _LATER_LEEWAY + (_FIRST_LEEWAY - _LATER_LEEWAY) * early)
        return _BLIND_THRUST - within(error * _BLIND_GAIN, _BLIND_AUTHORITY)

    def _count(self, is_landing: bool) -> None:
        self.time = (self.time if is_landing == self._is_landing else 0.0) + POSITION_PERIOD
        self._is_landing = is_landing


def _haste(height: float) -> float:
    """m/s by which a climb or descent may be faster, away from the ground."""
    return 0.5 * max(height - _FLARE_HEIGHT, 0.0)

"""The explorer on a craft that has its own flight controller: ranges and reports in, four radio channels out."""

from midge.autopilot._companion.controls import TILT as TILT
from midge.autopilot._companion.controls import VELOCITY as VELOCITY
from midge.autopilot._companion.controls import Channel as Channel
from midge.autopilot._companion.controls import Controls as Controls
from midge.autopilot._companion.odometry import Odometry
from midge.autopilot._companion.odometry import Report as Report
from midge.autopilot._companion.steering import Steering
from midge.autopilot._companion.touchdown import Touchdown
from midge.autopilot.battery import BatteryGauge
from midge.control.limits import up
from midge.navigation.explorer import Explorer
from midge.navigation.headroom import Gap
from midge.signals import FRONT, LEFT, RIGHT, SONAR, STICKS, UP, Readings, State
from midge.subset import Floats, const, floats, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.control.airframe import Battery

PERIOD = 0.002  # s

# Phases
WAITING = const(0)  # for `start`
ARMING = const(1)
TAKING_OFF = const(2)
FLYING = const(3)
LANDING = const(4)
DISARMING = const(5)
DISARMED = const(6)  # the gesture has been given
UNCONFIRMED = const(7)  # the landing could not be confirmed, so the throttle is down but no gesture was given

# Outcomes: why it came down.
UNDECIDED = const(0)
FLOWN = const(1)  # the explorer finished, and its own `outcome` says why
ABORTED = const(2)
NO_TAKE_OFF = const(3)  # as when arming does not take
REPORTS_LOST = const(4)
HEIGHT_LOST = const(5)
NOT_FOLLOWING = const(6)

_STEPS_IN_FRAME = const(10)  # the channels change at 50 Hz
_RIGHT, _CENTRE, _LEFT = 1.0, 0.0, -1.0  # of the yaw stick
_ABORTING_STICK = 0.5

# In s.
_LONGEST_STEP = 0.02
_READY_TIME = 0.5  # at rest, with reports coming
_RANGER_SILENCE = 0.5
_HEIGHT_SILENCE = 0.5  # without a reported height, after which the infrared ranger stands in
_LIFT_OFF_TIME = 5.0
_UNSEEN_LIFT_OFF = 0.8  # in which a lift-off that the ranger sees must show in the reports
_TAKE_OFF_TIME = 15.0
_TOUCHING_TIME = 0.7  # of seeming to be down, before the throttle is lowered
_SETTLING_TIME = 1.0  # with the throttle down, in which a craft in the air would be seen to sink

# In m/s.
_RESTING = 0.2
_CLIMB = 0.4
_DESCENT = 0.4

# In m.
_CLEAR = 0.05  # above the start; a landing craft keeps level below it
_LIFTED = 0.2
_CLIMBED = 0.1  # below the explorer's height
_HEADROOM = 0.6
_RANGED_HEIGHT = 0.6  # flown without a reported height, to keep the floor within the infrared ranger's reach
_BEYOND_REACH = 0.9  # taken for the height when that ranger hears nothing
_HEIGHT_DOUBT = 0.2
_GIVEN_UP = -3.0  # of `Touchdown.highest`


class Companion:
    """Call `step` every 2 ms, and send `channels` to the flight controller as a receiver would. It flies once."""

    channels: Floats  # µs, from 1000 to 2000: roll, pitch, yaw, throttle
    phase: int
    outcome: int
    explorer: Explorer

    _frame_time: float  # s so far
    _phase_time: float  # s
    _rested_for: float  # s
    _unreported_for: float  # s without a reported height

    def __init__(
        self, controls: Controls, explorer: "Explorer | None" = None, battery: "Battery | None" = None
    ) -> None:
        self.phase, self.outcome = WAITING, UNDECIDED
        self.explorer = explorer or Explorer()
        self.explorer.fit(self.explorer.radius, controls.response_time)
        self._controls = controls
        self._odometry = odometry = Odometry(controls.report_delay)
        self._steering = Steering(controls, odometry)
        self._touchdown = Touchdown(odometry)
        self.channels = self._steering.channels
        self._gauge, self._above = BatteryGauge(battery), Gap()
        self._silences = floats([_RANGER_SILENCE] * 4)  # s, of each horizontal ranger
        self._step = 0  # within the frame
        self._frame_time = self._phase_time = self._rested_for = self._unreported_for = 0.0
        self._is_aborted = False

    @property
    def state(self) -> State:
        """By dead reckoning, in the controller's axes, from where the craft stood at `start`."""
        return self._odometry.state

    @property
    def rejected(self) -> int:
        """Reports, heights and time steps that were not used."""
        return self._odometry.rejected

    @property
    def ready(self) -> bool:
        """The craft is at rest, with reports coming, the lasers and the sonar working, and a source of height."""
        return self.phase == WAITING and self._rested_for >= _READY_TIME

    def start(self) -> bool:
        """Arm and fly, if `ready`. The craft must be on the ground. Returns whether it was accepted."""
        if not self.ready:
            return False
        self._odometry.has_started = True
        self._steering.trim_to_floor()
        self._enter(ARMING)
        return True

    def abort(self) -> None:
        """Land on the spot, and disarm."""
        self._is_aborted = self.phase != WAITING

    @tick
    def step(self, readings: Readings, report: Report) -> None:
        """Advance one period. Of the readings it uses `dt`, the six rangers, and any sticks and battery."""
        self._sense(readings, report)
        self._step = (self._step + 1) % _STEPS_IN_FRAME
        if self._step == 0:
            self._command(self._frame_time)
            self._frame_time = 0.0
        elif WAITING < self.phase < DISARMED:
            self.explorer.work(self.state)

    def _sense(self, readings: Readings, report: Report) -> None:
        """Without a clock the explorer stands still, so reports are then dropped, which ends in a landing."""
        odometry, steering = self._odometry, self._steering
        is_timed = 0.0 < readings.dt <= _LONGEST_STEP
        dt = readings.dt if is_timed else PERIOD
        self._frame_time += dt
        odometry.predict(steering.acceleration, steering.climb, steering.yaw_rate, dt)
        if not is_timed:
            odometry.reject()
        elif report.fresh:
            odometry.take(report)
        odometry.publish()
        self._touchdown.sense(readings, dt)
        self._gauge.sense(readings, self.phase != WAITING)
        if readings.fresh & UP:
            self._above.add(readings.up)
        if self.phase == WAITING:
            self._check_readiness(readings, dt)
        elif self.phase < DISARMED:
            self.explorer.sense(readings, self.state)
            if _is_stick_moved(readings):
                self._is_aborted = True

    def _check_readiness(self, readings: Readings, dt: float) -> None:
        odometry, silences = self._odometry, self._silences
        has_height = odometry.has_height or self._touchdown.has_ranger
        is_fit = has_height and not odometry.is_late and self.state.velocity.squared_norm() < _RESTING**2
        ranges = readings.front, readings.left, readings.right, readings.sonar
        for i, flag in enumerate((FRONT, LEFT, RIGHT, SONAR)):
            silences[i] = 0.0 if readings.fresh & flag and ranges[i] > 0.0 else silences[i] + dt
            is_fit = is_fit and silences[i] < _RANGER_SILENCE
        self._rested_for = self._rested_for + dt if is_fit else 0.0
        self._touchdown.stand()

    def _command(self, dt: float) -> None:
        self._phase_time += dt
        if WAITING < self.phase < LANDING:
            self.explorer.time_left = min(self.explorer.time_left, self._gauge.time_left)
            self._check_flight(dt)
        if self.phase == ARMING:
            self._arm()
        elif self.phase == TAKING_OFF:
            self._take_off(dt)
        elif self.phase == FLYING:
            self._fly(dt)
        elif self.phase == LANDING:
            self._land(dt)
        elif self.phase == DISARMING:
            self._disarm(dt)
        else:
            self._steering.stand(_CENTRE)

    def _check_flight(self, dt: float) -> None:
        self._unreported_for = 0.0 if self._odometry.has_height else self._unreported_for + dt
        is_ranging = self._unreported_for > _HEIGHT_SILENCE
        if self._is_aborted:
            self._come_down(ABORTED)
        elif self._odometry.is_lost:
            self._come_down(REPORTS_LOST)
        elif is_ranging and not self._touchdown.has_ranger:
            self._come_down(HEIGHT_LOST)
        elif self._steering.is_ignored:
            self._come_down(NOT_FOLLOWING)
        elif is_ranging:
            self.explorer.height = min(self.explorer.height, _RANGED_HEIGHT)

    def _arm(self) -> None:
        controls = self._controls
        self._steering.stand(_RIGHT if self._phase_time <= controls.gesture_time else _CENTRE)
        if self._phase_time > controls.gesture_time + controls.spool_time:
            self._enter(TAKING_OFF)

    def _take_off(self, dt: float) -> None:
        height, is_covered = self.state.height, self._above.median() < _HEADROOM
        self._steering.fly(up(_CLIMB), 0.0, dt)
        self._touchdown.update(_CLIMB, dt)
        if height > self.explorer.height - _CLIMBED or (is_covered and height > _LIFTED):
            self.explorer.start(self.state)
            self._enter(FLYING)
        elif height < _CLEAR and self._touchdown.aloft_for > _UNSEEN_LIFT_OFF:
            self._come_down(REPORTS_LOST)
        elif is_covered or self._phase_time > (_TAKE_OFF_TIME if height > _LIFTED else _LIFT_OFF_TIME):
            self._come_down(NO_TAKE_OFF)

    def _fly(self, dt: float) -> None:
        explorer, odometry, touchdown = self.explorer, self._odometry, self._touchdown
        if self._unreported_for > _HEIGHT_SILENCE:
            odometry.correct_height(min(touchdown.below, max(self.state.height, _BEYOND_REACH)), dt)
        touchdown.highest = max(self.state.height, explorer.height) + _HEIGHT_DOUBT
        if explorer.finished:
            self._come_down(FLOWN)
        if explorer.finished or odometry.is_late:
            self._steering.fly(up(0.0), 0.0, dt)
        else:
            self._steering.fly(explorer.velocity, explorer.yaw_rate, dt)

    def _land(self, dt: float) -> None:
        touchdown = self._touchdown
        if self.state.height < _CLEAR or self._steering.is_ignored or touchdown.down_for > _TOUCHING_TIME:
            self._steering.keep_level(-_DESCENT)
        else:
            self._steering.fly(up(-_DESCENT), 0.0, dt)
        touchdown.update(-_DESCENT, dt)
        if touchdown.down_for > _TOUCHING_TIME and touchdown.highest <= 0.0:
            self._enter(DISARMING)
        elif touchdown.highest < _GIVEN_UP:
            self._enter(UNCONFIRMED)

    def _disarm(self, dt: float) -> None:
        """The gesture stops at the first doubt."""
        self._touchdown.update(-_DESCENT, dt)
        if self._touchdown.down_for == 0.0:
            self._steering.keep_level(-_DESCENT)
            self._enter(LANDING)
        elif self._phase_time > _SETTLING_TIME + self._controls.gesture_time:
            self._steering.stand(_CENTRE)
            self._enter(DISARMED)
        else:
            self._steering.stand(_LEFT if self._phase_time > _SETTLING_TIME else _CENTRE)

    def _come_down(self, outcome: int) -> None:
        self.outcome = outcome
        self._enter(LANDING)

    def _enter(self, phase: int) -> None:
        self.phase, self._phase_time = phase, 0.0


def _is_stick_moved(readings: Readings) -> bool:
    sticks = readings.sticks
    is_moved = abs(sticks.roll) > _ABORTING_STICK or abs(sticks.pitch) > _ABORTING_STICK
    return readings.fresh & STICKS != 0 and (is_moved or abs(sticks.yaw) > _ABORTING_STICK)

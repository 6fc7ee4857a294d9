"""The autopilot: a pure step, so that a board, the simulator and a replay all drive the same object."""

from midge.control.controller import Controller  # isort: skip (first, or imports nest too deep for a Pico's stack)
from midge.autopilot._battery import BatteryGauge
from midge.autopilot._guidance import Guidance, can_fly
from midge.autopilot._hover import HoverEstimator
from midge.autopilot.mission import Mission, is_reachable
from midge.autopilot.modes import ACRO, EXPLORE, GO_TO, LAND, POSITION_HOLD, RETURN, TAKE_OFF, WAYPOINTS
from midge.control._pulses import InverseCurve
from midge.control.airframe import Airframe
from midge.control.mixer import Mixer
from midge.control.setpoint import IDLE, Setpoint
from midge.control.tuning import Tuning
from midge.estimation.estimator import Estimator
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Vector3
from midge.signals import ATTITUDE, STICKS, Readings, State
from midge.subset import Floats, const, floats, tick

_TURN_RATE = const(1000)  # a second
_TURNS_IN_CYCLE = const(20)  # the schedule repeats at 50 Hz
_GUIDANCE_TURN = const(2)
_RESPONSE = 1.4  # time constants of the tilt loop, by which the craft's acceleration lags a command
_CALM = 0.5  # rad/s


class Autopilot:
    """Call `step` at `rate`, 1000 or 500 Hz, and send `pulses` to the motors. A command says if it was accepted."""

    pulses: Floats  # µs, in the order of the airframe's motors
    armed: bool
    turn: int  # the next of the 20 turns that the slower work takes
    estimator: Estimator
    explorer: "Explorer | None"
    controller: Controller
    mixer: Mixer
    mission: Mission
    tuning: Tuning

    _guidance: Guidance
    _curves: tuple[InverseCurve, ...]
    _turns_in_step: int
    _gauge: BatteryGauge

    def __init__(
        self,
        airframe: Airframe,
        *,
        tuning: "Tuning | None" = None,
        estimator: "Estimator | None" = None,
        explorer: "Explorer | None" = None,
        rate: int = 1000,
    ) -> None:
        if rate not in (500, 1000):
            raise ValueError("the rate must be 1000 or 500 Hz")
        self.armed = False
        self.tuning = tuning or Tuning(airframe)
        self.estimator = estimator or Estimator()
        self.explorer = explorer
        if explorer is not None:
            explorer.fit(airframe.radius, _RESPONSE / self.tuning.tilt_gain)
        self.controller = Controller(airframe, self.tuning, 1.0 / rate)
        rotors, lag = [motor.rotor() for motor in airframe.motors], max(motor.lag for motor in airframe.motors)
        self.mixer = Mixer(rotors)
        hover = HoverEstimator(rotors, lag)  # made here, since a Pico's stack has no room for deeper constructors
        self._guidance = Guidance(airframe, hover, self.tuning, explorer)
        self.mission = self._guidance.mission
        self.mission._origin, self.mission._state = self.estimator.filter.gps.origin, self.estimator.state
        self._curves = tuple(InverseCurve(motor) for motor in airframe.motors)
        self.pulses = floats([curve.off for curve in self._curves])
        self.turn, self._turns_in_step = 0, _TURN_RATE // rate
        self._gauge = BatteryGauge(airframe.battery)

    @property
    def state(self) -> State:
        return self.estimator.state

    @property
    def setpoint(self) -> Setpoint:
        return self._guidance.setpoint

    @property
    def mode(self) -> int:
        return self._guidance.mode

    @property
    def home(self) -> Vector3:
        """m, world axes: where the craft was armed."""
        return self._guidance.home

    @property
    def landed(self) -> bool:
        return self._guidance.ground.landed

    @tick
    def step(self, readings: Readings) -> None:
        """Advance one period: sense, decide, act."""
        self._sense(readings)
        for _ in range(self._turns_in_step):
            self._take_turn()
        self.controller.track_rates(self.setpoint, self.state)
        self.mixer.allocate(self.controller.thrust, self.controller.torque)
        self._set_pulses()

    def can_fly(self, mode: int) -> bool:
        """Whether the mode has all that it needs now."""
        if (mode == EXPLORE and self.explorer is None) or (mode == WAYPOINTS and not self.mission._can_start()):
            return False
        return ACRO <= mode <= LAND and self.state.known & ATTITUDE != 0 and can_fly(mode, self.state)

    def arm(self) -> bool:
        """In a mode flown by the sticks, the throttle must be down. In an automatic one, a take-off follows."""
        mode = self.mode
        if not self.armed and self.can_fly(mode) and mode < RETURN:
            self.armed = mode > POSITION_HOLD or self._guidance.piloting.throttle_is_down
        return self.armed

    def disarm(self) -> None:
        """Stop the motors, even in the air."""
        self.armed = False

    def set_mode(self, mode: int) -> bool:
        """With an explorer, RETURN is a planned way home, flown in EXPLORE."""
        if not self.can_fly(mode):
            return False
        if mode == RETURN and self.explorer is not None and not self.landed:
            self._guidance.enter(EXPLORE, self.state)
            self.explorer.go_home()
        else:
            self._guidance.enter(mode, self.state)
        return True

    def take_off(self, height: float) -> bool:
        """Climb to that many metres above home. A craft that is higher stays as high as it is."""
        place = self._guidance.place
        return height > 0.0 and self._aim(TAKE_OFF, Vector3(place.x, place.y, max(height, place.z)))

    def go_to(self, position: Vector3) -> bool:
        """Fly straight to a point, in metres east, north and up from home. Refused below `tuning.min_height`.

        With an explorer, the craft must be exploring, and takes a planned way to that x and y of its map.
        """
        if self.explorer is not None:
            return self.mode == EXPLORE and self.explorer.go_to(position.x, position.y)
        return self._aim(GO_TO, position)

    def _aim(self, mode: int, position: Vector3) -> bool:
        guidance = self._guidance
        if guidance.is_too_low(position.z) or not (is_reachable(position) and self.set_mode(mode)):
            return False
        guidance.goal, guidance.waits = position, False
        return True

    def _sense(self, readings: Readings) -> None:
        self.estimator.motors_off = not self.armed
        self.estimator.sense(readings)
        if self.armed and self.explorer is not None:
            self.explorer.sense(readings, self.state)
        if readings.fresh & STICKS:
            self._guidance.piloting.take(readings.sticks)
        self._gauge.sense(readings, self.armed)

    def _take_turn(self) -> None:
        """The slower work takes turns, so that no step is long."""
        turn = self.turn
        self.turn = (turn + 1) % _TURNS_IN_CYCLE
        if turn % 4 == 0:
            self.estimator.advance()
            self._guidance.ground.hover.feel(self.state)
            self.controller.track_attitude(self.setpoint, self.state, self.mixer)
        elif turn % 4 == 1:
            self.estimator.work()
            if self._turns_in_step == 1 or self.explorer is not None:  # or this step is long, and the next has room
                self.estimator.work()
        elif turn == _GUIDANCE_TURN:
            self._guide()
        elif self.armed and self.explorer is not None:
            self.explorer.work(self.state)
        else:
            self.estimator.work()

    def _guide(self) -> None:
        if self.armed:
            self._guidance.update(self.state, self._given_thrust())
            self.armed = not (self.mode == LAND and self.landed)
        else:
            self._guidance.rest(self.state)
        self.controller.track_position(self.setpoint, self.state, self.mixer)
        if self.armed and self.explorer is not None:
            self.explorer.time_left = min(self.explorer.time_left, self._gauge.time_left)

    def _given_thrust(self) -> float:
        """N. What the mixer adds for a torque that turns nothing is left out, since the ground may be the cause."""
        shortfall, is_turning = self.mixer.thrust_shortfall, self.state.angular_velocity.squared_norm() > _CALM**2
        return self.controller.thrust - (shortfall if is_turning else max(shortfall, 0.0))

    def _set_pulses(self) -> None:
        for i, curve in enumerate(self._curves):
            if not self.armed:
                self.pulses[i] = curve.off
            elif self.setpoint.lift == IDLE:
                self.pulses[i] = curve.idle
            else:
                self.pulses[i] = curve.pulse(self.mixer.thrusts[i])

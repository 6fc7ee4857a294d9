"""The autopilot: the estimator, guidance, controller and mixer. Alone, it has no arming checks and no failsafes."""

from midge.control.controller import ATTITUDE_PERIOD, Controller  # isort: skip (first, or imports nest too deep)
from midge.autopilot.ground import is_pinned
from midge.autopilot.guidance import Guidance
from midge.autopilot.hover import HoverEstimator
from midge.autopilot.mission import Mission, is_reachable
from midge.autopilot.mode import Mode
from midge.autopilot.modes import EXPLORE, GO_TO, TAKE_OFF
from midge.control.airframe import Airframe
from midge.control.mixer import Mixer
from midge.control.pulses import InverseCurve
from midge.control.ringing import RingDamper
from midge.control.rotor_loss import FEWEST_ROTORS, NONE, RotorLoss
from midge.control.setpoint import IDLE, Setpoint
from midge.control.tuning import Tuning
from midge.control.vibration import VibrationFilter
from midge.estimation.estimator import Estimator
from midge.estimation.health import IMU_FAULT
from midge.mounts import Mounts
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Vector3
from midge.schedule import SLOTS, Job, Scheduler
from midge.signals import ATTITUDE, GRAVITY, Readings, State
from midge.subset import Floats, floats, tick

RESPONSE_LAG = 1.4  # time constants of the tilt loop, by which the craft's acceleration lags a command


class Autopilot:
    """Call `step` at `rate`, 500, 1000 or 2000 Hz, and send `pulses` to the motors. A command says if it was taken."""

    pulses: Floats  # µs, in the order of the airframe's motors
    scheduler: Scheduler
    estimator: Estimator
    explorer: "Explorer | None"
    guidance: Guidance
    controller: Controller
    mixer: Mixer
    vibration: VibrationFilter
    ringing: RingDamper
    rotor_loss: "RotorLoss | None"
    curves: tuple[InverseCurve, ...]  # from each rotor's thrust to its pulse
    mission: Mission
    tuning: Tuning
    mounts: Mounts

    def __init__(
        self,
        airframe: Airframe,
        *,
        tuning: "Tuning | None" = None,
        estimator: "Estimator | None" = None,
        controller: "Controller | None" = None,
        explorer: "Explorer | None" = None,
        rate: int = 1000,
    ) -> None:
        self.scheduler = Scheduler(rate)
        usual = Tuning(airframe)
        self.tuning = tuning or usual
        rotors, lag = [motor.rotor() for motor in airframe.motors], max(motor.lag for motor in airframe.motors)
        self.mixer = Mixer(rotors)  # first, since its set-up needs much of a Pico's heap for a moment
        self.estimator = estimator or Estimator()
        self.explorer = explorer
        if explorer is not None:
            explorer.fit(airframe.radius, RESPONSE_LAG / self.tuning.tilt_gain)
        self.controller = controller or Controller(airframe, self.tuning, 1.0 / rate)
        hover = HoverEstimator(rotors, lag, airframe.mass * GRAVITY)  # here, since a Pico's stack is short
        self.guidance = Guidance(airframe, hover, self.tuning, explorer)
        self.vibration, self.ringing = VibrationFilter(airframe, 1.0 / rate), RingDamper(self.tuning, usual)
        self.rotor_loss = RotorLoss(self.mixer, airframe.inertia) if len(rotors) >= FEWEST_ROTORS else None
        self.mission = self.guidance.mission
        self.mission.attach(self.estimator.filter.gps.origin, self.estimator.state, self.tuning)
        self.curves = tuple(InverseCurve(motor) for motor in airframe.motors)
        self.pulses = floats([curve.off for curve in self.curves])
        self.mounts = Mounts()
        self._heading_jumps = 0.0

    def place_sensors(self, mounts: Mounts) -> None:
        """Before the first step."""
        self.mounts = mounts
        self.estimator.filter.place_sensors(mounts)
        if self.explorer is not None:
            self.explorer.place_sensors(mounts)

    @property
    def armed(self) -> bool:
        return self.guidance.armed

    @property
    def state(self) -> State:
        return self.estimator.state

    @property
    def setpoint(self) -> Setpoint:
        return self.guidance.setpoint

    @property
    def modes(self) -> "tuple[Mode, ...]":
        return self.guidance.modes

    @property
    def mode(self) -> int:
        return self.guidance.number

    @property
    def is_manual(self) -> bool:
        return self.guidance.mode.is_manual

    @property
    def home(self) -> Vector3:
        """m, world axes: where the craft was armed."""
        return self.guidance.route.home

    @property
    def landed(self) -> bool:
        return self.guidance.ground.landed

    @property
    def has_lost_rotor(self) -> bool:
        return self.rotor_loss is not None and self.rotor_loss.lost != NONE

    @tick
    def step(self, readings: Readings) -> None:
        """One tick without a flight stack, whose own step has the safety parts between these."""
        estimator, guidance, controller, mixer = self.estimator, self.guidance, self.controller, self.mixer
        state, setpoint, due = self.state, self.setpoint, self.scheduler.advance()
        estimator.motors_off = not self.armed
        estimator.sense(readings)
        state.angular_velocity = self.vibration.filter(state.angular_velocity)
        guidance.sense(readings, state)
        if due & Job.ATTITUDE:
            estimator.advance()
            self.watch_motion()
            controller.track_attitude(setpoint, state, mixer)
        elif due & Job.GUIDANCE:
            guidance.update(state, controller.thrust, mixer.thrust_shortfall)
            controller.track_position(setpoint, state, mixer)
        if due & Job.FAILSAFES:
            self.adapt()
        self.run_slices()
        controller.track_rates(setpoint, state)
        self.allocate(controller.thrust, controller.torque)
        for i, curve in enumerate(self.curves):
            if self.armed:
                self.pulses[i] = curve.idle if setpoint.lift == IDLE else curve.pulse(mixer.thrusts[i])
            else:
                self.pulses[i] = curve.off

    def allocate(self, thrust: float, torque: Vector3) -> None:
        """Set the mixer's `thrusts`, for the battery as it is and the rotors that are left."""
        boost = self.guidance.supply.boost
        if self.rotor_loss is not None and self.rotor_loss.lost != NONE:
            self.rotor_loss.allocate(thrust * boost, torque * boost)
        else:
            self.mixer.allocate(thrust * boost, torque * boost)

    def watch_motion(self) -> None:
        """Each time that the estimate has advanced."""
        self.guidance.ground.hover.sense(self.state)
        self.ringing.watch(self.vibration.smooth, ATTITUDE_PERIOD)

    def adapt(self) -> None:
        """At 50 Hz: follow the battery and the rotors, and calm a loop that rings."""
        ground, supply, setpoint = self.guidance.ground, self.guidance.supply, self.setpoint
        supply.update()
        self.estimator.attitude_estimator.is_on_ground = ground.touching
        ground.is_pinned = ground.hover.accelerometer_failed and is_pinned(self.vibration.smooth, self.controller.rates)
        self.vibration.follow(ground.hover.spun_up, not ground.touching)
        if self.state.heading_jumps != self._heading_jumps or self.estimator.filter.health & IMU_FAULT:
            self._heading_jumps = self.state.heading_jumps
            self.ringing.excuse()
        self.ringing.update(setpoint, not (ground.touching or ground.hover.accelerometer_failed))
        if self.rotor_loss is not None:
            is_flying = ground.is_clear and not ground.is_probing
            self.rotor_loss.update(self.vibration.smooth, setpoint.torque_scale * supply.boost, is_flying)

    def run_slices(self) -> None:
        """The position filter and the explorer are too long for a tick, so each does a slice of its work in a slot."""
        scheduler, explorer = self.scheduler, self.explorer
        if not scheduler.due:
            return
        for slot in range(scheduler.slot, scheduler.slot + scheduler.slots_in_tick):
            if SLOTS[slot] & Job.FILTER:
                self.estimator.work()
                if scheduler.slots_in_tick == 1 or explorer is not None:  # or this tick is long, and the next has room
                    self.estimator.work()
            elif SLOTS[slot] & Job.SPARE:
                if self.armed and explorer is not None:
                    explorer.work(self.state)
                else:
                    self.estimator.work()

    def can_fly(self, mode: int) -> bool:
        """Whether the mode has all that it needs now."""
        if not 0 <= mode < len(self.modes):
            return False
        return not (self.modes[mode].needs | ATTITUDE) & ~self.state.known and self.modes[mode].is_ready()

    def arm(self) -> bool:
        """In a mode flown by the sticks, the throttle must be down. In an automatic one, a take-off follows."""
        guidance = self.guidance
        if not guidance.armed and self.can_fly(self.mode) and not guidance.mode.ends_flight:
            guidance.armed = not self.is_manual or guidance.piloting.throttle_is_down
        return guidance.armed

    def disarm(self) -> None:
        """Stop the motors, even in the air."""
        self.guidance.armed = False

    def set_mode(self, mode: int) -> bool:
        if not self.can_fly(mode):
            return False
        self.guidance.enter(mode, self.state)
        return True

    def take_off(self, height: float) -> bool:
        """Climb to that many metres above home. A craft that is higher stays as high as it is."""
        place = self.guidance.route.place
        return height > 0.0 and self._aim(TAKE_OFF, Vector3(place.x, place.y, max(height, place.z)))

    def go_to(self, position: Vector3) -> bool:
        """Fly straight to a point, in metres east, north and up from home. Refused below `tuning.min_height`.

        With an explorer, the craft must be exploring, and takes a planned way to that x and y of its map.
        """
        if self.explorer is not None:
            return self.mode == EXPLORE and self.explorer.go_to(position.x, position.y)
        return self._aim(GO_TO, position)

    def _aim(self, mode: int, position: Vector3) -> bool:
        route = self.guidance.route
        if route.is_too_low(position.z) or not (is_reachable(position) and self.set_mode(mode)):
            return False
        route.goal, route.waits = position, False
        return True

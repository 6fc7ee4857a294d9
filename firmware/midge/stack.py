"""The flight stack: all that a tick computes, from the IMU to the motors, in the simulator and on the board."""

from math import nan

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.guidance import Guidance
from midge.control.airframe import Airframe
from midge.control.controller import Controller
from midge.control.mixer import Mixer
from midge.control.vibration import VibrationFilter
from midge.declare import declared_in
from midge.estimation.estimator import Estimator
from midge.events import CRITICAL, ERROR, Events
from midge.housekeeping import Housekeeping
from midge.link.mavlink import Link
from midge.mounts import Mounts
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Vector3
from midge.parameters.parameters import Parameters
from midge.recording.recorder import Recorder
from midge.safety.arming import Arming
from midge.safety.calibration import Calibration
from midge.safety.clock import WRAP, Clock
from midge.safety.commander import Commander
from midge.safety.configuration import Configuration
from midge.safety.failsafes import Failsafes
from midge.safety.mode_selector import ModeSelector
from midge.safety.monitors import Monitors
from midge.safety.motors import Motors
from midge.safety.notices import Notices
from midge.safety.pilot import Pilot
from midge.safety.radio import Radio
from midge.safety.reasons import NAMES, loss_name
from midge.safety.stand_ins import StandIns
from midge.safety.status import Status
from midge.schedule import Job
from midge.signals import CHANNELS, RECORDER, STICKS, Readings
from midge.subset import Floats, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    AutopilotMaker = Callable[[Airframe, Explorer | None, int, Status, Events], Autopilot]


class FlightStack:
    """Fill in `readings`, call `control`, send `pulses` to the motors, and call `finish`. `make_stack` makes one.

    It refuses to arm until it is calibrated. For simulated sensors, set `parameters["CAL_DONE"] = 15`.
    """

    period: int  # µs
    readings: Readings
    pulses: Floats  # µs
    status: Status
    events: Events
    parameters: Parameters
    commander: Commander  # takes the commands of a ground station, or of your program
    autopilot: Autopilot  # holds the estimator, guidance, controller and mixer, and the mission
    link: "Link | None"

    # In the order in which `control` calls them,
    clock: Clock
    calibration: Calibration  # corrects the readings
    monitors: Monitors  # see what is wrong
    failsafes: Failsafes  # say what to do about it
    arming: Arming  # the state machine
    stand_ins: StandIns  # for an IMU that has failed
    estimator: Estimator  # from readings to a state
    vibration: VibrationFilter  # cleans the state's rates
    controller: Controller  # from the setpoint and the state to a thrust and a torque
    mixer: Mixer  # from those to each rotor's thrust
    motors: Motors  # from thrusts to pulses
    # and then `finish`.
    radio: Radio  # makes sticks and switches from the receiver's channels
    pilot: Pilot  # follows the mode switch
    configuration: Configuration  # hands out the parameters
    guidance: Guidance  # the flight mode: from the state and the sticks to a setpoint
    notices: Notices
    recorder: Recorder
    housekeeping: Housekeeping

    def __init__(
        self, airframe: Airframe, autopilot: Autopilot, status: Status, events: Events, has_link: bool
    ) -> None:
        own_parameters, logged = declared_in(autopilot)
        self.period = autopilot.scheduler.period
        self.readings, self.status, self.events = Readings(), status, events
        self.parameters = parameters = Parameters(airframe, own_parameters)
        self.autopilot = autopilot
        self.estimator, self.guidance = autopilot.estimator, autopilot.guidance
        self.controller, self.mixer, self.vibration = autopilot.controller, autopilot.mixer, autopilot.vibration
        self.estimator.filter.fitted = status.fitted
        self.clock = clock = Clock(self.period, status, events)
        self.calibration, self.radio = Calibration(), Radio(status.fitted & CHANNELS != 0)
        self.monitors = monitors = Monitors(autopilot, self.radio, status, parameters, clock)
        self._selector = selector = ModeSelector(autopilot, monitors.fence, status, parameters)
        self.stand_ins, self.notices = StandIns(autopilot, airframe.inertia), Notices(autopilot, events)
        self.failsafes = failsafes = Failsafes(autopilot, monitors, self.stand_ins, status, parameters, events)
        self.motors = Motors(autopilot, status)
        self.pulses = self.motors.pulses
        self.configuration = Configuration(parameters, own_parameters, autopilot, monitors, self.motors)
        self.arming = Arming(autopilot, monitors, failsafes, selector, self.configuration, status, events, clock)
        self.commander = Commander(autopilot, monitors, failsafes, selector, self.arming, status, events)
        self.pilot = Pilot(autopilot, self.radio, selector, self.commander, status)
        self.housekeeping = Housekeeping(autopilot, status, parameters, clock)
        self.recorder = Recorder(autopilot, self.pulses, status, parameters, events, logged)
        self.link = Link(self.commander, parameters) if has_link else None
        self.start()

    @tick
    def step(self, elapsed: int, spent: int) -> int:
        """One whole tick, for a caller whose motors need not have their pulses until it is over."""
        self.control(elapsed, spent)
        return self.finish()

    @tick
    def control(self, elapsed: int, spent: int) -> None:
        """The part of a tick that the motors wait for: from the IMU's readings to `pulses`. `finish` must follow.

        `elapsed` is the µs since the last tick began, and `spent` is how long that one took.
        """
        readings, state, due = self.readings, self.estimator.state, self.autopilot.scheduler.advance()
        readings.dt = self.clock.advance(elapsed, spent)
        self.calibration.correct(readings)
        self.monitors.sense(readings)
        if due & Job.FAILSAFES:  # whether the motors may turn
            self.monitors.conclude()
            self.failsafes.update()
            self.arming.update()
            self.clock.end_cycle()
        self.stand_ins.replace(readings)
        self.estimator.motors_off = not self.guidance.armed
        self.estimator.sense(readings)
        state.angular_velocity = self.vibration.filter(state.angular_velocity)
        self.controller.track_rates(self.guidance.setpoint, state)
        self.autopilot.allocate(self.controller.thrust, self.controller.torque)
        self.motors.drive(self.mixer.thrusts)

    @tick
    def finish(self) -> int:
        """The rest of the tick, with the same readings. It sets the rates and the thrust for the next `control`.

        Gives what it asks of the flight loop: the flags ARMED, LIT and SAVE of `housekeeping`.
        """
        readings, state, setpoint = self.readings, self.estimator.state, self.guidance.setpoint
        due = self.autopilot.scheduler.due

        # Who is in command, and what is wrong.
        self.radio.receive(readings)
        if due & Job.PILOT:
            self.monitors.check_commands()
            self.pilot.update(readings)
        elif due & Job.HEALTH:
            self.monitors.check_health()
        elif due & Job.MOTION:
            self.monitors.check_motion()
        elif self.parameters.changed and not (due & Job.FAILSAFES or readings.fresh & STICKS):
            self.configuration.apply()
        self.pilot.hold_throttle(readings)

        # Where the craft is, where it should be, and how to get it there.
        self.guidance.sense(readings, state)
        if due & Job.ATTITUDE:
            self.estimator.advance()
            self.autopilot.watch_motion()
            self.controller.track_attitude(setpoint, state, self.mixer)
        elif due & Job.GUIDANCE:
            self.guidance.update(state, self.controller.thrust, self.mixer.thrust_shortfall)
            self.controller.track_position(setpoint, state, self.mixer)
        if due & Job.FAILSAFES:
            self.autopilot.adapt()
            self.stand_ins.update()
            self.notices.update()
        self.autopilot.run_slices()

        readings.fresh = 0
        if due & Job.RECORD:
            self._record()
        return self.housekeeping.update()

    @tick
    def start(self) -> None:
        """Take the parameters, even those that are read only once. Call it if they change before the first step."""
        self.configuration.start(self.calibration)
        self._selector.renew_time()
        self.clock.escs_ready_in = self.clock.waking_time
        if self.link is not None:
            self.link.start()
        if self.parameters.damaged:
            self.events.add(CRITICAL, b"The stored parameters are damaged")

    @tick
    def disable(self, part: int) -> None:
        """That part has raised an exception, and will not be run again. `part` is its flag in `signals`."""
        self.status.failed |= part
        self.events.add(CRITICAL, b"A part failed: ", NAMES, loss_name(part))

    @tick
    def count_bus_error(self, of_imu: bool) -> None:
        self.status.bus_errors = (self.status.bus_errors + 1) & WRAP
        if of_imu:
            self.readings.gyroscope = self.readings.accelerometer = Vector3(nan, nan, nan)

    @tick
    def report(self, text: bytes) -> None:
        self.events.add(ERROR, text)

    @tick
    def halt(self) -> None:
        """For when the loop has ended, and the motors have been stopped."""
        if self.status.armed:
            self.report(b"The flight loop ended while armed")
        self.commander.disarm(True)

    def _record(self) -> None:
        if not self.status.failed & RECORDER:
            try:
                self.recorder.record(self.readings, self.clock.take_slowest_tick())
            except Exception:
                self.disable(RECORDER)


def make_stack(
    airframe: Airframe,
    *,
    fitted: int,
    rate: int = 1000,
    explorer: "Explorer | None" = None,
    has_link: bool = False,
    mounts: "Mounts | None" = None,
    own: "AutopilotMaker | None" = None,
) -> FlightStack:
    """fitted: the flags of `Readings.fresh` for the parts on board. Without CHANNELS, a ground station flies the craft.

    rate: 500, 1000 or 2000 Hz. own: an `OwnCode`, which makes the autopilot with the user's classes in it.
    """
    status, events = Status(fitted), Events()
    if own is None:
        autopilot = Autopilot(airframe, explorer=explorer, rate=rate)
    else:
        autopilot = own(airframe, explorer, rate, status, events)
    if mounts is not None:
        autopilot.place_sensors(mounts)
    return FlightStack(airframe, autopilot, status, events, has_link)

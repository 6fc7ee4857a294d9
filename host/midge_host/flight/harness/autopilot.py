"""A bare autopilot between two buffers: readings in; its pulses and telemetry out."""

from midge.autopilot.autopilot import Autopilot
from midge.estimation.health import GYROSCOPE_BIAS_ERROR
from midge.navigation.explorer import WAITING, Explorer
from midge.numerics.spatial import ZERO, Vector2, Vector3
from midge.signals import Readings, State
from midge.subset import tick
from midge_host.flight.harness.wire import Wire, cross_readings


class AutopilotHarness:
    autopilot: Autopilot
    _readings: Readings
    _wire: Wire

    def __init__(self, autopilot: Autopilot) -> None:
        self.autopilot, self._readings, self._wire = autopilot, Readings(), Wire()

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        self.take(self._wire.reading(inbox))
        self.autopilot.step(self._readings)
        self.report(self._wire.writing(outbox))

    def take(self, wire: Wire) -> None:
        cross_readings(wire, self._readings)

    def report(self, wire: Wire) -> None:
        report_autopilot(wire, self.autopilot)
        wire.reals(b"pulses", self.autopilot.pulses)
        wire.flag(b"armed", self.autopilot.armed)


def report_autopilot(wire: Wire, autopilot: Autopilot) -> None:
    state, setpoint, controller = autopilot.state, autopilot.setpoint, autopilot.controller
    wire.integer(b"mode", autopilot.mode)
    wire.flag(b"landed", autopilot.landed)
    wire.integer(b"waypoint", autopilot.mission.current)
    wire.integer(b"mixer_status", autopilot.mixer.status)
    report_estimate(wire, state, state.angular_velocity)
    wire.integer(b"known", state.known)
    wire.real(b"height", state.height)
    wire.vector(b"position_jumps", state.position_jumps)
    wire.real(b"heading_jumps", state.heading_jumps)
    wire.vector(b"setpoint.position", setpoint.position)
    wire.vector(b"setpoint.velocity", setpoint.velocity)
    wire.real(b"setpoint.heading", setpoint.heading)
    wire.quaternion(b"setpoint.attitude", controller.attitude)
    wire.vector(b"setpoint.rates", controller.rates)
    wire.real(b"setpoint.thrust", controller.thrust)
    wire.integer(b"setpoint.steering", setpoint.steering)
    wire.integer(b"setpoint.lift", setpoint.lift)
    report_explorer(wire, autopilot.explorer)
    position_filter = autopilot.estimator.filter
    wire.integer(b"health", position_filter.health)
    for i in range(GYROSCOPE_BIAS_ERROR):  # of the position, the velocity and the attitude
        wire.real(b"variances", position_filter.variance(i))
    wire.reals(b"innovations", position_filter.innovations)
    wire.reals(b"innovation_variances", position_filter.innovation_variances)


def report_estimate(wire: Wire, state: State, angular_velocity: Vector3) -> None:
    wire.vector(b"estimate.position", state.position)
    wire.quaternion(b"estimate.attitude", state.attitude)
    wire.vector(b"estimate.velocity", state.velocity)
    wire.vector(b"estimate.angular_velocity", angular_velocity)


def report_explorer(wire: Wire, explorer: "Explorer | None") -> None:
    pose, turn, task = ZERO, Vector2(0.0, 0.0), WAITING
    if explorer is not None:
        localiser, task = explorer.localiser, explorer.task
        pose, turn = Vector3(localiser.x, localiser.y, localiser.heading), localiser.to_map(Vector2(1.0, 0.0))
    wire.vector(b"map_pose", pose)
    wire.real(b"map_turn", turn.x)  # the estimate's x axis, in the map's axes
    wire.real(b"map_turn", turn.y)
    wire.integer(b"task", task)

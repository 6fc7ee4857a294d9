"""The autopilot between two buffers: readings in; its telemetry and pulses out. Subset code, for any runtime."""

from struct import pack_into

from midge.autopilot.autopilot import Autopilot
from midge.estimation.health import GYROSCOPE_BIAS_ERROR, MEASUREMENTS
from midge.navigation.explorer import WAITING
from midge.numerics.spatial import Vector2
from midge.signals import Readings
from midge.subset import tick
from midge_host.flight.readings_wire import unpack_readings

# In bytes. `records.TELEMETRY` names what comes before the pulses.
_VARIANCES = 172
_INNOVATIONS = 208
_INNOVATION_VARIANCES = 260
PULSES_OFFSET = 312


class AutopilotHarness:
    autopilot: Autopilot
    _readings: Readings

    def __init__(self, autopilot: Autopilot) -> None:
        self.autopilot = autopilot
        self._readings = Readings()

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        unpack_readings(inbox, self._readings)
        self.autopilot.step(self._readings)
        self.report(outbox)

    def report(self, outbox: bytearray) -> None:
        autopilot = self.autopilot
        state, setpoint, explorer = autopilot.state, autopilot.setpoint, autopilot.explorer
        q, controller = state.attitude, autopilot.controller
        pack_into("<4B", outbox, 0, autopilot.mode, autopilot.armed, autopilot.landed, state.known)
        pack_into("<i", outbox, 4, autopilot.mission.current)
        pack_into("<7f", outbox, 8, *state.position.components(), q.w, q.x, q.y, q.z)
        pack_into("<6f", outbox, 36, *state.velocity.components(), *state.angular_velocity.components())
        pack_into("<7f", outbox, 60, *setpoint.position.components(), *setpoint.velocity.components(), setpoint.heading)
        pack_into("<7f", outbox, 88, *controller.attitude.components(), *controller.rates.components())
        pack_into("<f2H", outbox, 116, controller.thrust, setpoint.steering, setpoint.lift)
        pack_into("<5f", outbox, 124, state.height, *state.position_jumps.components(), state.heading_jumps)
        if explorer is not None:
            localiser = explorer.localiser
            turn = localiser.to_map(Vector2(1.0, 0.0))
            pack_into("<5f", outbox, 144, localiser.x, localiser.y, localiser.heading, turn.x, turn.y)
        task = WAITING if explorer is None else explorer.task
        pack_into("<2Hi", outbox, 164, autopilot.mixer.status, task, autopilot.estimator.filter.health)
        self._report_filter(outbox)
        for index, pulse in enumerate(autopilot.pulses):
            pack_into("<f", outbox, PULSES_OFFSET + 4 * index, pulse)

    def _report_filter(self, outbox: bytearray) -> None:
        position_filter = self.autopilot.estimator.filter
        for i in range(GYROSCOPE_BIAS_ERROR):
            pack_into("<f", outbox, _VARIANCES + 4 * i, position_filter.variance(i))
        for i in range(MEASUREMENTS):
            pack_into("<f", outbox, _INNOVATIONS + 4 * i, position_filter.innovations[i])
            pack_into("<f", outbox, _INNOVATION_VARIANCES + 4 * i, position_filter.innovation_variances[i])

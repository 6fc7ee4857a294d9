"""A supervisor in a flight loop's place, with a transmitter and a ground station. Subset code, for `Flight`."""

from struct import pack_into

from midge.autopilot.autopilot import Autopilot
from midge.numerics.spatial import Vector3
from midge.safety.supervisor import Supervisor
from midge.signals import CHANNELS, STICKS, Readings
from midge.subset import Ints, Shorts, ints, shorts, tick
from midge_host.flight.autopilot_harness import PULSES_OFFSET, AutopilotHarness
from midge_host.flight.readings_wire import unpack_readings

FRAME_STEPS = 7  # about 150 frames a second
ARM, DISARM, FORCE_DISARM, SET_MODE, TAKE_OFF, GO_TO = 1, 2, 3, 4, 5, 6


class Rig:
    """The simulator's sticks go out as the first four channels. The other fields are faults and commands."""

    supervisor: Supervisor
    autopilot: Autopilot
    channels: Shorts
    follows_sticks: bool
    is_transmitting: bool
    is_linked: bool
    fitted: int
    overrun_every: int  # steps; 0 for never
    bus_error_every: int
    wiring: Ints  # the output that each motor is on
    board_turns: int  # quarter turns of the IMU about the vertical
    command: int  # for the next step
    argument: Vector3
    accepted: bool
    failsafes: int  # all that there have been
    stride: int  # the simulator's steps in each of the supervisor's

    _steps: int
    _fresh: int
    _readings: Readings
    _reporter: AutopilotHarness

    def __init__(self, supervisor: Supervisor, fitted: int, stride: int = 1) -> None:
        self.supervisor, self.autopilot, self.fitted, self.stride = supervisor, supervisor.autopilot, fitted, stride
        self.channels = shorts([1500, 1500, 1000, 1500] + [1000] * 12)
        self.follows_sticks = self.is_transmitting = self.is_linked = True
        self.overrun_every = self.bus_error_every = self.board_turns = self.command = self.failsafes = 0
        self._steps = self._fresh = 0
        self.wiring = ints(range(len(supervisor.pulses)))
        self.argument = Vector3(0.0, 0.0, 0.0)
        self.accepted = False
        self._readings = Readings()
        self._reporter = AutopilotHarness(supervisor.autopilot)

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        supervisor, readings = self.supervisor, self._readings
        self._steps += 1
        unpack_readings(inbox, readings)
        self._transmit(readings)
        self._fresh |= readings.fresh
        if self._steps % self.stride:
            return
        readings.fresh, self._fresh = self._fresh & self.fitted, 0
        readings.dt *= self.stride
        for _ in range(self.board_turns):
            readings.gyroscope, readings.accelerometer = _turned(readings.gyroscope), _turned(readings.accelerometer)
        if self.overrun_every and self._steps % self.overrun_every == 0:
            supervisor.overruns += 1
        if self.bus_error_every and self._steps % self.bus_error_every == 0:
            supervisor.bus_errors += 1
        if self.is_linked and self._steps % 1000 == 0:
            supervisor.heard_ground()
        if self.command:
            self.accepted, self.command = self._obey(), 0
        supervisor.step(readings)
        self.failsafes |= supervisor.failsafe
        self.report(outbox)

    def report(self, outbox: bytearray) -> None:
        self._reporter.report(outbox)
        outbox[1] = self.supervisor.armed
        for motor, output in enumerate(self.wiring):
            pack_into("<f", outbox, PULSES_OFFSET + 4 * motor, self.supervisor.pulses[output])

    def _transmit(self, readings: Readings) -> None:
        channels, sticks = self.channels, readings.sticks
        if readings.fresh & STICKS and self.follows_sticks:
            channels[0], channels[1] = round(1500 + 500 * sticks.roll), round(1500 + 500 * sticks.pitch)
            channels[2], channels[3] = round(1000 + 1000 * sticks.throttle), round(1500 + 500 * sticks.yaw)
        if not self.is_transmitting:
            readings.fresh &= ~STICKS
        elif self._steps % FRAME_STEPS == 0:
            readings.fresh |= CHANNELS
            for i, pulse in enumerate(channels):
                readings.channels[i] = pulse

    def _obey(self) -> bool:
        supervisor, command = self.supervisor, self.command
        if command == ARM:
            return supervisor.arm()
        if command <= FORCE_DISARM:
            return supervisor.disarm(command == FORCE_DISARM)
        if command == SET_MODE:
            return supervisor.set_mode(int(self.argument.x))
        return supervisor.take_off(self.argument.x) if command == TAKE_OFF else supervisor.go_to(self.argument)


def _turned(vector: Vector3) -> Vector3:
    return Vector3(vector.y, -vector.x, vector.z)

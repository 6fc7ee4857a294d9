"""A flight loop around a stack, with a transmitter, a ground station and faults. Subset code, for `Flight`."""

from midge.autopilot.autopilot import Autopilot
from midge.numerics.spatial import Vector3
from midge.signals import CHANNELS, STICKS, Readings
from midge.stack import FlightStack
from midge.subset import Ints, Shorts, ints, shorts, tick
from midge_host.flight.harness.autopilot import report_autopilot
from midge_host.flight.harness.wire import Wire, cross_readings

FRAME_STEPS = 7  # about 150 frames a second
ARM, DISARM, FORCE_DISARM, SET_MODE, TAKE_OFF, GO_TO = 1, 2, 3, 4, 5, 6


class Rig:
    """The simulator's sticks go out as the first four channels. The other fields are faults and commands."""

    stack: FlightStack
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
    stride: int  # the simulator's steps in each of the stack's

    _steps: int
    _fresh: int
    _wire: Wire

    def __init__(self, stack: FlightStack, fitted: int, stride: int = 1) -> None:
        self.stack, self.autopilot, self.fitted, self.stride = stack, stack.autopilot, fitted, stride
        self.channels = shorts([1500, 1500, 1000, 1500] + [1000] * 12)
        self.follows_sticks = self.is_transmitting = self.is_linked = True
        self.overrun_every = self.bus_error_every = self.board_turns = self.command = self.failsafes = 0
        self._steps = self._fresh = 0
        self.wiring = ints(range(len(stack.pulses)))
        self.argument = Vector3(0.0, 0.0, 0.0)
        self.accepted = False
        self._wire = Wire()

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        stack, readings = self.stack, self.stack.readings
        self._steps += 1
        self.take(self._wire.reading(inbox))
        self._transmit(readings)
        self._fresh |= readings.fresh
        if self._steps % self.stride:
            return
        readings.fresh, self._fresh = self._fresh & self.fitted, 0
        for _ in range(self.board_turns):
            readings.gyroscope, readings.accelerometer = _turned(readings.gyroscope), _turned(readings.accelerometer)
        if self.overrun_every and self._steps % self.overrun_every == 0:
            stack.status.overruns += 1
        if self.bus_error_every and self._steps % self.bus_error_every == 0:
            stack.status.bus_errors += 1
        if self.is_linked and self._steps % 1000 == 0:
            stack.commander.heard_ground()
        if self.command:
            self.accepted, self.command = self._obey(), 0
        stack.step(1000 * self.stride, 0)
        stack.housekeeping.has_flown = stack.parameters.unsaved = False  # as if they were saved at once
        self.failsafes |= stack.status.failsafe
        self.report(self._wire.writing(outbox))

    def take(self, wire: Wire) -> None:
        cross_readings(wire, self.stack.readings)

    def report(self, wire: Wire) -> None:
        report_autopilot(wire, self.autopilot)
        wire.flag(b"armed", self.stack.status.armed)
        wire.integer(b"event_count", self.stack.events.count)
        for output in self.wiring:
            wire.real(b"pulses", self.stack.pulses[output])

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
        commander, command = self.stack.commander, self.command
        if command == ARM:
            return commander.arm()
        if command <= FORCE_DISARM:
            return commander.disarm(command == FORCE_DISARM)
        if command == SET_MODE:
            return commander.set_mode(int(self.argument.x))
        return commander.take_off(self.argument.x) if command == TAKE_OFF else commander.go_to(self.argument)


def _turned(vector: Vector3) -> Vector3:
    return Vector3(vector.y, -vector.x, vector.z)

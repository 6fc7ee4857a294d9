"""A recorder whose flight stack is set by a script. It also runs on MicroPython, and compiles."""

from math import cos, sin

from midge.control.airframe import Airframe, Motor
from midge.control.rotors import ANTICLOCKWISE, CLOCKWISE
from midge.control.setpoint import BY_ALTITUDE, BY_POSITION
from midge.numerics.spatial import Quaternion, Vector3
from midge.recording.recorder import Recorder
from midge.signals import Readings, Sticks
from midge.stack import FlightStack, make_stack
from midge.subset import tick

START = 60_000  # ms


class Bench:
    recorder: Recorder
    stack: FlightStack
    readings: Readings

    def __init__(self, motors: int = 4) -> None:
        places = [Vector3(0.1 * cos(6.283 * i / motors), 0.1 * sin(6.283 * i / motors), 0.0) for i in range(motors)]
        spins = (CLOCKWISE, ANTICLOCKWISE)
        curves = (0.0, 4e-4, -0.4), (0.0, 4e-6, -4e-3)  # 0.4 kg at the longest pulse
        drives = [Motor(place, spins[i % 2], (1000.0, 2000.0), 0.03, *curves) for i, place in enumerate(places)]
        airframe = Airframe(0.7, Vector3(0.003, 0.003, 0.005), drives)
        self.stack = make_stack(airframe, fitted=0)
        self.recorder, self.readings = self.stack.recorder, Readings()
        self.stack.events.time = START

    @tick
    def record(self, tick_us: int) -> None:
        self.recorder.record(self.readings, tick_us)

    def pose(self, t: float) -> None:
        """Every quantity is another function of the seconds since `START`."""
        stack, readings = self.stack, self.readings
        autopilot = stack.autopilot
        state, setpoint, controller = autopilot.state, autopilot.setpoint, autopilot.controller
        state.known, setpoint.steering, setpoint.lift = 31, BY_POSITION, BY_ALTITUDE
        state.angular_velocity = Vector3(sin(9 * t), 0.2 * cos(7 * t), 5 * sin(t))
        controller.rates = Vector3(cos(5 * t), -2 * sin(3 * t), 0.3)
        readings.accelerometer = Vector3(3 * sin(t), -1.0, 9.81 + cos(t))
        state.attitude = Quaternion.from_euler(0.4 * sin(t), 0.3 * cos(t), t)
        controller.attitude = Quaternion.from_euler(0.1, -0.2, 0.5 * t)
        state.position, state.velocity = Vector3(3 * t, -t, 2 + sin(t)), Vector3(3.0, -1.0, cos(t))
        setpoint.position, setpoint.velocity = Vector3(3 * t + 0.2, -t - 0.1, 2.0), Vector3(0.5, 0.3, -0.2)
        state.height, controller.thrust = 1.5, 0.4 * 9.81 * len(stack.pulses) * 0.6
        readings.barometer, stack.status.battery = 412.0 + t, 12.6 - 0.01 * t
        readings.front, readings.down, readings.sticks = 2.5, 0.6, Sticks(0.1, -0.3, 0.5, 0.25)
        for i in range(len(stack.pulses)):
            stack.pulses[i] = 1300 + 50 * i + 100 * sin(t)

    def fly(self, calls: int, period: int = 20) -> None:
        """Arm, and go on from the present time."""
        self.stack.status.armed = True
        for _ in range(calls):
            self.stack.events.time += period
            self.pose((self.stack.events.time - START) / 1000)
            self.record(600)

    def land(self, folder: str) -> str:
        self.stack.status.armed = False
        return self.recorder.save(folder)

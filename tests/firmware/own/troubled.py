"""Subclasses and a mode that go wrong when a parameter tells them to. As a user writes them, with no annotations."""

from math import inf, nan

from midge.control.controller import Controller
from midge.declare import Logged, Parameter
from midge.estimation.estimator import Estimator
from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import ALTITUDE, POSITION


class Loops(Controller):
    def __init__(self, airframe, tuning, period):
        super().__init__(airframe, tuning, period)
        self.fault = Parameter("LOOPS_FAULT", 0, 0, 9)
        self.weight = Logged("weight", "N")
        self.airframe, self.table = airframe, [1.0, 2.0]

    def track_position(self, setpoint, state, mixer):
        if self.fault.value == 6:
            setpoint.acceleration = setpoint.position = Vector3(nan, nan, nan)
        super().track_position(setpoint, state, mixer)
        self.weight.value = self.airframe.mass * 9.81 * self.table[2 if self.fault.value == 1 else 0]

    def track_attitude(self, setpoint, state, mixer):
        super().track_attitude(setpoint, state, mixer)
        if self.fault.value == 2:
            self.rates = Vector3(0.0, inf, 0.0)
        elif self.fault.value == 3:
            self.thrust = nan

    def track_rates(self, setpoint, state):
        if self.fault.value == 7:
            state.angular_velocity = Vector3(nan, 0.0, 0.0)
        super().track_rates(setpoint, state)
        self.torque = self.torque * (1.0 / (1.0 if self.fault.value != 4 else 0.0))
        if self.fault.value == 5:
            self.torque = Vector3(0.0, 0.0, nan)


class Guesses(Estimator):
    def __init__(self):
        super().__init__()
        self.fault = Parameter("GUESSES_FAULT", 0, 0, 9)

    def sense(self, readings):
        assert self.fault.value != 1
        if self.fault.value == 6:
            readings.gyroscope = Vector3(nan, 0.0, 0.0)
        super().sense(readings)
        if self.fault.value == 2:
            self.state.angular_velocity = Vector3(nan, 0.0, 0.0)

    def advance(self):
        super().advance()
        if self.fault.value == 3:
            self.state.velocity = Vector3(0.0, 0.0, -inf)
        elif self.fault.value == 4:
            self.state.attitude = Quaternion(0.0, 0.0, 0.0, 0.0)
        elif self.fault.value == 7:
            self.state.known = 0

    def work(self):
        if self.fault.value == 5:
            raise ValueError("no")
        return self.fault.value == 8 or super().work()


class Eastward:
    """At 1 m/s for 4 s."""

    needs = ALTITUDE | POSITION

    def __init__(self):
        self.fault = Parameter("EAST_FAULT", 0, 0, 9)
        self.time = 0

    def enter(self, state, setpoint):
        self.time, self.goal = 0, setpoint.position + Vector3(4, 0, 0)
        assert self.fault.value != 1

    def update(self, state, sticks, setpoint, dt):
        self.time += dt
        setpoint.velocity = Vector3(1, 0, 0)
        setpoint.position = self.goal - setpoint.velocity * (4 - self.time)
        if self.fault.value == 2:
            setpoint.heading = nan
        elif self.fault.value == 4:
            setpoint.position = state.position = state.velocity = Vector3(nan, nan, nan)
        assert self.fault.value != 3
        return self.time < 4

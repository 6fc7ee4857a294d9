"""Classes that inherit nothing from midge's, and only have their members."""

from math import nan

from midge.control.controller import Controller
from midge.declare import Parameter
from midge.estimation.attitude import AttitudeEstimator
from midge.estimation.estimator import Estimator
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import State

SHIFT = Vector3(50.0, -20.0, 30.0)
ROLL = 0.03


class Wrapper:
    """It never sets `attitude` or `rates`, as a controller with one loop need not."""

    def __init__(self, airframe, tuning, period):
        self.inner = Controller(airframe, tuning, period)
        self.attitude, self.rates, self.torque = IDENTITY, ZERO, ZERO
        self.thrust = 0

    def track_position(self, setpoint, state, mixer):
        self.inner.track_position(setpoint, state, mixer)

    def track_attitude(self, setpoint, state, mixer):
        self.inner.track_attitude(setpoint, state, mixer)
        self.thrust = self.inner.thrust

    def track_rates(self, setpoint, state):
        self.inner.track_rates(setpoint, state)
        self.torque = self.inner.torque


class Shifted:
    """Its origin is far from the stock estimator's."""

    def __init__(self):
        self.fault = Parameter("SHIFTED_FAULT", 0, 0, 1)
        self.inner, self.state, self.motors_off = Estimator(), State(), False

    def sense(self, readings):
        self.inner.motors_off = self.motors_off
        self.inner.sense(readings)
        self.state.angular_velocity = self.inner.state.angular_velocity

    def advance(self):
        self.inner.advance()
        inner, state = self.inner.state, self.state
        state.known, state.attitude, state.position = inner.known, inner.attitude, inner.position + SHIFT
        state.velocity, state.acceleration, state.height = inner.velocity, inner.acceleration, inner.height
        if self.fault.value:
            state.height = nan

    def work(self):
        return self.inner.work()


class Rolled:
    """An attitude filter that gives a tuple, which is wrong by a little roll and by a half turn of heading."""

    def __init__(self):
        self.fault = Parameter("ROLLED_FAULT", 0, 0, 1)
        self.inner = AttitudeEstimator()
        self.attitude = (1.0, 0.0, 0.0, 0.0)

    def update(self, sample):
        self.inner.update(sample)
        wrong = Quaternion(0.0, 0.0, 0.0, 1.0) * self.inner.attitude * Quaternion.from_euler(ROLL, 0.0, 0.0)
        self.attitude = (nan if self.fault.value else wrong.w, wrong.x, wrong.y, wrong.z)

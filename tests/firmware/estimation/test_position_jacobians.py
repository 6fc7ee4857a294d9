"""The rows that the position filter builds, against autodiff of the physics that they linearise."""

import numpy as np
import pytest

from midge.estimation.barometer import Barometer
from midge.estimation.compass import Compass
from midge.estimation.error_state import ErrorState
from midge.estimation.flow import OpticalFlow
from midge.estimation.gps import Gps
from midge.estimation.heading_finder import HeadingFinder
from midge.estimation.health import STATES
from midge.estimation.range import Range
from midge.estimation.standstill import Standstill
from midge.numerics._kalman import Kalman
from midge.numerics.autodiff import atan2, jacobian
from midge.numerics.spatial import ZERO, Quaternion, Vector3
from midge.signals import GRAVITY, Flow, GpsFix

DOWNWARD, UP = Vector3(0.0, 0.0, -GRAVITY), Vector3(0.0, 0.0, 1.0)
RATE, FORCE = Vector3(0.3, -0.2, 0.5), Vector3(0.8, -0.5, 10.4)
DT = 1e-3  # s. The rows are of first order in a time, so what they leave out goes as its square


class Recorder(Kalman):
    """Keeps each row, and changes nothing."""

    def __init__(self):
        super().__init__([1.0] * STATES)
        self.rows = []

    def project(self):
        variance = super().project()
        self.rows.append(np.array(self.p_ht))  # the covariance is the identity
        return variance

    def propagate(self, i):
        self.project()

    def update_covariance(self, start, stop):
        pass


@pytest.fixture(params=range(3))
def errors(request):
    """A tilted, moving craft, at the end of one step."""
    random, errors = np.random.default_rng(request.param), ErrorState()
    errors.kalman, nominal = Recorder(), errors.nominal
    nominal.attitude = Quaternion.from_euler(*random.uniform(-0.4, 0.4, 2).tolist(), random.uniform(-3, 3))
    errors.position, errors.has_north = Vector3(3.0, -2.0, 1.5), True
    errors.change_velocity(Vector3(*random.normal(0, 2, 3).tolist()))
    nominal.integrate_step(RATE * DT, FORCE, True, DT)
    errors.begin_cycle()
    return errors


class Truth:
    """The epoch's state with an error, as the filter defines it."""

    def __init__(self, errors, error):
        position, velocity, turn, self.gyroscope_bias, accelerometer_bias = (
            Vector3(*error[i : i + 3]) for i in range(0, STATES, 3)
        )
        self.position, self.velocity = errors.position + position, errors.velocity + velocity
        self.attitude = Quaternion.from_rotation_vector(turn) * errors.attitude
        self.rate, self.force = RATE - self.gyroscope_bias, FORCE - accelerometer_bias

    def after(self, dt):
        acceleration = self.attitude.rotate(self.force) + DOWNWARD
        self.position = self.position + self.velocity * dt + acceleration * (0.5 * dt * dt)
        self.velocity = self.velocity + acceleration * dt
        self.attitude = self.attitude * Quaternion.from_rotation_vector(self.rate * dt)
        return self


def slopes(errors, measure, dt=0.0):
    return np.array(jacobian(lambda error: list(measure(Truth(errors, error).after(dt))), [0.0] * STATES))


def finish(errors, fuse):
    while fuse():
        errors.shrink()
    return np.array(errors.kalman.rows)


def test_prediction(errors):
    nominal = Truth(errors, [0.0] * STATES).after(DT).attitude

    def state(truth):
        turn = (truth.attitude * nominal.conjugate()).rotation_vector()
        return *truth.position.components(), *truth.velocity.components(), *turn.components()

    errors.predict_errors(0, 9)
    expected = slopes(errors, state, DT) - np.eye(9, STATES)
    assert np.array(errors.kalman.rows) / DT == pytest.approx(expected / DT, abs=0.01)


def test_gps(errors):
    gps = Gps(DT, HeadingFinder())
    gps.watch(errors)
    gps.altitude_offset.count = 1
    gps.receive_reading(GpsFix(1, 1, 0.0, errors.velocity), 0.0, False)
    gps.watch(errors)
    rows = finish(errors, lambda: gps.fuse(errors, True, True))
    expected = slopes(errors, lambda truth: truth.velocity.components() + truth.position.components(), -DT)
    assert rows == pytest.approx(expected, abs=0.01 * DT)


def test_barometer(errors):
    barometer = Barometer()
    barometer.offset.count = 1
    barometer.receive_reading(1.5, -DT, False)
    rows = finish(errors, lambda: barometer.fuse(errors, True, False))
    assert rows == pytest.approx(slopes(errors, lambda truth: [truth.position.z], -DT), abs=0.01 * DT)


def test_magnetic_heading(errors):
    compass, field = Compass(0.2), Vector3(18.0, -9.0, -40.0)
    compass.receive_reading(field, 0.0, False)

    def bearing(truth):  # anticlockwise from east
        world = truth.attitude.rotate(field)
        return [atan2(world.y, world.x)]

    rows = finish(errors, lambda: compass.fuse(errors, False, False))
    assert rows == pytest.approx(slopes(errors, bearing), abs=1e-9)


def test_range(errors):
    ranger, upright = Range(), errors.rows[2].z
    ranger.ground.count = 10
    ranger.receive_reading(1.5 / upright, 0.0, False)
    rows = finish(errors, lambda: ranger.fuse(errors, True))
    expected = slopes(errors, lambda truth: [truth.position.z / truth.attitude.rotate(UP).z])
    assert rows / upright == pytest.approx(expected, abs=1e-9)  # the filter compares heights


def test_flow(errors):
    flow = OpticalFlow()
    flow.receive_reading(Flow(0.0, 0.0, 1.5), 0.0, False)
    flow.turn(ZERO, 2 * DT)
    flow.receive_reading(Flow(0.5, 0.2, 1.5), 0.0, False)
    rows = finish(errors, lambda: flow.fuse(errors, 1.5, True, False))
    expected = slopes(errors, lambda truth: truth.attitude.conjugate().rotate(truth.velocity).components()[:2], -DT)
    expected[:, 6:9] -= np.cross(expected[:, 3:6], (0.0, 0.0, GRAVITY * DT))  # which the accelerometer's bias cancels
    assert rows[:, :9] == pytest.approx(expected[:, :9], abs=0.02 * DT)  # it leaves the biases to the prediction


def test_standstill(errors):
    standstill = Standstill()
    standstill.source.add(ZERO, 0.0)
    rows = finish(errors, lambda: standstill.fuse(errors))
    expected = slopes(errors, lambda truth: truth.gyroscope_bias.components() + truth.velocity.components())
    assert rows == pytest.approx(expected)

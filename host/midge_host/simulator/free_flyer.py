"""A weightless craft with imperfect thrusters on all six axes and noisy sensors, and the loop that flies it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from midge.control.pose_hold import PoseHold
from midge.estimation.free_flyer import Craft, FreeFlyerFilter, Motion, Observation
from midge.numerics.spatial import ZERO, Quaternion, Vector3, Wrench
from midge_host.simulator.rigid_body import RigidBody

Rows3 = tuple[tuple[float, float, float], ...]


@dataclass(frozen=True)
class FlyerSetup:
    """Noises are standard deviations of one reading, on each axis."""

    mass: float = 9.0  # kg
    inertia: Rows3 = ((0.15, 0.01, -0.02), (0.01, 0.12, 0.015), (-0.02, 0.015, 0.18))  # kg m²
    max_force: float = 2.0  # N along each body axis
    max_torque: float = 0.2  # N m about each
    thrust_error: float = 0.05  # each axis's thrusters are off by a fixed share, with this deviation
    draught: tuple[float, float, float] = (0.1, -0.05, 0.05)  # N, world axes
    leak: tuple[float, float, float] = (0.004, 0.0, -0.006)  # N m, body axes
    period: float = 0.02  # s
    position_noise: float = 0.05  # m
    rotation_noise: float = 0.02  # rad
    gyroscope_noise: float = 0.01  # rad/s
    accelerometer_noise: float = 0.05  # m/s²


class FreeFlyer:
    """The true craft. It starts at rest at the origin, unless `body` is set otherwise."""

    def __init__(self, setup: FlyerSetup, seed: int) -> None:
        self.body = RigidBody(setup.mass, setup.inertia, gravity=0.0)
        self._setup = setup
        self._random = np.random.default_rng(seed)
        self._strengths = self._random.normal(1.0, setup.thrust_error, 6)
        self._limits = np.repeat([setup.max_force, setup.max_torque], 3)
        self._disturbance = Wrench(ZERO, ZERO)

    def truth(self) -> Motion:
        body = self.body
        return Motion(body.position, body.attitude, body.velocity, body.angular_velocity, self._disturbance)

    def step(self, command: Wrench) -> Observation:
        """Hold the command for one period, and read the sensors."""
        setup, body = self._setup, self.body
        thrusts = (np.clip(command.components(), -self._limits, self._limits) * self._strengths).tolist()
        outside = Wrench(body.to_body(Vector3(*setup.draught)), Vector3(*setup.leak))
        wrench = Wrench(Vector3(*thrusts[:3]), Vector3(*thrusts[3:])) + outside
        self._disturbance = wrench - command
        body.step(wrench.force, wrench.torque, setup.period)

        seen = Observation()
        seen.dt = setup.period
        seen.position = body.position + self._noise(setup.position_noise)
        seen.attitude = body.attitude * Quaternion.from_rotation_vector(self._noise(setup.rotation_noise))
        seen.angular_velocity = body.angular_velocity + self._noise(setup.gyroscope_noise)
        seen.acceleration = body.specific_force + self._noise(setup.accelerometer_noise)
        return seen

    def _noise(self, deviation: float) -> Vector3:
        return Vector3(*self._random.normal(0.0, deviation, 3).tolist())


@dataclass(frozen=True)
class Frame:
    """One step of a flight, as a viewer draws it."""

    time: float  # s
    command: Wrench  # over the step that ends now
    measured: Observation
    predicted: Motion
    estimated: Motion
    true: Motion
    gain: NDArray[np.float64]  # 18 × 12


class FlyerFlight:
    """The firmware, flying the craft from its sensors. Give it targets through `controller.hold`.

    `call` runs a tick: on CPython, unless it is a `Runtime`'s.
    """

    def __init__(self, setup: FlyerSetup, seed: int, call: Callable[..., object] = operator.call) -> None:
        self.flyer = FreeFlyer(setup, seed)
        self.filter, self.controller = firmware_for(setup)
        self._call = call
        self._time = 0.0

    def step(self) -> Frame:
        command = self.controller.wrench
        seen = self.flyer.step(command)
        self._call(self.filter.step, seen, command)
        self._call(self.controller.step, self.filter.state)
        self._time += seen.dt
        gain = np.array(self.filter.gain.to_rows())
        return Frame(self._time, command, seen, self.filter.predicted, self.filter.state, self.flyer.truth(), gain)


def firmware_for(setup: FlyerSetup) -> tuple[FreeFlyerFilter, PoseHold]:
    """It is told what a builder would know: not the thrusters' errors, nor what else pushes the craft."""
    craft = Craft(setup.mass, setup.inertia)
    noises = {name: value for name, value in vars(setup).items() if name.endswith("_noise")}
    return FreeFlyerFilter(craft, **noises), PoseHold(craft, setup.max_force, setup.max_torque)

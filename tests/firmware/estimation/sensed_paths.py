"""Flights along closed-form paths, with the readings that they give: quick, open-loop input for the estimator."""

from copy import deepcopy
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from midge.estimation.estimator import Estimator
from midge.signals import BAROMETER, DOWN, FLOW, GPS, GRAVITY, MAGNETOMETER, Readings

RATE = 200  # Hz
OUTDOORS, INDOORS = GPS | MAGNETOMETER | BAROMETER, FLOW | DOWN | BAROMETER
STANDING_TIME = 4.0  # s
LEGS = 0.05  # m
LAP = 60.0  # s, after which the motion repeats
_EVERY = {MAGNETOMETER: 4, BAROMETER: 8, GPS: 40, FLOW: 4, DOWN: 7}  # steps
_EARTH = 6_371_000.0  # m
READINGS = ("dt", "gyroscope", "accelerometer", "fresh", "magnetometer", "barometer", "gps", "flow", "down")
_ACCELEROMETER_BIAS = np.array([0.1, -0.15, 0.2])


class Path:
    """It stands, climbs to `height`, and weaves over `size` metres while it yaws to and fro."""

    def __init__(self, size=8.0, height=1.5, heading=2.0, yawing=1.0):
        self.size, self.height, self.heading, self.yawing = size, height, heading, yawing

    def position(self, t):
        phase = 2 * np.pi * t / LAP
        weave = np.c_[self.size * np.sin(5 * phase), 0.6 * self.size * np.sin(7 * phase), 0.3 * np.sin(4 * phase)]
        return weave * _ramp(t - STANDING_TIME - 2, 8.0)[:, None] + np.outer(
            LEGS + self.height * _ramp(t - STANDING_TIME, 3.0), (0, 0, 1)
        )

    def velocity(self, t):
        return (self.position(t + 1e-3) - self.position(t - 1e-3)) / 2e-3

    def force(self, t):
        return (self.velocity(t + 1e-3) - self.velocity(t - 1e-3)) / 2e-3 + (0, 0, GRAVITY)

    def attitude(self, t):
        """Its vertical lies along the thrust."""
        force = self.force(t)
        tilt = np.c_[-force[:, 1], force[:, 0], 0 * t, np.linalg.norm(force, axis=1) + force[:, 2]]
        yaw = self.heading + self.yawing * np.sin(2 * np.pi * 12 * t / LAP) * _ramp(t - STANDING_TIME - 2, 4.0)
        return Rotation.from_quat(tilt) * Rotation.from_rotvec(np.outer(yaw, (0, 0, 1)))


def _ramp(t, duration):
    x = np.clip(t / duration, 0, 1)
    return x**3 * (10 - 15 * x + 6 * x * x)


def sense(*arguments, **options):
    """The truth, and the readings by their names in `Readings`, each as an array that the caller may change."""
    return deepcopy(_sense(*arguments, **options))


@lru_cache(maxsize=2)
def _sense(path, seconds, fitted, *, start=0.0, seed=0, place=(47.4, 8.5), declination=0.0, delay=0.15, ground=None):
    """`ground` gives the ground's level from the time."""
    random, t = np.random.default_rng(seed), start + np.arange(1, round(seconds * RATE) + 1) / RATE
    middle, before = t - 0.5 / RATE, t - 2 / RATE

    def noise(deviation, columns=3):
        return random.normal(0, deviation, (len(t), columns)).squeeze()

    def rate(end, span):
        return (path.attitude(end - span).inv() * path.attitude(end)).as_rotvec() / span

    def distance(when, attitude):
        return (path.position(when)[:, 2] - (ground(when) if ground else 0)) / attitude.as_matrix()[:, 2, 2]

    attitude, earlier = path.attitude(t), path.attitude(before)
    reach, turning = distance(t, attitude), rate(t, 4 / RATE)
    sweep = earlier.inv().apply(path.velocity(before))[:, :2] / distance(before, earlier)[:, None]
    flow = np.where(reach[:, None] < 0.08, np.nan, sweep + turning[:, [1, 0]] * (-1, 1) + noise(0.05, 2))
    late = path.position(t - delay) + noise(0.05)
    latitude = place[0] + np.degrees(late[:, 1] / _EARTH)
    longitude = (place[1] + np.degrees(late[:, 0] / _EARTH) / np.cos(np.radians(place[0])) + 180) % 360 - 180
    fixes = np.c_[np.round(np.c_[latitude, longitude] * 1e7), 400 + late[:, 2], path.velocity(t - delay) + noise(0.1)]
    field = 20 * np.sin(declination), 20 * np.cos(declination), -43.0
    readings = {
        "dt": np.full(len(t), 1 / RATE),
        "gyroscope": rate(t, 1 / RATE) + np.radians((0.8, -1.2, 1.0)) + noise(0.0025),
        "accelerometer": path.attitude(middle).inv().apply(path.force(middle)) + _ACCELEROMETER_BIAS + noise(0.06),
        "fresh": sum(flag * (np.arange(len(t)) % every == 0) for flag, every in _EVERY.items()) & fitted,
        "magnetometer": attitude.inv().apply(field) + noise(0.5),
        "barometer": 380 + path.position(t)[:, 2] + noise(0.2, 1),
        "gps": np.c_[fixes, np.full(len(t), 0.5)],
        "flow": np.c_[flow, reach + noise(0.01, 1) * (1 + reach)],
        "down": np.maximum(reach, 0.14**2 / reach) + noise(0.01, 1) * (1 + reach),
    }
    return SimpleNamespace(
        t=t, position=path.position(t) - (0, 0, LEGS), velocity=path.velocity(t), attitude=attitude, **readings
    )


def estimate(runtime, flight, estimator=None, also=()):
    """Every field of the state at each step, with `health`, and the filter's fields named in `also`."""
    estimator = estimator or Estimator(declination=0.0)
    inputs = {f"readings.{name}": getattr(flight, name) for name in READINGS}
    inputs["self.motors_off"] = flight.t < STANDING_TIME - 0.5
    if hasattr(flight, "force_is_modelled"):
        inputs["self.filter.force_is_modelled"] = flight.force_is_modelled
    outputs = [f"self.state.{name}" for name in vars(estimator.state)] + [
        f"self.filter.{name}" for name in ("health", *also)
    ]
    traces = runtime.run(estimator.update, Readings(), inputs=inputs, outputs=outputs)
    return SimpleNamespace(**{path.split(".")[-1]: rows for path, rows in traces.items()})


def attitude_errors(flight, found, turned=0.0):
    """Degrees of tilt and of heading. `turned` is the heading of the estimate's x axis, in rad."""
    error = flight.attitude * Rotation.from_quat(found.attitude, scalar_first=True).inv()
    vector = np.degrees((error * Rotation.from_euler("z", -turned)).as_rotvec())
    return np.hypot(vector[:, 0], vector[:, 1]), vector[:, 2]

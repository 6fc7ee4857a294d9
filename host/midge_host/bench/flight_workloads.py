"""A workload for every tick of the flight stack, from seeded simulations."""

import math
from dataclasses import replace

import numpy as np

from midge.control.mixer import Mixer
from midge.control.rotor_lag import RotorLag
from midge.control.rotors import quad_x
from midge.estimation.attitude import AttitudeEstimator
from midge.navigation.readings import RangeReadings
from midge.navigation.wall_follower import WallFollower
from midge.numerics.spatial import Quaternion, Vector3
from midge.subset import floats
from midge_host.bench.autopilot_workloads import autopilot_workload, estimator_workload
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.formats.recordings import Samples
from midge_host.replay.estimator import OURS, inputs_for, load_filter
from midge_host.runtimes.job import Rows, numbers_in
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload, leaves
from midge_host.simulator.velocity_vehicle import fly_room, pilot_of
from midge_tools.compiler.flight_stack import flight_stack_files
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Sources

_IMU_PERIOD = 0.0035  # s; corrections run by the clock, so at a higher rate the mean tick is cheaper
_IMU_SECONDS, _REST_SECONDS = 14.0, 3.0
_TIMED_SAMPLES = slice(2000, 2130)  # in motion
_CORRECTION_EVERY = 12  # samples
_CORRECTIONS = {"tilt": ["accelerometer"], "heading": ["magnetometer"], "bias": ["gyroscope", "accelerometer"]}
_GRAVITY, _FIELD = Vector3(0.0, 0.0, 9.81), Vector3(0.0, 19.0, -45.0)  # m/s² and µT: east, north, up
_ORIGIN = Vector3(0.0, 0.0, 0.0)


def flight_workloads(estimator: str = OURS, with_autopilot: bool = True) -> tuple[HostModules, list[Workload]]:
    """The attitude estimator, the mixer, the rotor lag, the navigator and the autopilot."""
    modules, attitude = load_filter(estimator, *flight_stack_files(with_autopilot))
    attitude = replace(attitude, inputs=inputs_for(attitude, _imu_samples()), timed=_TIMED_SAMPLES)
    workloads = [attitude, _mixer(), _rotor_lag("rotor_lag", "step"), _navigator()]
    return modules, [*workloads, autopilot_workload()] if with_autopilot else workloads


def other_workloads() -> list[Workload]:
    """The ticks that the five above do not enter."""
    samples = _imu_samples()
    return [
        Workload(
            "attitude_propagate",
            lambda: Subject(AttitudeEstimator().propagate, (_ORIGIN, 0.0)),
            {"gyroscope": samples.gyroscope, "dt": samples.dt},
            ["self.attitude"],
            timed=slice(2000, 2040),
        ),
        *_corrections(samples),
        estimator_workload(),
        Workload(
            "mixer_combine",
            lambda: Subject(_quad().combine, (floats(4),)),
            {"thrusts": _rotor_thrusts()},
            ["self.total_thrust", "self.total_torque"],
        ),
        _rotor_lag("rotor_lag_advance", "advance", dt=np.random.default_rng(5).uniform(0.0005, 0.02, 60)),
        _rotor_lag("rotor_lag_rate", "rate"),
    ]


def _imu_samples() -> Samples:
    """A noisy 9-axis unit with a gyroscope bias: at rest, then turned and shaken on every axis."""
    random = np.random.default_rng(1)
    count = round(_IMU_SECONDS / _IMU_PERIOD)
    moving = np.maximum(np.arange(count) * _IMU_PERIOD - _REST_SECONDS, 0.0)[:, None]
    rates = np.sin(moving * [2.1, 1.3, 0.7]) * [1.2, 0.9, 1.5]
    accelerations = np.sin(moving * [3.3, 2.3, 4.1]) * 1.5
    attitude, readings = Quaternion(1.0, 0.0, 0.0, 0.0), []
    for rate, acceleration in zip(rates.tolist(), accelerations.tolist(), strict=True):
        attitude = attitude * Quaternion.from_rotation_vector(Vector3(*rate) * _IMU_PERIOD)
        to_body = attitude.conjugate()
        readings.append([numbers_in(to_body.rotate(vector)) for vector in (_GRAVITY + Vector3(*acceleration), _FIELD)])
    force, field = np.array(readings).transpose(1, 0, 2)
    return Samples(
        dt=np.r_[0.0, np.full(count - 1, _IMU_PERIOD)],
        gyroscope=rates + np.array([0.005, -0.008, 0.003]) + random.normal(0.0, 0.002, rates.shape),
        accelerometer=force + random.normal(0.0, 0.04, force.shape),
        magnetometer=field + random.normal(0.0, 0.5, field.shape),
        has_magnetometer=np.ones(count, bool),
    )


def _corrections(samples: Samples) -> list[Workload]:
    """Each correction alone, as it is met in a loop that runs them all: the estimator's state is one of its inputs."""
    estimator, period = AttitudeEstimator(), _CORRECTION_EVERY * _IMU_PERIOD
    definitions = Names(Sources(flight_stack_files())).definitions()
    values = {definition.name for definition in definitions if definition.kind == "value"}
    calls: dict[str, list[dict[str, object]]] = {name: [] for name in _CORRECTIONS}
    for index in range(_TIMED_SAMPLES.start + 6 * _CORRECTION_EVERY):
        estimator.propagate(Vector3(*samples.gyroscope[index].tolist()), _IMU_PERIOD)
        for name, sensors in _CORRECTIONS.items() if index % _CORRECTION_EVERY == 0 else ():
            readings = {sensor: Vector3(*getattr(samples, sensor)[index].tolist()) for sensor in sensors}
            if index >= _TIMED_SAMPLES.start:
                calls[name].append({**readings, "dt": period, **dict(leaves(estimator, "self", values))})
            getattr(estimator, f"correct_{name}")(**readings, dt=period)

    def workload(name: str) -> Workload:
        arguments = (*[_ORIGIN] * len(_CORRECTIONS[name]), 0.0)
        return Workload(
            f"attitude_correct_{name}",
            lambda: Subject(getattr(AttitudeEstimator(), f"correct_{name}"), arguments),
            _columns(calls[name]),
            ["self.attitude"],
        )

    return [workload(name) for name in _CORRECTIONS]


def _quad() -> Mixer:
    return Mixer(quad_x(arm=0.15, torque_per_thrust=0.016, min_thrust=0.0, max_thrust=5.0))


def _mixer() -> Workload:
    """Hard flying: about half of the commands saturate a rotor."""
    random, count = np.random.default_rng(2), 100
    return Workload(
        "mixer",
        lambda: Subject(_quad().allocate, (0.0, _ORIGIN)),
        {"thrust": random.uniform(3.0, 17.0, count), "torque": random.normal(0.0, [0.4, 0.4, 0.04], (count, 3))},
        ["self.thrusts", "self.thrust_shortfall", "self.torque_shortfall"],
        tolerance=1e-4,
    )


def _rotor_thrusts() -> Rows:
    return np.random.default_rng(3).uniform(0.0, 5.0, (60, 4))


def _rotor_lag(name: str, method: str, **more_inputs: Rows) -> Workload:
    return Workload(
        name,
        lambda: Subject(getattr(RotorLag(4, 0.02, 0.001), method), (floats(4), *[0.0] * len(more_inputs))),
        {"targets": _rotor_thrusts(), **more_inputs},
        ["self.values", "self.rates"],
        tolerance=1e-4,
    )


def _navigator() -> Workload:
    """The readings of a flight around the demo's room, with sensor noise."""
    flight = fly_room(read_room(DEMO_ROOM), pilot_of(WallFollower()), 120.0, math.radians(10.0), noise_seed=4)
    return Workload(
        "navigator",
        lambda: Subject(WallFollower().step, (RangeReadings(),)),
        _columns([dict(leaves(readings, "readings", ["Vector3"])) for readings in flight.readings]),
        ["self.state", "self.velocity", "self.yaw_rate"],
        tolerance=1e-3,
        timed=slice(0, 500),
    )


def _columns(rows: list[dict[str, object]]) -> dict[str, Rows]:
    return {path: np.array([numbers_in(row[path]) for row in rows]) for path in rows[0]}

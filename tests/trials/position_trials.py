"""Trials of the position filter in simulation. `flight_scores` has those on the recorded flights.

PYTHONPATH=tests python -m trials.position_trials consistency|indoors|gps_fault [SEEDS]
PYTHONPATH=tests python -m trials.position_trials endurance [HOURS]
PYTHONPATH=tests python -m trials.position_trials times [STEPS]
"""

import math
import sys
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.spatial.transform import Rotation

from compiled import open_runtime
from firmware.estimation import estimator_rig, sensed_paths
from midge import signals
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.estimation import estimator as estimator_module
from midge.estimation.estimator import Estimator
from midge.estimation.health import STATES
from midge.signals import Readings, Sticks
from midge_host import Runtime
from midge_host.flight.flight import Flight
from midge_host.runtimes.job import make_job
from midge_host.simulator.conditions import Fault, Place
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from trials.flight_trials import FLOW_ONLY, GPS_ONLY, RATE, hovering, since

PARTS = ("position", "velocity", "attitude", "gyroscope bias", "accelerometer bias")
INDOORS = FLOW_ONLY | signals.DOWN


def rotation(attitude):
    return Rotation.from_quat(attitude, scalar_first=True)


def metres_from_place(latitude, longitude):
    """From degrees, on the WGS 84 ellipsoid."""
    place = Place()
    squeeze = 1 - 6.69438e-3 * math.sin(math.radians(place.latitude)) ** 2
    across = 6378137.0 / math.sqrt(squeeze)
    east = math.radians(longitude - place.longitude) * across * math.cos(math.radians(place.latitude))
    return east, math.radians(latitude - place.latitude) * across * (1 - 6.69438e-3) / squeeze


def errors_now(flight, start):
    """Truth less estimate, for each of the 15 states. Without north, the truth is in the axes of the `start`."""
    now, position_filter, sensors = flight.now, flight.autopilot.estimator.filter, flight.world.sensors
    truth, estimate, nominal = now.truth, now.estimate, position_filter.errors.nominal
    has_north = now.known & signals.NORTH
    axes = Rotation.identity() if has_north else rotation(start.truth.attitude).inv()
    position = axes.apply(truth.position - start.truth.position) - estimate.position
    if has_north:
        position[:2] = truth.position[:2] - metres_from_place(
            position_filter.latitude * 1e-7, position_filter.longitude * 1e-7
        )
    return np.r_[
        position,
        axes.apply(truth.velocity.copy()) - estimate.velocity,
        (axes * rotation(truth.attitude) * rotation(estimate.attitude).inv()).as_rotvec(),
        (sensors.gyroscope.bias - nominal.gyroscope_bias).components(),
        (sensors.accelerometer.bias - nominal.accelerometer_bias).components(),
    ]


def take_the_sticks(flight):
    flight.set_sticks(Sticks(0.0, 0.0, 0.0, 0.5))
    flight.advance(0.1)
    assert flight.commander.set_mode(modes.POSITION_HOLD)


def errors_and_variances(seed, legs=16, fitted=GPS_ONLY):
    """Flown by the sticks, a new way every 3 s: a row of 15 after each leg."""
    is_outdoors = bool(fitted & signals.GPS)
    with hovering(4.0 if is_outdoors else 1.0, seed, stack_rate=RATE, fitted=fitted, gusts=3.0 * is_outdoors) as flight:
        start, errors, variances = flight.record[0], [], []
        take_the_sticks(flight)
        reach = np.array([0.6, 0.6, 0.3] if is_outdoors else [0.2, 0.2, 0.3])
        for sticks in np.random.default_rng(seed).uniform(-reach, reach, (legs, 3)):
            flight.set_sticks(Sticks(*sticks, 0.5))
            flight.advance(3.0)
            errors.append(errors_now(flight, start))
            variances.append([flight.autopilot.estimator.filter.variance(i) for i in range(STATES)])
    return np.array(errors), np.array(variances)


def consistency(seeds, **options):
    """For each state, the RMS error, the mean of its square over its variance, and the share within 3 sigma."""
    errors, variances = np.concatenate([errors_and_variances(seed, **options) for seed in seeds], axis=1)
    ratios = errors**2 / variances
    return np.sqrt(np.mean(errors**2, axis=0)), ratios.mean(axis=0), np.mean(ratios < 9, axis=0)


def indoor_drift(seed, seconds=300):
    """Creeping about at 1 m while yawing to and fro at 2.5 rad/s: m flown, m and degrees adrift, and m of altitude."""
    with hovering(1.0, seed, stack_rate=RATE, fitted=INDOORS) as flight:
        start = flight.record[0]
        take_the_sticks(flight)
        yaw = 2.5 / flight.autopilot.tuning.max_yaw_rate
        for second in range(0, seconds, 2):
            flight.set_sticks(Sticks(0.0, 0.17, yaw if second % 4 else -yaw, 0.5))
            flight.advance(2.0)
        errors, record = errors_now(flight, start), since(flight, 10.0)
        assert np.all(record.known & signals.POSITION)
        flown = np.linalg.norm(np.diff(record.truth.position, axis=0), axis=1).sum()
        return flown, math.hypot(*errors[:2]), abs(math.degrees(errors[8])), abs(errors[2])


def gps_fault(seed):
    """The fixes are 50 m off for 10 s: the estimate's worst error in m, from then until 15 s after."""
    fault = Fault("gps", "offset", 20.0, 30.0, (50 * math.cos(seed), 50 * math.sin(seed)))
    with hovering(5.0, seed, stack_rate=RATE, fitted=GPS_ONLY, gusts=3.0, faults=[fault]) as flight:
        flight.advance(45.0 - flight.time)
        record = since(flight, 19.0)
        errors = (record.estimate.position - record.truth.position)[:, :2]
        return np.linalg.norm(errors - errors[0], axis=1).max()


@cache
def recorded_take_off():
    """Every step of 3 s on the ground and 4 s in the air, with every sensor."""
    vehicle = Vehicle.load("default")
    with Flight(make_world(vehicle, seed=1), Autopilot(vehicle.airframe()), record_rate=1000) as flight:
        flight.advance(3.0)
        assert flight.autopilot.take_off(2.0) and flight.autopilot.arm()
        flight.advance(4.0)
        return flight.record[1:]


def scheduled_calls(record, slices=2):
    """Inputs for `estimator_rig.call`, in the autopilot's order."""
    rig = estimator_rig
    phases = [[rig.SENSE, rig.ADVANCE], [rig.SENSE] + [rig.WORK] * slices, [rig.SENSE], [rig.SENSE]]
    steps, which = np.array([(step, call) for step in range(len(record)) for call in phases[step % 4]]).T
    readings = record.rows["readings"][steps]
    inputs = {f"readings.{name}": readings[name] for name in sensed_paths.READINGS}
    inputs["readings.gps"] = structured_to_unstructured(readings["gps"], dtype=float)
    return inputs | {"which": which, "motors_off": ~record.armed[steps]}


def on_schedule(record, slices):
    """The velocity and the count of cycles at each step."""
    inputs, paths = scheduled_calls(record, slices), ["estimator.state.velocity", "estimator.filter.cycles"]
    with Runtime("native", estimator_rig) as runtime:
        traces = runtime.run(estimator_rig.call, Estimator(), Readings(), 0, False, inputs=inputs, outputs=paths)
    return {path.split(".")[-1]: rows[inputs["which"] == estimator_rig.SENSE] for path, rows in traces.items()}


def slice_times(steps):
    """µs of each `sense`, `advance` and `work` on the emulated core, in that many steps of starting and of flying."""
    inputs, estimator, times = scheduled_calls(recorded_take_off()), Estimator(), []
    calls, timed = len(inputs["which"]), steps * 7 // 4
    borders = 0, 600, 600 + timed, calls - timed, calls
    with open_runtime("pico-core", estimator_rig) as pico, Runtime("native", estimator_rig) as native:
        for runtime, (start, end) in zip([native, pico] * 2, pairwise(borders), strict=True):
            part = {path: rows[start:end] for path, rows in inputs.items()}
            job = make_job(estimator_rig.call, (estimator, Readings(), 0, False), {}, part, [])
            measures = runtime._backend.run(job).measures
            if runtime is pico:
                times.append((part["which"], measures["microseconds"]))
    which, microseconds = np.concatenate(times, axis=1)
    return [microseconds[which == call] for call in (estimator_rig.SENSE, estimator_rig.ADVANCE, estimator_rig.WORK)]


def endurance(hours, fitted):
    """Lap after lap: the least eigenvalue of the correlations, the worst error of speed in m/s, and the restarts."""
    path, lap, estimator = sensed_paths.Path(size=1.2, height=1.0), sensed_paths.LAP, Estimator()
    laps = [sensed_paths.sense(path, lap, fitted, start=lap * min(seed, 1), seed=seed) for seed in range(3)]
    least, worst = math.inf, 0.0
    with Runtime("native", estimator_module) as runtime:
        for number in range(round(hours * 3600 / lap)):
            flight = laps[number and 1 + number % 2]
            speeds = np.linalg.norm(
                [sensed_paths.estimate(runtime, flight, estimator).velocity, flight.velocity], axis=2
            )
            kalman = estimator.filter.errors.kalman
            covariance = np.array([[kalman.covariance(i, j) for j in range(STATES)] for i in range(STATES)])
            assert np.array_equal(covariance, covariance.T)
            deviations = np.sqrt(np.diag(covariance))
            least = min(least, np.linalg.eigvalsh(covariance / np.outer(deviations, deviations))[0])
            worst = max(worst, np.ptp(speeds, axis=0)[flight.t > 3.0].max())
    return least, worst, estimator.filter.restarts


def main(trial, number=None):
    np.set_printoptions(precision=3, suppress=True, linewidth=120)
    seeds, outfits = range(int(number or 50)), (("GPS", GPS_ONLY), ("flow", INDOORS))
    if trial == "consistency":
        for name, fitted in outfits:
            print(f"{name}: RMS error; mean squared error over variance; share within 3 sigma")
            for part, *rows in zip(PARTS, *(x.reshape(5, 3) for x in consistency(seeds, fitted=fitted)), strict=True):
                print(f"  {part:20}", *rows)
    elif trial == "indoors":
        figures = np.array([indoor_drift(seed) for seed in seeds])
        print("m flown, m adrift, degrees adrift, m of altitude")
        print("RMS", np.sqrt(np.mean(figures**2, axis=0)), "worst", figures.max(axis=0))
    elif trial == "gps_fault":
        print("worst error, m:", max(gps_fault(seed) for seed in seeds))
    elif trial == "endurance":
        for name, fitted in outfits:
            print(name, "least eigenvalue, worst error of speed, restarts:", *endurance(int(number or 4), fitted))
    elif trial == "times":
        for name, times in zip(("sense", "advance", "work"), slice_times(int(number or 1000)), strict=True):
            print(f"{name:8} mean {times.mean():.0f} µs, worst {times.max():.0f} µs")
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:] or [""])

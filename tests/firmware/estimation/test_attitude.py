"""The attitude estimator on simulated motion. Errors are in degrees."""

import math
import random
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from midge.estimation.attitude import (
    ACCELERATION_REJECTED,
    AT_REST,
    BAD_SAMPLE,
    MAGNETIC_DISTURBANCE,
    AttitudeEstimator,
    ParameterError,
)
from midge.estimation.imu import ImuSample
from midge.numerics.spatial import Vector3

GRAVITY = np.array([0.0, 0.0, 9.81])
FIELD = np.array([0.0, 20.0, -43.0])
BIAS = np.radians([0.8, -1.2, 0.6])


def euler(yaw, pitch, roll):
    return Rotation.from_euler("ZYX", np.column_stack(np.broadcast_arrays(yaw, pitch, roll)), degrees=True)


def level(t):
    return euler(0 * t, 0, 0)


def still(t):
    return euler(40.0 + 0 * t, -20.0, 30.0)


def tumbling(t):
    return euler(90 * np.sin(0.5 * t), 50 * np.sin(0.7 * t), 70 * np.sin(0.9 * t))


def swaying(t):
    return euler(30 * np.sin(0.3 * t), 8 * np.sin(1.1 * t), 8 * np.sin(1.3 * t))


@dataclass
class Result:
    tilt: np.ndarray
    heading: np.ndarray
    status: np.ndarray
    bias: np.ndarray
    estimator: AttitudeEstimator


class Recording:
    """What an IMU reads during a motion: each sample is the mean over the step that ends at its time."""

    def __init__(self, motion, seconds=None, rate=100, times=None, noisy=True):
        self.t = np.arange(round(seconds * rate)) / rate if times is None else times
        self.dt = np.diff(self.t, prepend=self.t[0])
        self.truth = motion(self.t)
        self.to_body = motion(self.t - self.dt / 2).inv()
        step = np.maximum(self.dt, 1e-6)
        self.gyroscope = (motion(self.t - step).inv() * self.truth).as_rotvec() / step[:, None]
        self.accelerometer = self.to_body.apply(GRAVITY)
        self.magnetometer = self.to_body.apply(FIELD)
        self.has_magnetometer = np.ones(len(self.t), bool)
        if noisy:
            noise = np.random.default_rng(1).normal(size=(3, len(self.t), 3))
            self.gyroscope += 0.002 * noise[0]
            self.accelerometer += 0.04 * noise[1]
            self.magnetometer += 0.3 * noise[2]

    def during(self, start, end=math.inf):
        return (self.t >= start) & (self.t < end)

    def in_world(self, vector, start, end=math.inf):
        """A world vector that is present for a while, in body axes."""
        return self.to_body.apply(vector) * self.during(start, end)[:, None]

    def samples(self):
        sample = ImuSample()
        columns = self.dt, self.gyroscope, self.accelerometer, self.magnetometer, self.has_magnetometer
        for sample.dt, *readings, sample.has_magnetometer in zip(*(c.tolist() for c in columns), strict=True):
            sample.gyroscope, sample.accelerometer, sample.magnetometer = (Vector3(*r) for r in readings)
            yield sample

    def errors(self, attitudes):
        w, x, y, z = (Rotation.from_quat(attitudes, scalar_first=True) * self.truth.inv()).as_quat(scalar_first=True).T
        return np.degrees(2 * np.arctan2(np.hypot(x, y), np.hypot(w, z))), np.degrees(2 * np.arctan2(abs(z), abs(w)))

    def run(self, step=AttitudeEstimator.update, **parameters):
        estimator = AttitudeEstimator(**parameters)
        attitudes, status = [], []
        for sample in self.samples():
            step(estimator, sample)
            attitudes.append(wxyz(estimator.attitude))
            status.append(estimator.status)
        bias = estimator.gyroscope_bias
        return Result(*self.errors(attitudes), np.array(status), np.array([bias.x, bias.y, bias.z]), estimator)


def wxyz(quaternion):
    return quaternion.w, quaternion.x, quaternion.y, quaternion.z


@pytest.mark.parametrize("angles", [(0, 0, 0), (40, -20, 30), (180, 0, 0), (-100, 0, 180), (10, 90, 0), (5, 60, -150)])
def test_the_first_sample_gives_the_attitude(angles):
    result = Recording(lambda t: euler(angles[0] + 0 * t, *angles[1:]), 0.01, noisy=False).run()
    assert result.tilt[0] < 1e-5
    assert result.heading[0] < 1e-5


def test_without_a_magnetometer_yaw_starts_at_zero_and_follows_the_gyroscope():
    recording = Recording(lambda t: euler(50 * t, -20, 30), 10, noisy=False)
    recording.has_magnetometer[:] = False
    result = recording.run()
    assert result.heading[0] < 1e-5
    assert result.heading.max() < 0.05


def test_propagation_alone_is_exact_for_a_steady_turn_in_steps_of_any_length():
    estimator, rate, steps = AttitudeEstimator(), np.array([3.0, -2.0, 6.0]), [0.0, 0.001, 0.02, 0.0035, 0.2] * 20
    for dt in steps:
        estimator.propagate(Vector3(*rate), dt)
    found = Rotation.from_quat(wxyz(estimator.attitude), scalar_first=True)
    assert (found.inv() * Rotation.from_rotvec(rate * sum(steps))).magnitude() < 1e-8


def test_coning_motion_does_not_drift():
    """The body's z axis circles at 2 Hz and 10°. Steps about fixed axes would drift 1.1° in these 10 s."""
    turn, lean, t = 4 * math.pi, math.radians(10), np.arange(501) / 50
    swing = math.sin(lean) * np.diff([np.cos(turn * t), np.sin(turn * t)]) * 50
    estimator = AttitudeEstimator()
    for x, y in swing.T.tolist():
        estimator.propagate(Vector3(x, y, -turn * (1 - math.cos(lean))), 0.02)
    assert math.degrees(Rotation.from_quat(wxyz(estimator.attitude), scalar_first=True).magnitude()) < 0.05


@pytest.mark.parametrize("rate", [50, 285.7, 1000])
def test_tumbling_is_tracked_at_any_rate(rate):
    recording = Recording(tumbling, 12, rate)
    result = recording.run()
    assert result.tilt[recording.during(3)].max() < 0.3
    assert result.heading[recording.during(3)].max() < 0.7
    assert not result.status[recording.during(3)].any()


def test_uneven_and_repeated_timestamps_and_a_slow_magnetometer_are_tracked():
    steps = np.random.default_rng(2).choice([0.0, 0.002, 0.011, 0.02, 0.04], 1500)
    recording = Recording(tumbling, times=np.cumsum(steps))
    recording.has_magnetometer[np.arange(len(steps)) % 7 != 0] = False
    recording.magnetometer[~recording.has_magnetometer] = math.nan
    result = recording.run()
    assert result.tilt[recording.during(5)].max() < 0.3
    assert result.heading[recording.during(5)].max() < 1.0
    assert result.estimator.rejected_readings == 0


def test_corrections_can_run_at_their_own_rates():
    recording = Recording(tumbling, 60)
    recording.gyroscope += BIAS
    ticks = iter(range(len(recording.t)))

    def step(estimator, sample):
        tick = next(ticks)
        estimator.propagate(sample.gyroscope, sample.dt)
        if tick % 4 == 0:
            estimator.correct_tilt(sample.accelerometer, 4 * sample.dt)
        if tick % 10 == 1:
            estimator.correct_heading(sample.magnetometer, 10 * sample.dt)
        if tick % 8 == 2:
            estimator.correct_bias(sample.gyroscope, sample.accelerometer, 8 * sample.dt)

    result = recording.run(step)
    assert result.tilt[recording.during(40)].max() < 0.3
    assert result.heading[recording.during(40)].max() < 1.0
    assert_allclose(result.bias, BIAS, atol=math.radians(0.05))


def test_at_rest_the_bias_is_found_in_seconds_and_its_drift_is_undone():
    recording = Recording(lambda t: euler(0 * t, -20, 30), 5)
    recording.gyroscope += BIAS
    recording.has_magnetometer[:] = False
    result = recording.run()
    assert not (result.status[recording.during(0, 1)] & AT_REST).any()
    assert (result.status[recording.during(2)] == AT_REST).all()
    assert_allclose(result.bias, BIAS, atol=math.radians(0.03))
    assert result.tilt[-1] < 0.1
    assert result.heading[-1] < 0.2


def test_a_bias_that_drifts_with_temperature_is_followed_at_rest():
    recording = Recording(still, 100, rate=50)
    recording.gyroscope += np.radians(0.005) * recording.t[:, None]
    assert_allclose(recording.run().bias, math.radians(0.5), atol=math.radians(0.08))


@pytest.mark.parametrize(("motion", "has_magnetometer"), [(tumbling, False), (swaying, True)])
def test_the_bias_is_found_without_ever_resting(motion, has_magnetometer):
    recording = Recording(motion, 90, rate=50)
    recording.gyroscope += BIAS
    recording.has_magnetometer[:] = has_magnetometer
    result = recording.run()
    assert not (result.status & AT_REST).any()
    assert_allclose(result.bias, BIAS, atol=math.radians(0.1))


def test_a_steady_turn_is_not_rest():
    result = Recording(lambda t: euler(4 * t, 0, 0), 20).run()
    assert not (result.status & AT_REST).any()
    assert abs(result.bias).max() < math.radians(0.1)


def test_once_the_bias_is_known_a_very_slow_turn_is_not_taken_for_it():
    result = Recording(lambda t: euler(1.5 * np.maximum(t - 10, 0), 0, 0), 30).run()
    assert abs(result.bias).max() < math.radians(0.15)


@pytest.mark.parametrize(
    ("motion", "rate", "has_magnetometer"),
    [
        (lambda t: euler(0, 0, np.maximum(t - 5, 0)), 100, False),
        (lambda t: euler(70, 30 - 0.4 * t, 0), 250, False),
        (lambda t: euler(0, 0, -2 * t), 50, True),
        (lambda t: euler(1.5 * t, 0, 0), 100, True),
        (lambda t: euler(-0.6 * np.maximum(t - 6, 0), -20, 30), 50, True),
    ],
    ids=["late roll", "pitch", "roll", "turntable", "late turntable"],
)
def test_a_slow_turn_that_another_sensor_shows_is_not_rest(motion, rate, has_magnetometer):
    recording = Recording(motion, 25, rate)
    recording.gyroscope += BIAS * (1, 1, 0)
    recording.has_magnetometer[:] = has_magnetometer
    result, late = recording.run(), recording.during(8)
    assert not (result.status[late] & AT_REST).any()
    assert result.tilt[late].max() < 0.4
    assert not has_magnetometer or result.heading[late].max() < 1.0


@pytest.mark.parametrize(
    ("bias", "rate", "has_magnetometer"), [((4.4, 1, 0), 100, False), ((0, -7, 1), 400, False), ((-3, 5, 6), 50, True)]
)
def test_a_bias_beyond_the_expected_range_is_found_at_rest(bias, rate, has_magnetometer):
    recording = Recording(still if has_magnetometer else level, 10, rate)
    recording.gyroscope += np.radians(bias)
    recording.has_magnetometer[:] = has_magnetometer
    result = recording.run()
    assert result.tilt.max() < 4.0 and result.tilt[recording.during(3)].max() < 0.5
    assert result.status[-1] == AT_REST
    assert_allclose(np.degrees(result.bias), bias, atol=0.1)


@pytest.mark.parametrize("motion", [still, swaying, tumbling])
@pytest.mark.parametrize(("warming", "step", "most"), [(1.0, 0.0, 1.0), (0.0, 2.0, 1.5)], ids=["warming", "step"])
def test_a_moving_bias_is_followed(motion, warming, step, most):
    recording = Recording(motion, 80, rate=50)
    bias = np.outer(warming * recording.t / 60 + step * (recording.t > 15), (1, -1, 1))
    recording.gyroscope += np.radians(bias)
    result = recording.run()
    assert result.tilt[recording.during(60)].max() < most
    assert (abs(np.degrees(result.bias) - bias[-1]) < (0.2, 0.2, 0.5)).all()  # the compass tells it more slowly


@pytest.mark.parametrize(
    ("turn", "seconds", "is_real", "rate"),
    [((0, 10), 0.1, False, 100), ((4, 0), 0.5, False, 50), ((-18, 24), 0.2, False, 250), ((10, 0), 0.1, True, 100)],
)
def test_a_turn_that_the_gyroscope_invents_or_misses_in_a_hover_is_cleared_as_fast_as_by_vqf(
    turn, seconds, is_real, rate
):
    """VQF's low-pass leaves a fifth of the error after 5 s."""
    turn = np.radians([*turn, 0])

    def motion(t):
        return Rotation.from_rotvec(np.outer(is_real * np.clip((t - 10) / seconds, 0, 1), turn))

    recording = Recording(motion, 30, rate)
    shaking = np.random.default_rng(3).normal(size=(2, len(recording.t), 3)) * recording.during(5)[:, None]
    recording.gyroscope += 0.01 * shaking[0]
    recording.accelerometer += 0.2 * shaking[1]
    recording.gyroscope[recording.during(10.001, 10.001 + seconds)] += (-turn if is_real else turn) / seconds
    recording.has_magnetometer[:] = False
    tilt, size = recording.run().tilt, np.degrees(np.linalg.norm(turn))
    assert tilt.max() > 0.7 * size
    assert tilt[recording.during(15 + seconds)].max() < 0.2 * size
    assert tilt[recording.during(25)].mean() < 0.4  # what this noise leaves


def flight(drag, lean, seconds):
    """A multirotor that holds its height, and leans a new way every 6 s from 4 s on. `drag` is in 1/s."""
    times = np.add.outer(np.arange(4.0, seconds + 6, 6.0), (0.0, 0.5)).ravel()
    leans = np.random.default_rng(4).uniform(-lean, lean, (len(times) // 2, 2)).repeat(2, axis=0)
    leans = np.r_[[(0, 0)], leans[:-1]]
    recording = Recording(
        lambda t: euler(5 * np.maximum(t - 4, 0), *(np.interp(t, times, x) for x in leans.T)), seconds
    )
    recording.has_magnetometer[:] = False
    velocity = np.zeros(3)
    for row, to_body in enumerate(recording.to_body.as_matrix()):
        force = -drag * (to_body @ velocity) * (1, 1, 0)
        force[2] = (9.81 - force @ to_body[:, 2]) / to_body[2, 2]
        velocity += (force @ to_body - GRAVITY) * recording.dt[row]
        recording.accelerometer[row] += force - to_body @ GRAVITY
    return recording


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("drag", [0.15, 0.3, 0.6])
def test_a_multirotors_lasting_accelerations_are_told_from_tilt_by_its_drag(drag):
    recording = flight(drag, 20, 40)
    vqf = pytest.importorskip("vqf")
    vqf_tilt, _ = recording.errors(vqf.VQF(0.01).updateBatch(recording.gyroscope, recording.accelerometer)["quat6D"])
    assert rms(recording.run().tilt) < 0.4 * rms(vqf_tilt)


@pytest.mark.parametrize(("warming", "step"), [(1.0, 0.0), (0.0, 2.0)], ids=["warming", "step"])
def test_a_moving_bias_is_followed_in_a_shaking_multirotor(warming, step):
    recording = flight(0.3, 10, 80)
    bias = np.outer(warming * recording.t / 60 + step * (recording.t > 15), (1, -1, 0))
    recording.gyroscope += np.radians(bias)
    rotors = np.array([137.1, 141.3, 143.7])  # Hz; a sample is the mean of each tone over its step
    tones = np.sinc(0.01 * rotors) * np.sin(2 * np.pi * np.outer(recording.t, rotors))
    recording.accelerometer += 10 * math.sqrt(2) * tones * recording.during(3)[:, None]
    result = recording.run()
    assert rms(result.tilt[recording.during(55)]) < 2.0
    assert_allclose(np.degrees(result.bias[:2]), bias[-1, :2], atol=0.4)


@pytest.mark.parametrize("drag", [0.2, 0.5])
def test_a_multirotor_that_is_held_level_by_the_estimate_does_not_swing_after_a_gust(drag):
    estimator, sample, pitch, speed, pitches = AttitudeEstimator(), ImuSample(), 0.0, 0.0, []
    estimator.is_flying, sample.dt = True, 0.02
    for step in range(4000):
        rate = -10.0 * estimator.attitude.y + 0.1 * math.sin(0.3 * step)  # with a tremor, so that it never rests
        force = -drag * (speed - 2.0 * (500 < step < 700))
        pitch += rate * sample.dt
        speed += (9.81 * math.sin(pitch) + force) * sample.dt
        sample.gyroscope, sample.accelerometer = Vector3(0.0, rate, 0.0), Vector3(force, 0.0, 9.81)
        estimator.update(sample)
        pitches.append(abs(math.degrees(pitch)))
    assert max(pitches) < 5.0 and max(pitches[3000:]) < 1.5


def test_a_dash_is_flagged_and_tilts_the_estimate_far_less_than_vqfs():
    recording = Recording(still, 30)
    recording.accelerometer += recording.in_world([3.0, 0, 0], 15, 17) - recording.in_world([3.0, 0, 0], 17, 19)
    result = recording.run()
    flagged = (result.status & ACCELERATION_REJECTED) != 0
    assert flagged[recording.during(15.2, 19)].all()
    assert not flagged[recording.during(0, 15) | recording.during(20)].any()
    vqf = pytest.importorskip("vqf")
    vqf_tilt, _ = recording.errors(vqf.VQF(0.01).updateBatch(recording.gyroscope, recording.accelerometer)["quat6D"])
    assert result.tilt[recording.during(5)].max() < 0.5 * vqf_tilt.max()


def test_vibration_at_the_rate_of_the_corrections_does_not_alias_into_tilt():
    recording = Recording(swaying, 10, rate=1000)
    recording.accelerometer[:, 0] += 8.0 * np.sin(2 * np.pi * recording.t / 0.045)
    assert recording.run().tilt[recording.during(5)].max() < 0.3


@pytest.mark.parametrize("motion", [still, tumbling])
def test_a_passing_magnet_is_flagged_and_does_not_pull_the_heading(motion):
    recording = Recording(motion, 32)
    recording.magnetometer += recording.in_world([20.0, 0, 5.0], 10, 25)  # 45° of heading
    result = recording.run()
    flagged = (result.status & MAGNETIC_DISTURBANCE) != 0
    assert flagged[recording.during(10.2, 25)].all()
    assert not flagged[recording.during(0, 10) | recording.during(27)].any()
    assert result.heading[recording.during(5)].max() < 1.0


def test_a_magnet_fixed_to_the_body_is_not_adopted_as_north():
    recording = Recording(tumbling, 60, rate=50)
    recording.magnetometer[recording.during(10)] += [40.0, -30.0, 20.0]
    assert recording.run().heading[recording.during(5)].max() < 2.0


@pytest.mark.parametrize(("motion", "seconds"), [(tumbling, 35), (still, 95)])
def test_after_starting_beside_a_magnet_the_true_field_is_adopted(motion, seconds):
    recording = Recording(motion, seconds, rate=50)
    recording.magnetometer += recording.in_world([30.0, 0, -20.0], 0, 8)
    result = recording.run()
    assert result.heading[recording.during(5, 8)].min() > 45.0
    assert result.heading[-1] < 1.0
    assert not result.status[-1] & MAGNETIC_DISTURBANCE


def test_it_recovers_within_seconds_from_a_gap_in_which_the_body_turned_over():
    times = np.concatenate([np.arange(0, 10, 0.01), np.arange(13, 23, 0.01)])
    recording = Recording(lambda t: euler(np.where(t < 10, 0, 120), 0, np.where(t < 10, 0, 170)), times=times)
    recording.gyroscope[1000] = 0.0
    result = recording.run()
    assert list(np.flatnonzero(result.status & BAD_SAMPLE)) == [1000]
    assert result.tilt[recording.during(16)].max() < 1.0
    assert result.heading[recording.during(18)].max() < 2.0


def flip(t):
    """A full roll in 0.6 s, at up to 940°/s."""
    return euler(0, 0, 180 - 180 * np.cos(np.pi * np.clip((t - 10) / 0.6, 0, 1)))


def test_a_saturated_gyroscope_is_flagged_and_recovered_from_within_seconds():
    recording = Recording(flip, 20)
    limit = math.radians(500)
    recording.gyroscope = recording.gyroscope.clip(-limit, limit)
    result = recording.run(gyroscope_range=limit)
    assert (result.status[abs(recording.gyroscope[:, 0]) == limit] & BAD_SAMPLE).all()
    assert result.tilt[recording.during(14)].max() < 1.0
    assert result.heading[recording.during(16)].max() < 2.0


def test_it_recovers_from_saturation_that_it_was_not_told_of():
    recording = Recording(flip, 60)
    recording.gyroscope = recording.gyroscope.clip(-math.radians(500), math.radians(500))
    result = recording.run()
    assert result.tilt.max() > 60.0
    assert result.tilt[recording.during(40)].max() < 2.0
    assert result.heading[-1] < 3.0


@pytest.mark.parametrize("sensor", ["gyroscope", "accelerometer", "magnetometer", "dt"])
@pytest.mark.parametrize("bad", [math.nan, math.inf, -1e30])
def test_a_bad_reading_is_flagged_counted_and_skipped(sensor, bad):
    recording = Recording(swaying, 5)
    getattr(recording, sensor)[400] = bad
    result = recording.run()
    assert list(np.flatnonzero(result.status & BAD_SAMPLE)) == [400]
    assert result.estimator.rejected_readings == 1
    assert result.tilt[400:].max() < 0.4


def test_it_starts_from_the_first_usable_accelerometer_reading():
    recording = Recording(still, 0.2, noisy=False)
    recording.accelerometer[:10] = 0.0
    result = recording.run()
    assert result.estimator.rejected_readings == 10
    assert max(result.tilt[10:].max(), result.heading[10:].max()) < 1e-5


@pytest.mark.parametrize("seed", range(4))
def test_hostile_readings_never_raise_and_leave_a_unit_attitude(seed):
    choose = random.Random(seed).choice
    numbers = [0.0, 0.0, 1e-320, 1e-6, -0.01, 1.0, -9.81, 34.0, -280.0, 2800.0, 1e30, math.inf, math.nan]
    steps = [0.0, 1e-320, 2e-9, 0.001, 0.01, 0.01, 0.3, 1e30, -0.01, math.inf, math.nan]
    estimator, sample = AttitudeEstimator(), ImuSample()
    for _ in range(3000):
        sample.dt, sample.has_magnetometer = choose(steps), choose([False, True])
        readings = [Vector3(choose(numbers), choose(numbers), choose(numbers)) for _ in range(3)]
        sample.gyroscope, sample.accelerometer, sample.magnetometer = readings
        estimator.update(sample)
        if seed % 2:
            estimator.propagate(sample.gyroscope, choose(steps))
            estimator.correct_tilt(sample.accelerometer, choose(steps))
            estimator.correct_heading(sample.magnetometer, choose(steps))
            estimator.correct_bias(sample.gyroscope, sample.accelerometer, choose(steps))
        assert math.hypot(*wxyz(estimator.attitude)) == pytest.approx(1.0)
        assert estimator.gyroscope_bias.norm() < 1.0


@pytest.mark.parametrize("heading_time", [3.0, 10.0])
def test_heading_closes_on_a_step_with_its_time_constant(heading_time):
    recording = Recording(still, 5 * heading_time, noisy=False)
    turned = euler(2.0, 0, 0).apply(FIELD)[0]
    recording.magnetometer += recording.in_world(turned - FIELD, 4 * heading_time)
    assert recording.run(heading_time=heading_time).heading[-1] == pytest.approx(2 * (1 - 1 / math.e), rel=0.15)


@pytest.mark.parametrize("tilt_time", [2.0, 4.0])
def test_tilt_follows_a_small_step_as_a_butterworth_low_pass(tilt_time):
    recording = Recording(still, 11 * tilt_time, noisy=False)
    recording.accelerometer += recording.in_world(euler(0, 0.1, 0).apply(GRAVITY)[0] - GRAVITY, 10 * tilt_time)
    expected = 0.1 * (1 - (math.cos(1) + math.sin(1)) / math.e)
    assert recording.run(tilt_time=tilt_time).tilt[-1] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("name", ["gyroscope_range", "bias_range", "tilt_time", "heading_time", "field_tolerance"])
@pytest.mark.parametrize("bad", [0.0, -1.0, 2000.0, math.inf, math.nan])
def test_a_parameter_out_of_range_is_refused_by_name(name, bad):
    with pytest.raises(ParameterError, match=name):
        AttitudeEstimator(**{name: bad})

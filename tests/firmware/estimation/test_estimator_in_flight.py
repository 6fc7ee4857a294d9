"""The estimator in the simulator's closed loop, on the autopilot's schedule, on the Pico's core, and for long."""

from pathlib import Path

import numpy as np
import pytest

from compiled import build_for_unix, micropython, needs_unix_port
from midge.estimation import estimator
from trials.position_trials import (
    GPS_ONLY,
    INDOORS,
    consistency,
    endurance,
    gps_fault,
    indoor_drift,
    on_schedule,
    recorded_take_off,
    slice_times,
)


@pytest.mark.parametrize("fitted", [GPS_ONLY, INDOORS], ids=["gps", "flow"])
def test_the_errors_are_as_large_as_the_covariance_says(fitted):
    """Four flights allow only wide bounds; `position_trials consistency` flies fifty."""
    _, ratios, within_three_sigma = consistency(range(4), legs=6, fitted=fitted)
    by_part = ratios.reshape(5, 3).mean(axis=1)
    assert np.all(by_part > 0.1) and np.all(by_part < 2.5)
    assert within_three_sigma.mean() > 0.97


def test_a_gps_fault_of_fifty_metres_is_not_followed():
    assert gps_fault(1) < 2.0


def test_dead_reckoning_indoors_drifts_little_while_the_craft_yaws():
    flown, metres, degrees, altitude = indoor_drift(2, seconds=40)
    assert flown > 10.0
    assert metres < 0.3 and degrees < 1.5 and altitude < 0.03


@pytest.mark.parametrize(("slices", "least_rate"), [(2, 50.0), (1, 15.0)])
def test_it_cycles_at_fifty_hertz_and_slower_but_as_well_on_half_the_slices(slices, least_rate):
    record = recorded_take_off()
    found = on_schedule(record, slices)
    assert (found["cycles"][-1] - found["cycles"][-3001]) / 3.0 >= least_rate
    assert np.abs(found["velocity"] - record.truth.velocity)[3000:].max() < 0.12


def test_each_call_keeps_to_its_budget_of_the_picos_cycles():
    sense, advance, work = (microseconds.max() for microseconds in slice_times(steps=250))
    assert sense <= 50 and advance <= 370 and work <= 280


def test_the_covariance_stays_positive_for_ten_minutes_in_32_bits():
    """`position_trials endurance` runs for hours."""
    least_eigenvalue, speed_error, restarts = endurance(1 / 6, INDOORS)
    assert least_eigenvalue > 1e-6 and speed_error < 0.3 and restarts == 0


@needs_unix_port
def test_a_built_estimator_runs_with_the_heap_locked_and_can_be_read(tmp_path):
    script = """
        import micropython
        from midge.estimation import health
        from midge.estimation.estimator import Estimator
        from midge.numerics.spatial import Vector3
        from midge.signals import BAROMETER, Readings

        estimator, readings = Estimator(), Readings()
        estimator.motors_off = True
        readings.dt, readings.accelerometer = 0.01, Vector3(0.0, 0.0, 9.81)
        readings.fresh, readings.barometer = BAROMETER, 100.0
        update, step = estimator.update, 0
        micropython.heap_lock()
        while step < 300:
            update(readings)
            step += 1
        micropython.heap_unlock()
        found = estimator.filter
        print(found.health == health.USING_BAROMETER | health.STANDING)
        print(0.0 < found.variance(health.VELOCITY_ERROR) < 0.03**2)
        print(found.innovation_variances[health.STANDSTILL] > 0.0)
    """
    assert micropython(build_for_unix(Path(estimator.__file__), tmp_path), script).split() == ["True"] * 3

"""The rotor lag against the closed form of a first-order response."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midge.control.rotor_lag import RotorLag
from midge.control.rotors import NonFiniteError, NonPositiveError
from midge.subset import floats

TARGETS = [5.0, 2.0, 0.0, -1.0]


def test_twenty_steps_of_1_ms_close_all_but_1_over_e_of_a_20_ms_lag():
    lag = RotorLag(4, 0.02, 0.001)
    for _ in range(20):
        assert lag.step(floats(TARGETS))
    assert list(lag.values) == pytest.approx([target * (1 - 1 / math.e) for target in TARGETS], rel=0, abs=1e-12)


def test_uneven_steps_reach_the_same_place_as_the_closed_form():
    lag = RotorLag(1, 0.02, 0.001)
    lag.values[0] = 4.0
    for dt in (0.013, 0.0, 1e-9, 0.027 - 1e-9):
        assert lag.advance(floats([1.0]), dt)
    assert lag.values[0] == pytest.approx(1 + 3 * math.exp(-2), rel=0, abs=1e-12)


@settings(derandomize=True, max_examples=300, database=None)
@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6), st.floats(0, 1) | st.floats(0.7, 0.76) | st.floats(min_value=0))
def test_no_step_length_overshoots_or_backs_away(start, target, dt):
    lag = RotorLag(1, 0.02, 0.001)
    lag.values[0] = start
    lag.advance(floats([target]), dt)
    assert min(start, target) <= lag.values[0] <= max(start, target)


@pytest.mark.parametrize("dt", [1e-9, 0.001, 0.3, 0.33, 0.34, 0.35, 9.0])  # the gap all but closes near 0.34 s
def test_no_step_overshoots_in_32_bits(monkeypatch, dt):
    monkeypatch.setattr("midge.control.rotor_lag.expm1", lambda x: np.float32(math.expm1(x)))
    random = np.random.default_rng(0)
    start, target = np.float32(random.normal(size=(2, 2000)) * 10 ** random.uniform(-4, 4, (2, 2000)))
    lag = RotorLag(2000, 0.02, 0.001)
    lag.values = start.copy()
    lag.advance(target, dt)
    assert (np.minimum(start, target) <= lag.values).all() and (lag.values <= np.maximum(start, target)).all()


def test_rate_is_the_gap_over_the_time_constant():
    lag = RotorLag(4, 0.02, 0.001)
    lag.values[0] = 1.0
    assert lag.rate(floats(TARGETS))
    assert list(lag.rates) == pytest.approx([200, 100, 0, -50])
    assert list(lag.values) == [1, 0, 0, 0]


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_unusable_target_holds_that_rotor_alone(bad):
    lag, targets = RotorLag(2, 0.02, 0.02), floats([bad, 1.0])
    assert not lag.step(targets)
    assert not lag.rate(targets)
    assert list(lag.values) == pytest.approx([0, 1 - 1 / math.e])
    assert list(lag.rates) == pytest.approx([0, 50 / math.e])
    assert lag.rejected == 2


@pytest.mark.parametrize("dt", [-1e9, math.nan])
def test_unusable_step_length_changes_nothing(dt):
    lag = RotorLag(1, 0.02, 0.001)
    assert not lag.advance(floats([1.0]), dt)
    assert (lag.values[0], lag.rejected) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((0, 0.02, 0.001), NonPositiveError),
        ((4, 0.0, 0.001), NonPositiveError),
        ((4, 0.02, -1.0), NonPositiveError),
        ((4, math.nan, 0.001), NonFiniteError),
    ],
)
def test_bad_parameters_are_refused(arguments, error):
    with pytest.raises(error):
        RotorLag(*arguments)

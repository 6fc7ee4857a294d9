"""The shared filter algebra, against the textbook's dense formulas."""

import math

import numpy as np
import pytest

from midge.numerics._kalman import Kalman

SIZE = 7


def covariance(kalman):
    return np.array([[kalman.covariance(i, j) for j in range(kalman.size)] for i in range(kalman.size)])


def give(kalman, row):
    for i, slope in enumerate(row):
        kalman.term(i, float(slope))


@pytest.fixture
def mixed():
    """A filter whose parts are all correlated."""
    random = np.random.default_rng(1)
    kalman = Kalman(list(random.uniform(0.5, 2.0, SIZE)))
    for i in range(SIZE):
        give(kalman, random.normal(size=SIZE) * 0.3)
        kalman.propagate(i)
    return kalman


def test_rows_in_turn_are_the_dense_prediction(mixed):
    transition = np.eye(SIZE) + np.triu(np.random.default_rng(2).normal(size=(SIZE, SIZE)))
    expected = transition @ covariance(mixed) @ transition.T
    for i, row in enumerate(transition - np.eye(SIZE)):
        give(mixed, row)
        mixed.propagate(i)
    assert covariance(mixed) == pytest.approx(expected)


def test_scalar_updates_are_the_batch_update_and_give_its_gain(mixed):
    random = np.random.default_rng(3)
    rows, residuals, noise = random.normal(size=(4, SIZE)), random.normal(size=4), random.uniform(0.1, 1.0, 4)
    before = covariance(mixed)
    gain = before @ rows.T @ np.linalg.inv(rows @ before @ rows.T + np.diag(noise))
    for row, residual, variance in zip(rows, residuals, noise, strict=True):
        give(mixed, row)
        assert mixed.measure(residual, variance, 100.0)
    assert list(mixed.error) == pytest.approx(gain @ residuals)
    assert covariance(mixed) == pytest.approx(before - gain @ rows @ before)
    for row, variance, column in zip(rows, noise, gain.T, strict=True):
        give(mixed, row)
        mixed.project()
        assert np.array(mixed.p_ht) / variance == pytest.approx(column)


@pytest.mark.parametrize(
    ("residual", "noise", "accepted"),
    [(5.9, 1.0, True), (-6.1, 1.0, False), (math.nan, 1.0, False), (math.inf, 1.0, False), (1.0, math.nan, False)],
)
def test_the_gate_counts_standard_deviations_of_the_innovation(residual, noise, accepted):
    kalman = Kalman([3.0])
    kalman.term(0, 1.0)
    assert kalman.measure(residual, noise, 3.0) == accepted
    assert kalman.variance(0) == pytest.approx(0.75 if accepted else 3.0)


def test_a_limit_keeps_correlations_and_a_reset_drops_them(mixed):
    def correlations():
        deviations = np.sqrt(np.diag(covariance(mixed)))
        return covariance(mixed) / np.outer(deviations, deviations)

    before, variance = correlations(), mixed.variance(2)
    assert mixed.limit(2, 0.9 * variance)
    assert mixed.variance(2) < 0.9 * variance
    assert correlations() == pytest.approx(before)
    mixed.reset(2, 5.0)
    assert list(covariance(mixed)[2]) == [0, 0, 5, 0, 0, 0, 0]

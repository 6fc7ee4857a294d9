"""Cycles on the emulated core are exact, so the speed that the manual states is tested."""

from statistics import geometric_mean

import pytest

from kernels import ticks
from kernels.inputs import ARGUMENTS
from kernels.on_core import by_hand, by_midge

FLOAT_KERNELS = ("multiply_floats", "biquad", "pid", "integrate_gyro")


@pytest.fixture(scope="module")
def runs():
    return by_midge(), by_hand()


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_kernel_gives_the_results_of_c_in_at_most_one_and_a_half_times_its_cycles(runs, name):
    (cycles, (result, buffers)), (c_cycles, (c_result, c_buffers)) = (one[name] for one in runs)
    assert buffers == c_buffers
    assert result in (None, c_result)
    assert cycles <= 1.5 * c_cycles


@pytest.mark.parametrize("name", [name for name in ARGUMENTS if name not in FLOAT_KERNELS])
def test_an_integer_kernel_gives_cpythons_results(runs, name):
    arguments = ARGUMENTS[name]()
    result = getattr(ticks, name)(*arguments)
    assert runs[0][name][1] == (result, [bytes(one) for one in arguments if not isinstance(one, int)])


def test_even_the_integer_kernels_alone_are_within_a_tenth_of_c(runs):
    ours, theirs = runs
    assert geometric_mean(ours[name][0] / theirs[name][0] for name in ARGUMENTS if name not in FLOAT_KERNELS) <= 1.1

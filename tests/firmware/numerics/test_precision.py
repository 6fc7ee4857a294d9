"""Tolerances follow the floats in use, and errors carry their details, on every interpreter."""

import numpy as np
import pytest

from compiled import TARGETS, open_runtime, write
from midge.numerics import _scalar
from midge.numerics.errors import NoConvergenceError


def epsilon():
    from midge.numerics._scalar import epsilon

    return epsilon()


def test_epsilon_is_a_doubles_on_a_computer(run):
    assert run(epsilon) == np.finfo(np.float64).eps


def test_epsilon_is_a_singles_on_the_pico(run_on_pico):
    assert run_on_pico(epsilon) == np.finfo(np.float32).eps


@pytest.mark.parametrize("target", ["native-64", *TARGETS])
def test_tick_code_gets_its_own_epsilon_and_plain_functions(tmp_path, target):
    source = """
        from midge.numerics._scalar import atan2, cos, epsilon, isfinite, sin, sqrt
        from midge.subset import tick

        @tick
        def probe(x: float) -> tuple[float, float, bool]:
            return epsilon(), sqrt(atan2(sin(x), cos(x))), isfinite(x)
    """
    with open_runtime(target, write(tmp_path, probe=source)) as runtime:
        found = runtime.call(runtime.module("probe").probe, 0.25)
    assert found == (np.finfo(np.float64 if target == "native-64" else np.float32).eps, pytest.approx(0.5), True)


def test_numpys_scalars_count_as_plain_numbers():
    three, four = np.float32(3), np.int64(4)
    found = [function(three) for function in (_scalar.real, _scalar.sqrt, _scalar.sin, _scalar.cos)]
    assert found == pytest.approx([3.0, np.sqrt(3), np.sin(3), np.cos(3)])
    assert _scalar.atan2(three, four) == pytest.approx(np.arctan2(3, 4))


def test_no_convergence_is_a_value_error_with_its_iterations_and_residual(run):
    def caught():
        from midge.numerics.errors import NoConvergenceError

        try:
            raise NoConvergenceError(7, 0.5)
        except ValueError as error:
            return error.iterations, error.residual, str(error)

    def uncaught():
        from midge.numerics.errors import NoConvergenceError

        raise NoConvergenceError(7, 0.5)

    assert run(caught) == [7, 0.5, "no convergence after 7 iterations; the residual is 0.5"]
    with pytest.raises(NoConvergenceError, match="after 7"):
        run(uncaught)

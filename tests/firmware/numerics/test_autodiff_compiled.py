"""Duals in tick code, against the complex-step derivative."""

import numpy as np
import pytest

from compiled import build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.subset import floats

SOURCE = """
    from midge.numerics import autodiff
    from midge.numerics.autodiff import Dual, acos, asin, atan, atan2, cos, cosh, exp, log, sinh, sqrt, tan, tanh
    from midge.subset import Floats, tick

    TYPE_CHECKING = False
    if TYPE_CHECKING:
        from typing import TypeVar

        Number = TypeVar("Number", float, Dual)

    def model(x: "Number") -> "Number":
        circular = autodiff.sin(x) * cos(x) - tan(x) / 3 + 2 * asin(x) - acos(x / 2.0) + atan(1 - x)
        hyperbolic = sinh(x) / cosh(-x) + tanh(x - 1) + exp(x) * log(x + 1.0) + 1.5 / sqrt(x)
        powers = 2.0**x + x**x + x**2 + (x - 2) ** 3 + x**1.5
        angles = atan2(x, 2.0) + atan2(1.0, x) * atan2(x * x, x + 1)
        return circular + hyperbolic + powers + angles + (abs(-x) if 0.5 < x and x != 2 else max(+x, x * x))

    def smooth(x: float | Dual) -> float | Dual:
        return 1.0 + exp(x) * x * (x > 0.0)

    @tick
    def step(x: float, out: Floats) -> None:
        y = model(Dual(x, 1.0))
        out[0], out[1], out[2] = model(x), y.value, y.derivative
        out[3] = autodiff.real(smooth(x)) - autodiff.real(smooth(Dual(x)))

    @tick
    def root(x: Dual) -> Dual:
        return x.sqrt()
"""


def model(x):
    circular = np.sin(x) * np.cos(x) - np.tan(x) / 3 + 2 * np.arcsin(x) - np.arccos(x / 2) + np.arctan(1 - x)
    hyperbolic = np.tanh(x) + np.tanh(x - 1) + np.exp(x) * np.log(x + 1) + 1.5 / np.sqrt(x)
    powers = 2**x + x**x + x**2 + (x - 2) ** 3 + x**1.5
    return circular + hyperbolic + powers + np.arctan(x / 2) + np.arctan(1 / x) * np.arctan(x * x / (x + 1)) + x


@pytest.mark.parametrize("target", ["native", "pico-core", pytest.param("micropython", marks=needs_unix_port)])
def test_one_helper_serves_floats_and_duals_without_allocating(tmp_path, target):
    with open_runtime(target, write(tmp_path, duals=SOURCE)) as runtime:
        module, out = runtime.module("duals"), floats(4)
        for x in (0.25, 0.75):
            runtime.call(module.step, x, out)
            assert list(out) == pytest.approx([model(x), model(x), model(x + 1e-20j).imag * 1e20, 0], rel=3e-6)
        root = runtime.call(module.root, module.Dual(4.0, 1.0))
        assert (root.value, root.derivative) == (2, 0.25)
        with pytest.raises(ZeroDivisionError):
            runtime.call(module.root, module.Dual(0.0, 1.0))


@needs_unix_port
def test_a_built_program_keeps_all_of_autodiff_for_set_up_code(tmp_path):
    root = build_for_unix(write(tmp_path, duals=SOURCE), tmp_path / "built")
    script = """
        from midge.numerics import autodiff
        import duals
        print(autodiff.derivative(duals.smooth, 0.75), autodiff.derivative(autodiff.cos, 0, order=4))
        print(duals.root(autodiff.Dual(4.0, 1.0)).derivative)
        try:
            duals.root(autodiff.Jet([4.0, 1.0]))
        except TypeError:
            print(-1)
    """
    found = [float(word) for word in micropython(root, script).split()]
    assert found == pytest.approx([1.75 * np.exp(0.75), 1, 0.25, -1])

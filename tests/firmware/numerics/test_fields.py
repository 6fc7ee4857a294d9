"""Field calculus against the shared cases, and the theorems of Green, Stokes and Gauss."""

import math

import numpy as np
import pytest

from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff, fields
from midge.numerics.autodiff import cos, sin
from midge.numerics.errors import NonFiniteError, ShapeError


def solve_case(inputs):
    from midge.numerics import fields
    from midge.numerics.autodiff import cos, sin

    def field(v):
        return [v[1], -v[0]] + [2 * z for z in v[2:]]

    if inputs["op"] == "curl_div":
        x = inputs["point"]
        return {"curl": fields.curl(field, x), "divergence": fields.divergence(field, x), "f_at_probe": field(x)}
    return {inputs["op"]: getattr(fields, inputs["op"])(field, lambda t: [cos(t), sin(t)], *inputs["limits"])}


def through_a_sphere(n):
    from math import pi

    from midge.numerics import fields
    from midge.numerics.autodiff import cos, sin

    def sphere(angles):
        down, around = angles
        return sin(down) * cos(around), sin(down) * sin(around), cos(down)

    def field(v):
        return v[0], 2 * v[1], v[0] + 3 * v[2]

    return fields.surface_flux(field, sphere, [(0, pi), (0, 2 * pi)], n=n), fields.divergence(field, [1, 2, 3])


@every_case("calculus", "vfield*")
def test_shared_case(run, name):
    case = read_case(name)
    found = run(solve_case, case["inputs"])
    assert found == {key: pytest.approx(one, **case["tolerances"]["f64"]) for key, one in case["expected"].items()}


def test_the_flux_through_a_sphere_is_its_volume_times_the_divergence(run):
    assert run(through_a_sphere, 10) == pytest.approx([8 * math.pi, 6], rel=1e-7)


def test_the_same_in_32_bits_on_the_pico(run_on_pico):
    assert run_on_pico(through_a_sphere, 7) == pytest.approx([8 * math.pi, 6], rel=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_linear_fields_have_their_matrixs_trace_and_skew_part(seed):
    random = np.random.default_rng(seed)
    a, x = random.normal(size=(3, 3)), random.normal(size=3)
    for method in ("autodiff", "central"):
        assert fields.divergence(lambda v: a @ v, x, method) == pytest.approx(np.trace(a))
        assert fields.curl(lambda v: a @ v, x, method) == pytest.approx((a - a.T)[[2, 0, 1], [1, 2, 0]])


def test_greens_theorem_on_an_ellipse():
    def field(v):
        return 2 * v[0] - v[1], 3 * v[0] + 5 * v[1]

    def ellipse(t):
        return 2 * math.cos(t), 3 * math.sin(t)

    area = 6 * math.pi
    assert fields.curl(field, [1, 1]) == 4
    assert fields.line_integral(field, ellipse, 0, math.tau, "central") == pytest.approx(4 * area)
    found = fields.flux_integral(field, ellipse, 0, math.tau, "central", rule="trapezoid", n=8)
    assert found == pytest.approx(7 * area)


def test_the_work_of_a_gradient_is_the_change_in_its_potential():
    def potential(v):
        return v[0] * v[1] + sin(v[2]) * v[0] ** 2

    def force(v):
        return autodiff.gradient(potential, v)

    work = fields.line_integral(force, lambda t: [cos(t), sin(t), t], 0, 2)
    assert work == pytest.approx(potential([cos(2), sin(2), 2]), rel=1e-12)
    assert fields.curl(force, [1, 2, 3]) == pytest.approx([0, 0, 0], abs=1e-14)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fields.curl(list, [1, 2, 3, 4]), ShapeError, "2 or 3 coordinates"),
        (lambda: fields.divergence(lambda v: v[:2], [1, 2, 3]), ShapeError, "2 components at a point of 3"),
        (lambda: fields.line_integral(sum, lambda t: [t, t], 0, 1), ShapeError, "1 components"),
        (lambda: fields.flux_integral(list, lambda t: [t, t, t], 0, 1), ShapeError, "use surface_flux"),
        (lambda: fields.surface_flux(list, list, [(0, 1), (0, 1)]), ShapeError, "use flux_integral"),
        (lambda: fields.surface_flux(list, list, [(0, 1)]), ShapeError, "2 parameters"),
        (lambda: fields.line_integral(lambda v: [math.nan, 0], lambda t: [t, t], 0, 1), NonFiniteError, "the field"),
        (lambda: fields.line_integral(list, lambda t: [math.cos(t), t], 0, 1), TypeError, "method='central'"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()

"""Ticks can call all of `spatial`, with no allocation, and get what the interpreter gets to 32 bits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from compiled import needs_unix_port, open_runtime, write
from midge.numerics.spatial import ZERO
from midge.subset import floats

SOURCE = """
    from midge.numerics.spatial import SE2, SE3, SO2, SO3, Quaternion, Twist, Vector2, Vector3, Wrench, wrap_angle
    from midge.subset import Floats, tick

    TYPE_CHECKING = False
    if TYPE_CHECKING:
        from collections.abc import Sequence

    SHIFT = SE3.exp(Twist(Vector3(1.0, 0.0, 0.5), Vector3(0.2, 0.0, 0.1)))


    def put(out: Floats, at: int, rows: "Sequence[Sequence[float]]") -> int:
        for row in rows:
            for number in row:
                out[at] = number
                at += 1
        return at


    def group(out: Floats, at: int, kind: type, tangent: object) -> int:
        a = kind.exp(tangent)
        b = kind.identity().compose(a).plus(kind.vee(kind.hat(tangent)) * -0.4).normalized()
        at = put(out, at, kind.from_matrix(a.matrix()).interpolate(b, 0.3).matrix())
        return put(out, at, kind.exp((a * b.inverse()).log() + a.minus(b)).matrix())


    @tick
    def everything(linear: Vector3, angular: Vector3, out: Floats) -> int:
        twist, planar = Twist(linear, angular), Vector3(linear.x, linear.y, angular.z)
        at = group(out, 0, SO2, angular.z)
        at = group(out, at, SE2, planar)
        at = group(out, at, SO3, angular)
        at = group(out, at, SE3, twist)
        at = put(out, at, (SHIFT * SE3.exp(twist)).adjoint())
        at = put(out, at, SE2.exp(planar).adjoint())
        at = put(out, at, SO3.exp(angular).adjoint())

        wrench = SHIFT.act_on_wrench(twist.cross_wrench(Wrench(angular, linear)))
        at = put(out, at, (wrench.components(), twist.cross(SHIFT.act_on_twist(twist)).components()))
        point = SE2.exp(2 * planar / 2).act((0.5 * Vector2(4.0, 8.0) / 2).rotated(wrap_angle(7.0 + angular.x)))
        at = put(out, at, (point.components(), (twist.power(wrench), point.cross(Vector2(3.0, 4.0)))))

        turn = Quaternion.from_rotation_vector(angular)
        by_euler, by_axis = Quaternion.from_euler(*turn.euler()), Quaternion.from_axis_angle(*turn.axis_angle())
        at = put(out, at, by_euler.matrix())
        at = put(out, at, (by_axis.inverse() * turn.scaled(2.0).log().exp()).normalized().matrix())
        return put(out, at, turn.slerp(Quaternion.levelling(linear), 0.5).matrix())
"""
RANDOM = np.random.default_rng(1)
ANGULAR = [
    *(axis / np.linalg.norm(axis) * angle for angle in (0, 1e-30, 1e-5, 0.0999, 0.1001, 1, 3.141) for axis in
      RANDOM.normal(size=(3, 3))),
    [0.0, np.pi / 2, 0.0],  # gimbal lock
    [0.0, -np.pi / 2 + 1e-4, 0.0],
]  # fmt: skip
INPUTS = {"linear": RANDOM.uniform(-1, 1, (len(ANGULAR), 3)), "angular": ANGULAR}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    file, found = write(tmp_path_factory.mktemp("spatial"), poses=SOURCE), {}

    def on(target):
        if target not in found:
            with open_runtime(target, file) as runtime:
                tick = runtime.module("poses").everything
                found[target] = runtime.run(tick, ZERO, ZERO, floats(173), inputs=INPUTS, outputs=["out", "return"])
            assert set(found[target]["return"]) == {173}
        return found[target]["out"]

    return on


@pytest.mark.parametrize(("target", "tolerance"), [("native", 5e-6), ("native-64", 1e-14)])
def test_a_tick_agrees_with_the_interpreter(results, target, tolerance):
    assert_allclose(results(target), results("cpython"), rtol=tolerance, atol=tolerance)


@needs_unix_port
def test_micropython_gives_the_same_bits_with_the_heap_locked(results):
    assert_array_equal(results("micropython"), results("native"))

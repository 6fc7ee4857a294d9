"""Vectors and quaternions, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.spatial.transform import Rotation, Slerp

from compiled import micropython
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector2, Vector3, wrap_angle
from midge_tools.compiler.sources import FIRMWARE

ROTATIONS = list(Rotation.random(10, rng=1))
A, B = np.array([0.3, -4.0, 2.5]), np.array([-1.5, 0.2, 0.7])
# Either side of the series' border, and of a half turn about each axis.
AWKWARD = [
    Rotation.from_rotvec(axis * angle)
    for axis in (*np.eye(3), A / np.linalg.norm(A), -B / np.linalg.norm(B))
    for angle in (0.0, 1e-100, 1e-9, 0.0998, 0.1001, np.pi - 1e-9, np.pi, np.pi + 1e-9)
]


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def wxyz(quaternion):
    return np.array([quaternion.w, *xyz(quaternion)])


def quaternion(rotation):
    return Quaternion(*rotation.as_quat(scalar_first=True))


def test_vector_arithmetic_is_numpys():
    a, b = Vector3(*A), Vector3(*B)
    assert_allclose(xyz(3.0 * a / 8.0), 3.0 * A / 8.0)
    assert_allclose((3.0 * Vector2(*A[:2]) / 8.0).components(), 3.0 * A[:2] / 8.0)
    assert_allclose(xyz(a + b * 2.0), A + B * 2.0)
    assert_allclose(xyz(-a - b), -A - B)
    assert_allclose(xyz(a.cross(b)), np.cross(A, B))
    assert_allclose([a.dot(b), a.squared_norm(), a.norm(), a.largest()], [A @ B, A @ A, np.linalg.norm(A), 4.0])


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_a_quaternion_turns_vectors_as_its_matrix_does(rotation):
    turn = quaternion(rotation)
    assert_allclose(xyz(turn.rotate(Vector3(*A))), rotation.apply(A), atol=1e-14)
    assert_allclose(xyz(turn.conjugate().rotate(Vector3(*A))), rotation.inv().apply(A), atol=1e-14)
    assert_allclose([xyz(row) for row in turn.rows()], rotation.as_matrix(), atol=1e-14)


def test_a_product_applies_its_right_factor_first():
    first, second = ROTATIONS[:2]
    product = quaternion(second) * quaternion(first)
    assert_allclose(xyz(product.rotate(Vector3(*A))), second.apply(first.apply(A)), atol=1e-14)


def test_normalizing_keeps_the_direction():
    assert_allclose(wxyz(Quaternion(1.0, -2.0, 2.0, 4.0).normalized()), [0.2, -0.4, 0.4, 0.8])


@pytest.mark.parametrize("angle", [0.0, 1e-9, 0.01, 0.0999, 0.1001, 1.0, 3.0, 7.0])
def test_a_rotation_vector_gives_the_half_angle_quaternion(angle):
    axis = A / np.linalg.norm(A)
    expected = [np.cos(angle / 2), *(axis * np.sin(angle / 2))]
    assert_allclose(wxyz(Quaternion.from_rotation_vector(Vector3(*(axis * angle)))), expected, rtol=0, atol=4e-16)


@pytest.mark.parametrize("up", [A, -A, B * 1e-6, B * 1e6, (0, 0, 9.81), (0, 0, -9.81), (1e-5, 0, -9.81), (1, 0, 0)])
def test_levelling_points_a_vector_up_by_a_turn_about_a_horizontal_axis(up):
    turn = Quaternion.levelling(Vector3(*up))
    assert_allclose(xyz(turn.rotate(Vector3(*up))) / np.linalg.norm(up), [0, 0, 1], atol=1e-12)
    assert turn.z == 0.0


def test_levelling_a_zero_vector_is_no_turn():
    assert_allclose(wxyz(Quaternion.levelling(ZERO)), [1, 0, 0, 0])


def test_plane_vectors_are_complex_numbers():
    a, b, p, q = Vector2(3.0, -4.0), Vector2(0.5, 2.0), 3 - 4j, 0.5 + 2j
    found = [complex(*one.components()) for one in (a + b * 2.0, -a - b, a.normalized(), a.rotated(0.7))]
    assert_allclose(found, [p + 2 * q, -p - q, p / 5, p * np.exp(0.7j)])
    assert_allclose(complex(a.dot(b), a.cross(b)), p.conjugate() * q)
    assert (a.norm(), a.squared_norm()) == (5.0, 25.0)


@pytest.mark.parametrize("angle", [0.0, 3.1, -3.1, 3.2, -3.2, 7.0, -1000.0])
def test_a_wrapped_angle_is_the_principal_one(angle):
    assert wrap_angle(angle) == pytest.approx(np.angle(np.exp(1j * angle)), abs=1e-12)


def assert_same_turns(found, expected, tolerance):
    assert_allclose(np.linalg.norm(found, axis=1), 1.0, atol=1e-15)
    assert (Rotation.from_quat(found, scalar_first=True) * expected.inv()).magnitude().max() < tolerance


def test_rotation_vectors_and_axes_are_scipys_at_any_length_and_either_sign(run):
    def convert(quaternions):
        from midge.numerics.spatial import Quaternion

        rows = []
        for numbers in quaternions:
            turn = Quaternion(*numbers)
            axis, angle = turn.axis_angle()
            back = Quaternion.from_axis_angle(axis * 7.0, angle)
            rows.append(turn.rotation_vector().components() + axis.components() + (angle,) + back.components())
        return rows

    rotations = Rotation.concatenate(ROTATIONS + AWKWARD)
    for scale in (1.0, -1.0, 1e-3, -40.0):
        found = np.array(run(convert, (rotations.as_quat(scalar_first=True) * scale).tolist()))
        assert_allclose(found[:, :3], rotations.as_rotvec(), rtol=1e-15)
        assert_allclose(np.linalg.norm(found[:, 3:6], axis=1), 1.0, rtol=1e-15)
        assert_allclose(found[:, 6], rotations.magnitude(), rtol=1e-15)
        assert_same_turns(found[:, 7:], rotations, 3e-15)


def test_a_matrix_gives_its_quaternion_even_at_a_half_turn(run):
    def convert(matrices):
        from midge.numerics.spatial import Quaternion

        return [Quaternion.from_matrix(rows).components() for rows in matrices]

    rotations = Rotation.concatenate([Rotation.random(100, rng=2), *AWKWARD])
    assert_same_turns(run(convert, rotations.as_matrix().tolist()), rotations, 1e-15)
    assert_same_turns(run(convert, rotations.as_matrix().round(2).tolist()), rotations, 0.02)


def euler_both_ways(angles):
    from midge.numerics.spatial import Quaternion

    turns = [Quaternion.from_euler(*one) for one in angles]
    return [turn.components() for turn in turns], [turn.scaled(-3.0).euler() for turn in turns]


def test_euler_angles_are_scipys(run):
    angles = np.random.default_rng(3).uniform(-1, 1, (100, 3)) * [np.pi, 1.5, np.pi]
    turns, found = run(euler_both_ways, angles.tolist())
    assert_same_turns(turns, Rotation.from_euler("ZYX", angles[:, ::-1]), 1e-15)
    assert_allclose(found, angles, atol=1e-14, rtol=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_euler_angles_keep_the_attitude_all_the_way_into_gimbal_lock(run, sign):
    angles = np.array([[0.4, sign * (np.pi / 2 - gap), -2.5] for gap in [*10.0 ** -np.arange(1, 17), 0.0]])
    found = np.array(run(euler_both_ways, angles.tolist())[1])
    error = Rotation.from_euler("ZYX", found[:, ::-1]) * Rotation.from_euler("ZYX", angles[:, ::-1]).inv()
    assert error.magnitude().max() < 4e-15
    assert_allclose(found[-1], [0.0, sign * np.pi / 2, -2.5 - sign * 0.4], atol=1e-15)


@pytest.mark.parametrize("sign", [1.0, -1.0])
@pytest.mark.parametrize("end", [ROTATIONS[1], ROTATIONS[0], ROTATIONS[0] * Rotation.from_rotvec([0, 1e-9, 0])])
def test_slerp_is_scipys_and_goes_the_shorter_way(end, sign):
    fractions = [0.0, 0.3, 1.0]
    found = [wxyz(quaternion(ROTATIONS[0]).slerp(quaternion(end).scaled(sign), one)) for one in fractions]
    assert_same_turns(found, Slerp([0, 1], Rotation.concatenate([ROTATIONS[0], end]))(fractions), 2e-15)


@pytest.mark.parametrize("numbers", [(0.3, 1.0, -2.0, 0.5), (-1.0, 0.0, 0.0, 0.0), (0.0, 1e-9, 0, 0), (2, 0, 3.1, 0)])
def test_exp_log_and_inverse_are_those_of_the_quaternions_matrix(numbers):
    w, x, y, z = numbers
    matrix = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
    exponential = expm(matrix)[:, 0]
    assert_allclose(wxyz(Quaternion(*numbers).exp()), exponential, atol=1e-13)
    assert_allclose(wxyz(Quaternion(*exponential).log()), numbers, atol=1e-13)
    assert_allclose(wxyz(Quaternion(*numbers).inverse()), np.linalg.inv(matrix)[:, 0], atol=1e-15)


def test_the_log_of_a_negative_number_is_a_half_circle():
    assert_allclose(wxyz(Quaternion(-2.0, 0.0, 0.0, 0.0).log()), [np.log(2), np.pi, 0, 0])
    assert_allclose(wxyz(Quaternion(-1.0, 0.0, 1e-12, 0.0).log()), [0, 0, np.pi - 1e-12, 0], rtol=1e-15)


@pytest.mark.parametrize("method", ["normalized", "inverse", "log", "rotation_vector", "axis_angle", "euler"])
def test_the_zero_quaternion_is_no_rotation(run, method):
    def call(method):
        from midge.numerics.spatial import Quaternion

        getattr(Quaternion(0.0, 0.0, 0.0, 0.0), method)()

    with pytest.raises((ZeroDivisionError, ValueError)):
        run(call, method)


def test_no_turn_has_the_x_axis():
    axis, angle = IDENTITY.axis_angle()
    assert (axis.components(), angle) == ((1.0, 0.0, 0.0), 0.0)


def test_the_flight_stack_loads_no_group_and_a_group_loads_only_what_it_uses(tmp_path):
    script = """
        import sys
        from midge.estimation import attitude
        from midge.navigation import wall_follower
        from midge.numerics import spatial

        def groups():
            return sorted(name[-3:] for name in sys.modules if name.startswith("midge.numerics.spatial._s"))

        print(groups(), hasattr(spatial, "SE4"))
        from midge.numerics.spatial import SE3
        print(groups(), all(hasattr(spatial, name) for name in spatial.__all__))
    """
    (tmp_path / "midge").symlink_to(FIRMWARE)
    assert micropython(tmp_path, script).splitlines() == ["[] False", "['se3', 'so3'] True"]

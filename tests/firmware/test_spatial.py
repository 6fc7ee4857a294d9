"""Vectors and quaternions, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from midge.numerics.spatial import ZERO, Quaternion, Vector3

ROTATIONS = list(Rotation.random(10, rng=1))
A, B = np.array([0.3, -4.0, 2.5]), np.array([-1.5, 0.2, 0.7])


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def wxyz(quaternion):
    return np.array([quaternion.w, *xyz(quaternion)])


def quaternion(rotation):
    return Quaternion(*rotation.as_quat(scalar_first=True))


def test_vector_arithmetic_is_numpys():
    a, b = Vector3(*A), Vector3(*B)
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
    assert_allclose(wxyz(Quaternion.from_rotation_vector(Vector3(*(axis * angle)))), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("up", [A, -A, B * 1e-6, B * 1e6, (0, 0, 9.81), (0, 0, -9.81), (1e-5, 0, -9.81), (1, 0, 0)])
def test_levelling_points_a_vector_up_by_a_turn_about_a_horizontal_axis(up):
    turn = Quaternion.levelling(Vector3(*up))
    assert_allclose(xyz(turn.rotate(Vector3(*up))) / np.linalg.norm(up), [0, 0, 1], atol=1e-12)
    assert turn.z == 0.0


def test_levelling_a_zero_vector_is_no_turn():
    assert_allclose(wxyz(Quaternion.levelling(ZERO)), [1, 0, 0, 0])

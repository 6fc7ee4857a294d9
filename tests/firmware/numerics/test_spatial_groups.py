"""The four Lie groups, against their matrices and SciPy's matrix exponential."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm, expm_frechet
from scipy.spatial.transform import Rotation

from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff
from midge.numerics.spatial import SE2, SE3, SO3, Quaternion, Twist, Vector3, Wrench

# Each group's matrix is these rows and columns of SE3's, and its tangent these components of a twist.
GROUPS = {
    "SO2": ([0, 1], [5]),
    "SE2": ([0, 1, 3], [0, 1, 5]),
    "SO3": ([0, 1, 2], [3, 4, 5]),
    "SE3": ([0, 1, 2, 3], [0, 1, 2, 3, 4, 5]),
}
ANGLES = [0.0, 1e-170, 1e-9, 1e-4, 0.0998, 0.09999, 0.10001, 0.5, 2.0, 3.0, np.pi - 1e-9]  # series end at 0.1
every_group = pytest.mark.parametrize("name", GROUPS)


def hat(name, tangent):
    places, components = GROUPS[name]
    twist = np.zeros(6)
    twist[components] = tangent
    matrix = np.zeros((4, 4))
    matrix[:3] = np.c_[np.cross(np.eye(3), twist[3:]), twist[:3]]
    return matrix[np.ix_(places, places)]


def tangents(name, seed, angles=ANGLES):
    components, random = GROUPS[name][1], np.random.default_rng(seed)
    twists = np.zeros((len(angles), 6))
    twists[:, components] = random.uniform(-1, 1, (len(angles), len(components)))
    twists[:, 3:] *= np.c_[angles] / np.linalg.norm(twists[:, 3:], axis=1, keepdims=True)
    return twists[:, components]


def exercise(name, first, second, matrix, point, with_derivatives=False):
    """Every operation. `matrix` is that of exp(first). With derivatives, each result is its slope along `second`."""
    from midge.numerics import spatial

    group = getattr(spatial, name)

    def tangent(numbers):
        if name == "SE3":
            return spatial.Twist(spatial.Vector3(*numbers[:3]), spatial.Vector3(*numbers[3:]))
        return numbers[0] if name == "SO2" else spatial.Vector3(*numbers)

    def listed(tangent):
        return [tangent] if name == "SO2" else tangent.components()

    if with_derivatives:
        from midge.numerics.autodiff import Dual

        moving = group.exp(tangent([Dual(first[i], second[i]) for i in range(len(first))]))
        results = list(moving.matrix())
        results += [listed(moving.log()), listed(group.from_matrix(moving.matrix()).log())]
        return [[getattr(number, "derivative", 0.0) for number in row] for row in results]
    a, b = group.exp(tangent(first)), group.exp(tangent(second))
    return {
        "identity": group.identity().matrix(),
        "exp": a.matrix(),
        "log": listed(group.from_matrix(matrix).log()),
        "compose": a.compose(b).matrix(),
        "product": (a * b).normalized().matrix(),
        "inverse": a.inverse().matrix(),
        "act": a.act((spatial.Vector2 if len(point) == 2 else spatial.Vector3)(*point)).components(),
        "hat": group.hat(tangent(first)),
        "vee": listed(group.vee(group.hat(tangent(first)))),
        "adjoint": a.adjoint(),
        "plus": b.plus(tangent(first)).matrix(),
        "minus": listed((b * a).minus(b)),
        "interpolate": b.interpolate(b * a, 0.3).matrix(),
    }


def check_group(run, name, angles, tolerance):
    point = [0.3, -0.8, 0.5][: int(name[2])]
    for first, second in zip(tangents(name, 1, angles), tangents(name, 2, angles[::-1]), strict=True):
        a, b = expm(hat(name, first)), expm(hat(name, second))
        basis = np.array([hat(name, one) for one in np.eye(len(first))])
        carried = (a @ basis @ np.linalg.inv(a)).reshape(len(first), -1)
        expected = {
            "identity": np.eye(len(a)),
            "exp": a,
            "log": first,
            "compose": a @ b,
            "product": a @ b,
            "inverse": np.linalg.inv(a),
            "act": (a @ [*point, 1.0][: len(a)])[: len(point)],
            "hat": hat(name, first),
            "vee": first,
            "adjoint": np.linalg.lstsq(basis.reshape(len(first), -1).T, carried.T)[0].squeeze(),
            "plus": b @ a,
            "minus": first,
            "interpolate": b @ expm(0.3 * hat(name, first)),
        }
        found = run(exercise, name, first.tolist(), second.tolist(), a.tolist(), point)
        for key, value in expected.items():
            assert_allclose(found[key], value, rtol=0, atol=tolerance, err_msg=f"{key} at {first}")


@every_group
def test_each_operation_is_that_of_the_matrices(run, name):
    check_group(run, name, ANGLES, 3e-14)


@every_group
def test_duals_give_the_frechet_derivative_at_zero_and_across_the_series_border(run, name):
    for at, direction in zip(tangents(name, 3), tangents(name, 4, [1.0] * len(ANGLES)), strict=True):
        *of_exp, of_log, through_matrix = run(exercise, name, at.tolist(), direction.tolist(), None, None, True)
        assert_allclose(of_exp, expm_frechet(hat(name, at), hat(name, direction))[1], rtol=0, atol=2e-14)
        assert_allclose([of_log, through_matrix], [direction] * 2, rtol=0, atol=2e-14)


def test_the_groups_work_with_32_bit_floats_on_the_pico(run_on_pico):
    check_group(run_on_pico, "SE3", [0.0999, 3.14], 3e-6)
    check_group(run_on_pico, "SE2", [0.1001], 3e-6)


def twist(numbers):
    return Twist(Vector3(*numbers[:3]), Vector3(*numbers[3:]))


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("t", [0.0, 0.0999, 0.1001, 2.0])
def test_higher_derivatives_along_a_screw_are_powers_of_its_matrix(t, order):
    (screw,) = tangents("SE3", 5, [1.0])
    generator, along = hat("SE3", screw), twist(screw.tolist())
    found = autodiff.derivative(lambda t: [x for row in SE3.exp(along * t).matrix() for x in row], t, order=order)
    tolerance = 1e-14 * 30**order
    assert_allclose(found, (np.linalg.matrix_power(generator, order) @ expm(generator * t)).flat, atol=tolerance)
    assert_allclose(autodiff.derivative(lambda t: SE3.exp(along * t).log().components(), t, order), 0, atol=tolerance)


@pytest.mark.parametrize("at", [[0.0, 0.0, 0.0], [0.3, -1.2, 2.0]])
def test_duals_pass_through_each_conversion_and_back(at):
    def round_trips(x):
        turn = Quaternion.from_rotation_vector(Vector3(*x))
        turns = [Quaternion.from_euler(*turn.euler()), turn.scaled(2.0).log().exp(), turn.slerp(turn * turn, 0.0)]
        turns += [Quaternion.from_axis_angle(*turn.axis_angle())] * any(at)  # the axis has no derivative at zero
        return [number for one in turns for number in one.rotation_vector().components()]

    found = autodiff.jacobian(round_trips, at)
    assert_allclose(found, np.tile(np.eye(3), (3 + any(at), 1)), atol=1e-14)


@pytest.mark.parametrize("angle", [np.pi, np.pi + 1e-9, 5.0, 2 * np.pi, 40.0])
def test_from_a_half_turn_on_log_gives_the_shortest_screw_to_the_same_pose(angle):
    (spatial,), (planar,) = tangents("SE3", 6, [angle]), tangents("SE2", 6, [angle])
    found = SE3.exp(twist(spatial)).log().components()
    assert np.linalg.norm(found[3:]) <= np.pi + 1e-15
    assert_allclose(expm(hat("SE3", found)), expm(hat("SE3", spatial)), atol=1e-12)
    found = SE2.exp(Vector3(*planar)).log().components()
    assert abs(found[2]) <= np.pi
    assert_allclose(expm(hat("SE2", found)), expm(hat("SE2", planar)), atol=1e-12)


def test_twists_and_wrenches_change_frame_by_the_adjoint_and_keep_their_power():
    a, b, c, load = np.random.default_rng(7).normal(size=(4, 6))
    pose, wrench = SE3.exp(twist(c)), Wrench(Vector3(*load[:3]), Vector3(*load[3:]))
    adjoint, moved = np.array(pose.adjoint()), pose.act_on_twist(twist(a))
    assert_allclose(moved.components(), adjoint @ a)
    assert_allclose(pose.act_on_wrench(wrench).components(), np.linalg.solve(adjoint.T, load))
    assert_allclose([moved.power(pose.act_on_wrench(wrench)), twist(a).power(wrench)], a @ load)
    bracket = twist(a).cross(twist(b))
    assert_allclose(SE3.hat(bracket), hat("SE3", a) @ hat("SE3", b) - hat("SE3", b) @ hat("SE3", a), atol=1e-15)
    assert_allclose(twist(b).power(twist(a).cross_wrench(wrench)), -bracket.power(wrench))
    assert_allclose((-twist(a) + twist(b) * 2.0 - twist(c)).components(), -a + 2 * b - c)
    assert_allclose((-wrench + wrench * 5.0 - wrench).components(), 3 * load)


@every_group
def test_a_matrix_of_another_kind_is_refused(run, name):
    def convert(name, method, rows):
        from midge.numerics import spatial

        getattr(getattr(spatial, name), method)(rows)

    good = expm(hat(name, tangents(name, 8, [1.0])[0]))
    mirrored, stretched, with_nan = (good * [factor, 1, 1, 1][: len(good)] for factor in (-1, 1.1, np.nan))
    for bad in [mirrored, stretched, with_nan, good * 0] + [good.T] * name.startswith("SE"):
        with pytest.raises(ValueError, match="not that of a rotation"):
            run(convert, name, "from_matrix", bad.tolist())
    for method in ("from_matrix", "vee"):
        with pytest.raises(ValueError, match="number of rows"):
            run(convert, name, method, good[1:].tolist())
        with pytest.raises(ValueError, match="wrong length"):
            run(convert, name, method, good[:, 1:].tolist())


def test_numpy_arrays_serve_as_matrices():
    rotation = Rotation.random(rng=9)
    assert_allclose(SO3.from_matrix(rotation.as_matrix()).log().components(), rotation.as_rotvec())


def assert_within_case(found, expected, case):
    assert_allclose(found, expected, rtol=case["tolerances"]["f64"]["rel"], atol=case["tolerances"]["f64"]["abs"])


@every_case("dynamics")
def test_newton_and_euler_give_mujocos_accelerations(run, name):
    def accelerations(body):
        """Of the body's origin in world axes, and of its turning in body axes. The load acts at the origin."""
        from midge.numerics import linalg
        from midge.numerics.spatial import SE3, SO3, ZERO, Quaternion, Twist, Vector3, Wrench

        attitude, inertia = SO3(Quaternion(*body["orientation"])), body["rotational_inertia"]
        centre = SE3(SO3.identity(), Vector3(*body["center_of_mass"]))
        load = centre.inverse().act_on_wrench(Wrench(Vector3(*body["force"]), Vector3(*body["torque"])))
        motion = centre.inverse().act_on_twist(Twist(ZERO, Vector3(*body["angular_rate"])))
        spin = Vector3(*[Vector3(*row).dot(motion.angular) for row in inertia])
        net = load - motion.cross_wrench(Wrench(motion.linear * body["mass"], spin))
        change = Twist(net.force * (1 / body["mass"]), Vector3(*linalg.solve(inertia, net.torque.components())))
        at_origin = centre.act_on_twist(change)
        return (attitude.act(at_origin.linear) + Vector3(*body["gravity"])).components(), at_origin.angular.components()

    case = read_case(name)
    expected = [case["expected"]["linear_acceleration"], case["expected"]["angular_acceleration"]]
    assert_within_case(run(accelerations, case["inputs"]), expected, case)


@every_case("ode", "prescribed_rate_attitude_*")
def test_steps_of_exp_follow_a_prescribed_rate(run, name):
    def attitudes(inputs, lead):
        from math import cos, sin

        from midge.numerics.spatial import SO3, Quaternion, Vector3

        attitude, dt, taken, rows = SO3(Quaternion(*inputs["y0"])), inputs["timestep"], 0, []
        for time in inputs["times"]:
            while taken < round((time - inputs["t0"]) / dt):
                t = inputs["t0"] + (taken + lead) * dt
                # The case does not give this rate. It is the one in multicalc's test of the same case.
                attitude = attitude.plus(Vector3(0.8 * cos(1.3 * t), 0.5 * sin(0.7 * t), 1.1) * dt)
                taken += 1
            rows.append(attitude.quaternion.components())
        return rows

    case = read_case(name)
    lead = 0.5 if name.endswith("second_order") else 0.0  # the rate is read at the step's middle, or at its start
    assert_within_case(run(attitudes, case["inputs"], lead), case["expected"]["states"], case)

"""The mixer against closed forms, NumPy's pseudoinverse and SciPy's linear programs."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog

from midge.control.mixer import MET, REJECTED, SATURATED, Mixer
from midge.control.rotors import (
    ANTICLOCKWISE,
    CLOCKWISE,
    NonFiniteError,
    NonPositiveError,
    Rotor,
    RotorError,
    ThrustLimitsError,
    UncontrollableError,
    hexa,
    octo,
    quad_plus,
    quad_x,
)
from midge.numerics.spatial import Vector3
from midge.subset import floats

FRAME = (0.15, 0.016, 0.0, 5.0)
PRESETS = [quad_x, quad_plus, hexa, octo]
NO_TORQUE = Vector3(0.0, 0.0, 0.0)
WEIGHT = 0.8 * 9.81


def layout(points, spins, ratio=0.016):
    return [Rotor(Vector3(x, y, 0.0), spin, ratio, 0.0, 5.0) for (x, y), spin in zip(points, spins, strict=True)]


def lopsided(count, seed):
    """Uneven arms, bearings, ratios and limits."""
    random = np.random.default_rng(seed)
    rotors = []
    for i in range(count):
        bearing, arm = 2 * math.pi * (i + random.uniform(-0.2, 0.2)) / count, random.uniform(0.12, 0.2)
        position = Vector3(arm * math.cos(bearing), arm * math.sin(bearing), random.uniform(-0.1, 0.1))
        rotors.append(Rotor(position, (-1) ** i, *random.uniform([0.012, 0.0, 4.0], [0.02, 0.5, 7.0]).tolist()))
    return rotors


def effects(rotors):
    """Rows of thrust, roll, pitch and yaw, from r × F and the drag torque."""
    moments = [
        np.cross(components(r.position), [0, 0, 1]) + np.array([0, 0, r.spin * r.torque_per_thrust]) for r in rotors
    ]
    return np.vstack([np.ones(len(rotors)), np.transpose(moments)])


def components(vector):
    return [vector.x, vector.y, vector.z]


def shortfall(mixer):
    return np.array([mixer.thrust_shortfall, *components(mixer.torque_shortfall)])


def allocate(mixer, command):
    return mixer.allocate(float(command[0]), Vector3(*map(float, command[1:])))


def commands(rotors, count, seed=0):
    """From well inside what the rotors can do to well outside it."""
    random = np.random.default_rng(seed)
    reach = np.abs(effects(rotors)) @ [rotor.max_thrust for rotor in rotors] / 2
    return reach * ([1, 0, 0, 0] + random.uniform(-1.3, 1.3, (count, 4)) * random.uniform(0, 1, (count, 1)))


def weighted_pseudoinverse(rotors):
    roots = np.sqrt([rotor.max_thrust for rotor in rotors])
    return roots[:, None] * np.linalg.pinv(effects(rotors) * roots)


def best_by_priority(rotors, command, mix):
    """Three linear programs over (tilt scale, thrust, yaw), with rotor thrusts = mix @ wrench."""
    columns = np.column_stack([mix[:, 1:3] @ command[1:3], mix[:, 0], mix[:, 3]])
    limits = [r.max_thrust + 1e-9 for r in rotors] + [1e-9 - r.min_thrust for r in rotors]
    bounds = [(0, 1), (None, None), (None, None)]
    for axis, wanted in enumerate([1.0, command[0], command[3]]):
        low, high = (
            linprog(sign * np.eye(3)[axis], np.vstack([columns, -columns]), limits, bounds=bounds).x[axis]
            for sign in (1, -1)
        )
        bounds[axis] = (min(max(wanted, low), high),) * 2
    return np.array([bounds[1][0], *(bounds[0][0] * command[1:3]), bounds[2][0]])


@pytest.mark.parametrize("preset", [quad_x, quad_plus])
def test_quad_hovers_on_four_equal_thrusts_that_sum_back_to_its_weight(preset):
    mixer = Mixer(preset(*FRAME))
    assert mixer.allocate(WEIGHT, NO_TORQUE) == MET
    assert list(mixer.thrusts) == pytest.approx([WEIGHT / 4] * 4, rel=0, abs=1e-12)
    assert list(mixer.at_limit) == [0] * 4
    mixer.combine(mixer.thrusts)
    assert [mixer.total_thrust, *components(mixer.total_torque)] == pytest.approx([WEIGHT, 0, 0, 0], rel=0, abs=1e-12)


@pytest.mark.parametrize("prioritise", [True, False])
@pytest.mark.parametrize(("thrust", "each", "flag"), [(30.0, 5.0, 1), (-3.0, 0.0, -1)])
def test_quad_asked_for_too_much_sits_at_its_limits_and_says_so(prioritise, thrust, each, flag):
    mixer = Mixer(quad_x(*FRAME), prioritise)
    assert mixer.allocate(thrust, NO_TORQUE) == mixer.status == SATURATED
    assert list(mixer.thrusts) == pytest.approx([each] * 4, rel=0, abs=1e-12)
    assert list(mixer.at_limit) == [flag] * 4
    assert shortfall(mixer) == pytest.approx([thrust - 4 * each, 0, 0, 0], rel=0, abs=1e-12)


@pytest.mark.parametrize(
    ("torque", "faster"), [((0.05, 0, 0), [0, 1]), ((0, 0.05, 0), [1, 2]), ((0, 0, 0.01), [0, 2])], ids=str
)
def test_left_rotors_roll_rear_rotors_pitch_and_clockwise_rotors_yaw_positively(torque, faster):
    mixer = Mixer(quad_x(*FRAME))
    allocate(mixer, [8.0, *torque])
    assert [i for i, thrust in enumerate(mixer.thrusts) if thrust > 2.0] == faster


@pytest.mark.parametrize("preset", PRESETS)
def test_unsaturated_mix_is_the_pseudoinverse(preset):
    rotors = preset(*FRAME)
    mixer, command = Mixer(rotors), [9.0, 0.05, -0.08, 0.01]
    mixer.allocate(99.0, Vector3(9.0, 9.0, 9.0))
    assert allocate(mixer, command) == MET
    assert list(mixer.thrusts) == pytest.approx(np.linalg.pinv(effects(rotors)) @ command, rel=0, abs=1e-12)
    assert not shortfall(mixer).any() and not any(mixer.at_limit)


LAYOUTS = {preset.__name__: preset(*FRAME) for preset in PRESETS}
LAYOUTS |= {f"lopsided {count}.{seed}": lopsided(count, seed) for seed, count in enumerate([4, 4, 4, 5, 6, 8, 12])}
LAYOUTS["coaxial"] = layout([(r.position.x, r.position.y) for r in quad_x(*FRAME)] * 2, [1, -1, 1, -1, -1, 1, -1, 1])
LAYOUTS["one rotor without yaw"] = layout([(0.2, 0), (0.2, 0), (-0.1, 0.17), (-0.1, -0.17)], [1, -1, 1, -1])


@pytest.mark.parametrize("name", LAYOUTS)
def test_saturation_keeps_tilt_then_thrust_then_yaw_as_linear_programs_do(name):
    rotors = LAYOUTS[name]
    mixer, mix = Mixer(rotors), weighted_pseudoinverse(rotors)  # with four rotors, the only mix there is
    for command in commands(rotors, 14):
        allocate(mixer, command)
        assert effects(rotors) @ mixer.thrusts == pytest.approx(best_by_priority(rotors, command, mix), abs=1e-5)


@pytest.mark.parametrize("prioritise", [True, False])
@pytest.mark.parametrize("name", LAYOUTS)
def test_thrusts_stay_in_their_limits_and_the_report_is_true(name, prioritise):
    rotors = LAYOUTS[name]
    mixer, matrix = Mixer(rotors, prioritise), effects(rotors)
    low, high = np.array([(rotor.min_thrust, rotor.max_thrust) for rotor in rotors]).T
    statuses = set()
    for command in commands(rotors, 200):
        statuses.add(allocate(mixer, command))
        thrusts = np.array(mixer.thrusts)
        assert (low <= thrusts).all() and (thrusts <= high).all()
        assert np.abs(matrix @ thrusts + shortfall(mixer) - command).max() < 1e-9
        assert list(mixer.at_limit) == list((thrusts > high - 1e-5 * high) * 1 - (thrusts < low + 1e-5 * high))
        assert (mixer.status == SATURATED) == any(mixer.at_limit)
    assert statuses == {MET, SATURATED}


def test_too_much_yaw_costs_exactly_nothing_on_the_other_axes():
    mixer = Mixer(quad_x(*FRAME))
    mixer.allocate(WEIGHT, Vector3(0.1, -0.05, 1.0))
    assert list(shortfall(mixer)[:3]) == [0, 0, 0]
    assert 0.8 < mixer.torque_shortfall.z < 1.0


def test_plain_clamp_clips_the_pseudoinverse():
    rotors = hexa(*FRAME)
    mixer = Mixer(rotors, prioritise=False)
    for command in commands(rotors, 50):
        allocate(mixer, command)
        assert list(mixer.thrusts) == pytest.approx(np.clip(np.linalg.pinv(effects(rotors)) @ command, 0, 5))


def test_combine_sums_forces_and_moments():
    rotors, thrusts = lopsided(6, 1), [1.0, 2.0, 0.5, 4.0, 0.0, 3.0]
    mixer = Mixer(rotors)
    mixer.combine(floats(thrusts))
    assert [mixer.total_thrust, *components(mixer.total_torque)] == pytest.approx(effects(rotors) @ thrusts)


def test_hexa_far_off_centre_still_hovers():
    rotors = layout([(r.position.x + 0.09, r.position.y) for r in hexa(*FRAME)], [1, -1] * 3)
    assert np.linalg.pinv(effects(rotors))[:, 0].min() < 0  # plain least squares would pull down
    mixer = Mixer(rotors)
    assert mixer.allocate(WEIGHT, NO_TORQUE) == MET
    assert effects(rotors) @ mixer.thrusts == pytest.approx([WEIGHT, 0, 0, 0])


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, 1e300])
def test_unusable_command_is_counted_and_leaves_the_last_thrusts(axis, bad):
    mixer, command = Mixer(quad_x(*FRAME)), [8.0, 0.0, 0.0, 0.0]
    allocate(mixer, command)
    command[axis] = bad
    assert allocate(mixer, command) == REJECTED
    assert mixer.rejected == 1
    assert list(mixer.thrusts) == pytest.approx([2.0] * 4)


def test_enormous_roll_gives_full_roll():
    mixer = Mixer(quad_x(*FRAME))
    mixer.allocate(1e30, Vector3(1e30, 0.0, -1e30))
    assert list(mixer.thrusts) == pytest.approx([5, 5, 0, 0])


@pytest.mark.parametrize(
    ("frame", "error"),
    [
        ((math.nan, 0.016, 0, 5), NonFiniteError),
        ((0.15, math.inf, 0, 5), NonFiniteError),
        ((0.15, 0.016, math.nan, 5), NonFiniteError),
        ((0.15, 0.016, 0, math.inf), NonFiniteError),
        ((0.0, 0.016, 0, 5), NonPositiveError),
        ((-0.15, 0.016, 0, 5), NonPositiveError),
        ((0.15, 0.0, 0, 5), NonPositiveError),
        ((0.15, 0.016, 5, 5), ThrustLimitsError),
        ((0.15, 0.016, 6, 5), ThrustLimitsError),
        ((0.15, 0.016, -1, 5), ThrustLimitsError),
    ],
)
def test_bad_frame_raises_its_own_value_error(frame, error):
    with pytest.raises(ValueError) as caught:
        quad_x(*frame)
    assert caught.type is error


def test_bad_position_spin_and_count_are_named():
    with pytest.raises(NonFiniteError, match="position"):
        Rotor(Vector3(0.1, 0.1, math.nan), CLOCKWISE, 0.016, 0, 5)
    with pytest.raises(RotorError, match="spin"):
        Rotor(Vector3(0.1, 0.1, 0.0), 0, 0.016, 0, 5)
    with pytest.raises(RotorError, match="at most 12"):
        Mixer(octo(*FRAME) * 2)
    with pytest.raises(UncontrollableError, match="at least 4"):
        Mixer(quad_x(*FRAME)[:3])


SQUARE = [(1, 1), (-1, 1), (-1, -1), (1, -1)]


@pytest.mark.parametrize("scale", [1e-3, 0.15, 100.0])
@pytest.mark.parametrize(
    ("points", "spins", "cause"),
    [
        (SQUARE, [CLOCKWISE] * 4, "yaw"),
        (SQUARE, [CLOCKWISE, CLOCKWISE, ANTICLOCKWISE, ANTICLOCKWISE], "yaw"),
        (SQUARE, [CLOCKWISE] * 3 + [ANTICLOCKWISE], "hover"),
        ([(x + 2, y) for x, y in SQUARE], [1, -1] * 2, "hover"),
        ([(x + 2, y) for x, y in SQUARE] * 2, [1, -1] * 4, "hover"),
        ([(-2, 1e-8), (-1, -1e-8), (1, -1e-8), (2, 1e-8)], [1, -1] * 2, "roll"),
        ([(-2, -2), (-1, -1), (1, 1), (2, 2)], [1, -1] * 2, "pitch"),
        ([(0, 0)] * 4, [1, -1] * 2, "roll"),
    ],
)
def test_layout_that_cannot_control_four_axes_is_refused_at_any_size(points, spins, cause, scale):
    with pytest.raises(UncontrollableError, match=cause):
        Mixer(layout([(x * scale, y * scale) for x, y in points], spins))


@pytest.mark.parametrize(("arm", "ratio", "most"), [(0.001, 1e-6, 1e-3), (20.0, 1e-4, 1e5)])
def test_tiny_and_huge_craft_are_accepted(arm, ratio, most):
    mixer = Mixer(quad_x(arm, ratio, 0.0, most))
    mixer.allocate(2 * most, Vector3(0.0, 0.0, ratio * most))
    assert list(mixer.thrusts) == pytest.approx(most * np.array([0.75, 0.25, 0.75, 0.25]))


def test_set_up_in_32_bits_tells_a_sound_layout_from_a_flat_one():
    def in_32_bits(rotors):
        for rotor in rotors:
            rotor.position = Vector3(*np.float32(components(rotor.position)))
            rotor.torque_per_thrust, rotor.max_thrust = np.float32([rotor.torque_per_thrust, rotor.max_thrust])
        return rotors

    rotors, command = LAYOUTS["coaxial"], np.array([50.0, 0.9, 0.3, 0.1])
    mixer = Mixer(in_32_bits(layout([(r.position.x, r.position.y) for r in rotors], [r.spin for r in rotors])))
    allocate(mixer, command)
    assert isinstance(mixer.thrust_shortfall, np.float32)
    best = best_by_priority(rotors, command, weighted_pseudoinverse(rotors))
    assert effects(rotors) @ mixer.thrusts == pytest.approx(best, abs=1e-4)
    with pytest.raises(UncontrollableError, match="pitch"):
        Mixer(in_32_bits(layout([(0.07 * k, 0.03 * k) for k in (-3, -1, 1, 3)], [1, -1] * 2)))

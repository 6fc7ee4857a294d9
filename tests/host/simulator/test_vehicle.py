"""Vehicle files, and replacing a vehicle's rotors."""

import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pytest

from midge.control.rotors import ANTICLOCKWISE, CLOCKWISE, hexa, octo, quad_plus, quad_x
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from midge_tools.errors import MidgeError
from simulated import EXAMPLE_VEHICLES, load_text, numbers, reference_text, run

FULL = reference_text()
HEAD = FULL[: FULL.index("[[rotors]]")]
SHORT = 'layout = "quad_x"\nmass = 1.2\nwheelbase = 0.45\nhover_throttle = 0.45\n'
FIRST = "position = [0.125, 0.125, 0]"
INERTIA = "[0.008, 0.008, 0.015]"
SQUARE = [[0.125, 0.125, 0], [-0.125, 0.125, 0], [-0.125, -0.125, 0], [0.125, -0.125, 0]]


def with_rotors(positions, spins=(), head=HEAD):
    return head + "".join(
        f"[[rotors]]\nposition = {position}\n" + (f'spin = "{spin}"\n' if spin else "")
        for position, spin in itertools.zip_longest(positions, spins)
    )


def spins_of(vehicle):
    return "".join(rotor.spin[0] for rotor in vehicle.rotors)


def test_the_default_vehicle_is_the_mixers_example():
    airframe = Vehicle.load().airframe()
    assert airframe.mass == 0.8
    for motor, expected in zip(airframe.motors, quad_x(0.15, 0.016, 0.0, 5.0), strict=True):
        rotor = motor.rotor()
        assert numbers(rotor.position) == pytest.approx(numbers(expected.position), abs=1e-6)
        assert (rotor.spin, rotor.torque_per_thrust, rotor.max_thrust) == pytest.approx((expected.spin, 0.016, 5.0))


def test_the_reference_vehicle_has_the_reference_rotors():
    vehicle = Vehicle.load("reference")
    assert (vehicle.name, vehicle.mass, len(vehicle.rotors), vehicle.battery) == ("reference", 1.0, 4, None)
    for rotor in vehicle.rotors:
        assert (rotor.thrust, rotor.speed, rotor.pulses) == ((7.5e-7, -1.325e-3, 0.55), (1.33, -1466.67), (1100, 2000))
        assert rotor.torque == pytest.approx(np.divide(rotor.thrust, 10), rel=1e-12)


@pytest.mark.parametrize(
    ("layout", "wheelbase", "mass", "inches"),
    [("quad_x", 0.092, 0.03, 1.8), ("quad_x", 0.225, 0.65, 5), ("quad_x", 0.58, 2.5, 13), ("hexa", 0.55, 2.0, 9)],
)
def test_the_radius_takes_in_the_propellers_that_such_a_frame_carries(tmp_path, layout, wheelbase, mass, inches):
    text = f'layout = "{layout}"\nmass = {mass}\nwheelbase = {wheelbase}\nhover_throttle = 0.5\n'
    vehicle = load_text(tmp_path, text)
    assert vehicle.radius == vehicle.airframe().radius == pytest.approx((wheelbase + 0.0254 * inches) / 2, abs=0.01)


def test_the_radius_is_measured_from_the_centre_of_mass_and_is_no_smaller_for_stacked_rotors(tmp_path):
    assert load_text(tmp_path, FULL).radius == 0.28  # 0.177 m arms, and 8-inch propellers
    assert load_text(tmp_path, "centre_of_mass = [0.02, 0.02, 0]\n" + FULL).radius == 0.31
    stacked = SQUARE + [[x, y, -0.05] for x, y, _ in SQUARE]
    assert load_text(tmp_path, with_rotors(stacked, ["cw", "ccw"] * 2 + ["ccw", "cw"] * 2)).radius == 0.28


@pytest.mark.parametrize("text", [FULL, SHORT])
def test_a_stated_radius_is_used_and_an_impossible_one_refused(tmp_path, text):
    assert load_text(tmp_path, "radius = 0.4\n" + text).airframe().radius == 0.4
    for radius, cause in (("40", "in m, not inches, cm or mm"), ("0.127", "hub is already"), ("nan", "give 0.01 to")):
        with pytest.raises(MidgeError, match=cause):
            load_text(tmp_path, f"radius = {radius}\n" + text)


def test_a_stated_radius_follows_rotors_that_are_moved():
    vehicle = Vehicle.load()
    assert vehicle.radius == 0.25
    vehicle.replace_rotors(replace(rotor, position=np.multiply(rotor.position, 2.0)) for rotor in vehicle.rotors)
    assert vehicle.radius == pytest.approx(0.49)  # arms and blades of 0.47 m, and the same 2 cm for the guards


def test_the_airframe_can_be_wrong_on_purpose():
    airframe = Vehicle.load().airframe(mass_scale=1.15, thrust_scale=0.85)
    assert (airframe.mass, airframe.motors[0].thrust_at(2000.0)) == pytest.approx((0.92, 4.25))
    assert (*numbers(airframe.inertia), airframe.battery.endurance) == (0.004, 0.004, 0.007, 900)
    with pytest.raises(MidgeError, match="mass_scale must be from"):
        Vehicle.load().airframe(mass_scale=0)
    with pytest.raises(MidgeError, match=r"rotors lift 1\.02 kg of its 1\.2,"):  # 4 × 2.5 N
        Vehicle.load().airframe(mass_scale=1.5, thrust_scale=0.5)


def test_a_file_may_name_its_vehicle_and_spell_centre_either_way(tmp_path):
    vehicle = load_text(tmp_path, 'name = "Lab quad"\ncenter_of_mass = [0.01, 0, 0]\n' + FULL)
    assert (vehicle.name, vehicle.centre_of_mass) == ("Lab quad", (0.01, 0, 0))


@pytest.mark.parametrize(
    ("frame", "centre", "inertia", "positions"),
    [
        (
            "forward-left-up",
            [0.01, 0.02, 0.03],
            [[0.008, 0.0001, 0.0002], [0.0001, 0.009, 0.0003], [0.0002, 0.0003, 0.015]],
            [[0.1, 0.2, 0.05], [-0.1, 0.2, 0], [-0.1, -0.2, 0], [0.1, -0.2, 0]],
        ),
        (
            "Forward Right Down",
            [0.01, -0.02, -0.03],
            [[0.008, -0.0001, -0.0002], [-0.0001, 0.009, 0.0003], [-0.0002, 0.0003, 0.015]],
            [[0.1, -0.2, -0.05], [-0.1, -0.2, 0], [-0.1, 0.2, 0], [0.1, 0.2, 0]],
        ),
        (
            "right-up-forward",
            [-0.02, 0.03, 0.01],
            [[0.009, -0.0003, -0.0001], [-0.0003, 0.015, 0.0002], [-0.0001, 0.0002, 0.008]],
            [[-0.2, 0.05, 0.1], [-0.2, 0, -0.1], [0.2, 0, -0.1], [0.2, 0, 0.1]],
        ),
    ],
)
def test_the_three_frames_describe_one_vehicle(tmp_path, frame, centre, inertia, positions):
    head = f'frame = "{frame}"\ncentre_of_mass = {centre}\n' + HEAD.replace(INERTIA, str(inertia))
    vehicle = load_text(tmp_path, with_rotors(positions, head=head))
    assert vehicle.centre_of_mass == (0.01, 0.02, 0.03)
    assert vehicle.inertia == ((0.008, 0.0001, 0.0002), (0.0001, 0.009, 0.0003), (0.0002, 0.0003, 0.015))
    assert (vehicle.rotors[0].position, spins_of(vehicle)) == ((0.1, 0.2, 0.05), "caca")
    assert numbers(vehicle.airframe().motors[0].position) == pytest.approx([0.09, 0.18, 0.02])


def test_three_moments_are_in_the_files_frame_too(tmp_path):
    vehicle = load_text(tmp_path, SHORT + 'frame = "unity"\ninertia = [0.012, 0.02, 0.011]')
    assert np.diag(vehicle.inertia).tolist() == [0.011, 0.012, 0.02]


@pytest.mark.parametrize("frame", ["frd", "ruf"])
def test_a_frame_does_not_change_the_short_forms_estimates(tmp_path, frame):
    plain, framed = load_text(tmp_path, SHORT), load_text(tmp_path, SHORT + f'frame = "{frame}"')
    assert (plain.rotors, plain.inertia) == (framed.rotors, framed.inertia)


def test_spins_alternate_in_whatever_order_the_rotors_are_listed(tmp_path):
    for order in itertools.permutations(range(4)):
        vehicle = load_text(tmp_path, with_rotors([SQUARE[index] for index in order]))
        assert spins_of(vehicle) == "".join("caca"[index] for index in order)
    assert spins_of(Vehicle.load(EXAMPLE_VEHICLES / "hexacopter.toml")) == "cacaac"


def test_one_spin_sets_the_others(tmp_path):
    vehicle = load_text(tmp_path, with_rotors(SQUARE, [None, "CW"]))
    assert [motor.spin for motor in vehicle.airframe().motors] == [ANTICLOCKWISE, CLOCKWISE] * 2


def test_a_coaxial_craft_loads_with_its_spins_given(tmp_path):
    assert spins_of(load_text(tmp_path, with_rotors(SQUARE * 2, ["cw"] * 4 + ["ccw"] * 4))) == "ccccaaaa"


def test_a_rotor_overrides_what_the_rotors_share():
    rotors = Vehicle.load(EXAMPLE_VEHICLES / "lopsided.toml").rotors
    assert [(rotor.lag, rotor.pulses) for rotor in rotors] == [(0.03, (1000, 2000))] * 3 + [(0.045, (1000, 2000))]


@pytest.mark.parametrize("layout", [quad_x, quad_plus, hexa, octo])
@pytest.mark.parametrize(("mass", "wheelbase", "throttle"), [(0.025, 0.065, 0.6), (0.6, 0.22, 0.15), (30, 1.6, 0.9)])
def test_the_short_form_hovers_at_its_throttle(tmp_path, layout, mass, wheelbase, throttle):
    text = f'layout = "{layout.__name__}"\nmass = {mass}\nwheelbase = {wheelbase}\nhover_throttle = {throttle}\n'
    vehicle = load_text(tmp_path, text + "[rotor]\npulses = [1100, 1900]")
    for motor, preset in zip(vehicle.airframe().motors, layout(wheelbase / 2, 0.01, 0.0, 1.0), strict=True):
        assert (*numbers(motor.position), motor.spin) == pytest.approx((*numbers(preset.position), preset.spin))
    world = run(make_world(vehicle, seed=0, position=(0, 0, 20)), 2.0, 1100 + 800 * throttle)  # out of ground effect
    assert numbers(world.body.position) == pytest.approx([0, 0, 20], abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [FULL.replace("version = 1", ""), "\ufeff" + FULL.replace("\n", "\r\n"), FULL.replace("mass = 1.0", "Mass = 1")],
    ids=["no version", "Windows", "capitals"],
)
def test_harmless_differences_give_the_same_vehicle(tmp_path, text):
    vehicle = load_text(tmp_path, text)
    assert (vehicle.mass, vehicle.rotors) == (1.0, Vehicle.load("reference").rotors)


def changed(old, new, text=FULL):
    assert old in text
    return text.replace(old, new, 1)


REFUSALS = [
    ("", "'mass' is missing"),
    ("mass = ", "not valid TOML"),
    (changed("version = 1", "version = 2\nwings = 2"), "version is 2, but this midge reads only version = 1"),
    (changed("mass =", "mas ="), "unknown key 'mas'; did you mean 'mass'?"),
    ("center_of_mass = [0, 0, 0]\ncentre_of_mass = [0, 0, 0]\n" + FULL, "'centre_of_mass' is given twice"),
    ("name = 7\n" + FULL, "name is 7; give text"),
    (changed("lag =", "lags ="), "unknown key 'lags' in [rotor]"),
    (changed(FIRST, FIRST + "\ntilt = 3"), "unknown key 'tilt' in [rotor 1]"),
    (FULL + "mass = 2", "'mass' is below [[rotors]], so it belongs to the last rotor"),
    ('frame = "ned"\n' + FULL, "frame is 'ned'; choose forward-left-up"),
    (changed("mass = 1.0", 'mass = "1 kg"'), "mass has '1 kg'; give a plain number"),
    (changed("mass = 1.0", "mass = true"), "mass has True"),
    (changed("mass = 1.0", "mass = nan"), "mass has nan"),
    (changed("mass = 1.0", "mass = " + "9" * 400), "mass has 999"),
    (changed("mass = 1.0", "mass = 1000"), "mass has 1000; give 0.005 to 150, in kg, not grams"),
    (changed("1.2\nwheelbase = 0.45", "25\nwheelbase = 0.065", SHORT), "mass is 25, which is too much for rotors"),
    (changed("mass = 1.0", "mass = 4"), "cannot lift itself: mass is 4 kg, and the rotors' thrust lifts 3.6 kg"),
    ("centre_of_mass = [0.1, 0, 0]\n" + changed("= 1.0", "= 3"), "cannot lift itself and stay level"),
    (changed("[1100,", "[1600,"), "cannot come down"),
    ("centre_of_mass = [0.2, 0, 0]\n" + FULL, "no control authority"),
    ("centre_of_mass = [0, 0, 12]\n" + FULL, "centre_of_mass has 12; give -3 to 3, in m, not cm or mm"),
    (changed(f"inertia = {INERTIA}", ""), "'inertia' is missing"),
    (changed(INERTIA, "0.008"), "inertia is 0.008; give a list of 3 numbers"),
    (changed(INERTIA, "[8, 8, 15]"), "inertia has a moment of 8, which puts the mass 2.83 m from its axis"),
    (changed(INERTIA, "[8e-6, 8e-6, 15e-6]"), "inertia has a moment of 8e-06"),
    (changed(INERTIA, "[0.008, 0.008, 0.02]"), "none may exceed the sum of the others"),
    (changed(INERTIA, "[0.008, -0.008, 0.015]"), "all must be positive"),
    (changed(INERTIA, "[[0.008, 0.009, 0], [0.009, 0.008, 0], [0, 0, 0.015]]"), "all must be positive"),
    (changed(INERTIA, "[[0.008, 0.001, 0], [0, 0.008, 0], [0, 0, 0.015]]"), "inertia is not symmetric"),
    (changed(INERTIA, "[[0.008, 0], [0, 0.008], [0, 0]]"), "a row of inertia is [0.008, 0]"),
    (HEAD, "'rotors' is missing"),
    ("rotors = []\n" + HEAD, "'rotors' must list at least one table"),
    ("rotors = 4\n" + HEAD, "'rotors' must list at least one table"),
    (changed("[rotor]", "[[rotor]]"), "write [[rotors]] above each rotor"),
    (with_rotors(SQUARE[:3]), "'rotors' lists 3; control of four axes takes 4 to 12"),
    (with_rotors([*SQUARE, [0.2, 0, 0]]), "the spins of 5 rotors cannot alternate"),
    (with_rotors(SQUARE * 2), "rotors 1 and 5 lie the same way from the middle"),
    (with_rotors(SQUARE, ["cw", "cw"]), "the spins that are given do not alternate"),
    (with_rotors(SQUARE, ["cw"] * 4), "no control authority"),
    (with_rotors(SQUARE, ["cw", "cw", "ccw", "ccw"]), "no control authority"),
    (changed(FIRST, FIRST + "\nspin = 1"), "rotor 1's spin is 1; choose clockwise"),
    (changed(FIRST, ""), "rotor 1's position is missing"),
    (changed(FIRST, "position = [125, 125, 0]"), "rotor 1's position has 125; give -3 to 3, in m, not cm or mm"),
    (changed(FIRST, "position = [0,106066, 0,106066, 0]"), "decimal comma makes two of one: if 0,106066 is one"),
    ("centre_of_mass = [0, 0, 0,1]\n" + FULL, "decimal comma makes two of one: if 0,1 is one"),
    (changed(FIRST, "position = [0.1, 0.1]"), "rotor 1's position is [0.1, 0.1]; give a list of 3"),
    (changed("lag = 0.05", ""), "rotor 1's lag is missing; give it there, or under [rotor]"),
    (changed("lag = 0.05", "lag = 50"), "rotor.lag has 50; give 0.001 to 1, in s, not ms"),
    (FULL + "lag = 0", "rotor 4's lag has 0"),
    (changed("[1100, 2000]", "[1.1, 2]"), "rotor.pulses has 1.1; give 5 to 3000, in µs, not ms"),
    (changed("[1100, 2000]", "[2000, 1100]"), "give the shortest pulse, then the longest"),
    (changed("[7.5e-7, -1.325e-3, 0.55]", "[0, 0, 0]"), "rotor.thrust gives no thrust"),
    (changed("[7.5e-7, -1.325e-3, 0.55]", "[0, -1e-4, 0.9]"), "rotor 1: the thrust curve must rise"),
    (changed("[7.5e-7, -1.325e-3, 0.55]", "[7.5e-6, -1.325e-2, 5.5]"), "a thrust curve gives kg"),
    (changed("[7.5e-8, -1.325e-4, 0.055]", "[-7.5e-8, 1.325e-4, -0.055]"), "rotor.torque must be positive"),
    (changed("[7.5e-8, -1.325e-4, 0.055]", "[0, 0, 0.6]"), "rotor.torque, over the full thrust, has 0.6667;"),
    (changed("[7.5e-7, -1.325e-3, 0.55]", "[0.55, -1.325e-3, 7.5e-7]"), "rotor.thrust lifts 2.2e+06 kg at 2000 µs"),
    (changed("[7.5e-8, -1.325e-4, 0.055]", "[0, 1e-4, -0.19]"), "rotor 1: torque_per_thrust must be positive"),
    (changed("[1.33, -1466.67]", "[-1466.67, 1.33]"), "rotor.speed must rise with the pulse"),
    (changed("[1.33, -1466.67]", "[25, -27500]"), "in rad/s, not rpm"),
    (changed("[1.33, -1466.67]", "[1.33, -2400]"), "rotor 1's speed line has it standing still in a hover"),
    (FULL + "[drag]\narea = 200", "drag.area has 200; give 0 to 2, in m², not cm²"),
    ("drag = 0.3\n" + FULL, "'drag' must be a table"),
    (FULL + "[battery]\nfull = 16.2\nempty = 14", "'endurance' is missing; [battery] needs"),
    (FULL + "[battery]\nfull = 16.2\nempty = 14\nendurance = 12", "in s, not minutes"),
    (FULL + "[battery]\nfull = 14\nempty = 16\nendurance = 600", "it must be less than battery.full"),
    (changed("hover_throttle = 0.45", "hover_throttle = 45", SHORT), "hover_throttle has 45; give 0.15 to 0.9"),
    (changed("wheelbase = 0.45", "wheelbase = 450", SHORT), "wheelbase has 450; give 0.03 to 3, in m"),
    (changed("wheelbase = 0.45", "", SHORT), "'wheelbase' is missing; the short form needs"),
    (changed("quad_x", "tri", SHORT), "layout is 'tri'; choose quad_x, quad_plus, hexa, octo"),
    ("wheelbase = 0.3\n" + FULL, "'wheelbase' belongs to the short form"),
    (SHORT + "[rotor]\nthrust = [0, 1e-3, -1]", "rotor.thrust follows from hover_throttle"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[message[:40] for _, message in REFUSALS])
def test_a_bad_file_is_refused_by_name_key_and_cause(tmp_path, text, message):
    with pytest.raises(MidgeError, match=re.escape(f"{tmp_path / 'craft.toml'}: ") + ".*" + re.escape(message)):
        load_text(tmp_path, text)


def test_a_missing_vehicle_is_named(tmp_path):
    with pytest.raises(MidgeError, match="unknown vehicle 'defualt': choose default, reference, or give the path"):
        Vehicle.load("defualt")
    with pytest.raises(MidgeError, match=r"none\.toml: No such file"):
        Vehicle.load(tmp_path / "none.toml")


def test_replaced_rotors_can_be_read_back_and_reach_the_airframe():
    vehicle = Vehicle.load()
    rotors = [replace(vehicle.rotors[0], position=[0.12, 0.13, 0.01], lag=0.06), *vehicle.rotors[1:]]
    vehicle.replace_rotors(iter(rotors))
    rotors[0].position[0] = 9.0  # the vehicle keeps its own copy
    assert (vehicle.rotors[0].position, vehicle.rotors[1:]) == ((0.12, 0.13, 0.01), tuple(rotors[1:]))
    assert vehicle.airframe().motors[0].lag == 0.06
    assert Vehicle.load().rotors[0].lag == 0.03


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rotors: [], "the list of rotors is empty"),
        (lambda rotors: rotors[:3], "the list of rotors has 3, but the vehicle has 4"),
        (lambda rotors: rotors * 2, "the list of rotors has 8, but the vehicle has 4"),
        (lambda rotors: [*rotors[:3], replace(rotors[3], position=(0.1, 0.1))], "rotor 4's position is (0.1, 0.1)"),
        (lambda rotors: [*rotors[:3], replace(rotors[3], lag=math.nan)], "rotor 4's lag has nan"),
        (lambda rotors: [*rotors[:3], replace(rotors[3], spin=1)], "rotor 4's spin is 1"),
        (lambda rotors: [*rotors[:3], None], "rotor 4 is None"),
        (lambda rotors: [replace(rotor, spin="clockwise") for rotor in rotors], "no control authority"),
        (lambda rotors: [replace(rotor, position=(0, 0, 0)) for rotor in rotors], "no control authority"),
        (lambda rotors: [replace(rotor, pulses=(1000, 1500)) for rotor in rotors], "cannot lift itself"),
    ],
)
def test_a_refused_list_of_rotors_changes_nothing(change, message):
    vehicle = Vehicle.load()
    with pytest.raises(ValueError, match=re.escape(message)):
        vehicle.replace_rotors(change([replace(rotor, lag=0.05) for rotor in vehicle.rotors]))
    assert vehicle.rotors == Vehicle.load().rotors

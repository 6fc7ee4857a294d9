"""The rigid body, against conserved quantities, closed forms and MuJoCo."""

import math

import mujoco
import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation
from scipy.special import ellipk, ellipkm1

from midge.numerics.spatial import Vector3
from midge_host.simulator import scenes
from midge_host.simulator.rigid_body import RigidBody
from simulated import numbers, record_scene, simulator

FULL_INERTIA = np.array([[0.02, 0.003, -0.002], [0.003, 0.03, 0.004], [-0.002, 0.004, 0.041]])

# The wheel: a 2 kg hoop of radius 0.3 m, 0.15 m from its pivot.
ABOUT_AXLE, ACROSS, WEIGHT_MOMENT = 0.18, 0.135, 2.0 * 9.81 * 0.15


def irregular_body():
    return scenes.Scene(RigidBody(1.5, FULL_INERTIA.tolist(), gravity=0.0), Vector3(1.0, -2.0, 1.5))


def rotations(quaternions):
    return Rotation.from_quat(quaternions, scalar_first=True)


def tensor_of(body):
    return np.array([numbers(row) for row in (body.inertia.x, body.inertia.y, body.inertia.z)])


def mujoco_body(inside, gravity):
    option = f'<option timestep="0.00025" integrator="RK4" gravity="0 0 {-gravity}"/>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco>{option}<worldbody><body>{inside}</body></worldbody></mujoco>")
    return model, mujoco.MjData(model)


@pytest.mark.parametrize("make", [irregular_body, scenes.tape_roll, lambda: scenes.phone(1)])
def test_a_free_body_keeps_its_energy_and_angular_momentum_for_a_minute(make):
    scene = make()
    inertia, first = tensor_of(scene.body), numbers(scene.body.angular_velocity)
    attitudes, rates = record_scene(scene, "body.attitude body.angular_velocity", 600, every=100)
    energy, momentum = 0.5 * first @ inertia @ first, inertia @ first
    assert np.ptp(rates, axis=0).max() > 1.0  # it tumbles
    assert np.abs(0.5 * np.sum(rates @ inertia * rates, axis=1) / energy - 1.0).max() < 1e-6
    drift = np.linalg.norm(rotations(attitudes).apply(rates @ inertia) - momentum, axis=1)
    assert drift.max() < 1e-6 * np.linalg.norm(momentum)
    assert scene.energy() == pytest.approx(energy, rel=1e-5)  # the tape has traded 35 kJ of height for speed
    assert numbers(scene.body.angular_momentum()) == pytest.approx(momentum, abs=1e-6 * np.linalg.norm(momentum))


def test_a_free_body_agrees_with_mujoco_after_a_minute():
    full = " ".join(str(FULL_INERTIA[at]) for at in [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)])
    model, data = mujoco_body(f'<freejoint/><inertial pos="0 0 0" mass="1.5" fullinertia="{full}"/>', 9.81)
    data.qvel[:] = [1.0, 0.5, 20.0, 1.0, -2.0, 1.5]
    mujoco.mj_step(model, data, 240_000)

    scene = irregular_body()
    scene.body.gravity, scene.body.velocity = 9.81, Vector3(1.0, 0.5, 20.0)
    simulator().call(scene.run, 60_000)
    assert numbers(scene.body.position) == pytest.approx(data.qpos[:3], abs=1e-5)
    assert numbers(scene.body.angular_velocity) == pytest.approx(data.qvel[3:], abs=1e-4)
    assert (rotations(numbers(scene.body.attitude)).inv() * rotations(data.qpos[3:])).magnitude() < 1e-4


def test_a_force_and_a_torque_accelerate_it_by_newton_and_euler():
    body = RigidBody(2.0, FULL_INERTIA.tolist())
    simulator().call(body.step, Vector3(4.0, 0.0, 2.0), Vector3(0.1, 0.0, -0.2), 1e-6)
    assert numbers(body.velocity) / 1e-6 == pytest.approx([2.0, 0.0, 1.0 - 9.81], abs=1e-6)
    assert numbers(body.angular_velocity) / 1e-6 == pytest.approx(np.linalg.solve(FULL_INERTIA, [0.1, 0.0, -0.2]))
    assert numbers(body.specific_force) == pytest.approx([2.0, 0.0, 1.0])


@pytest.mark.parametrize("inertia", [np.diag([1, 1, -1]), np.diag([1, 0, 1]), [[1, 0.1, 0], [0, 1, 0], [0, 0, 1]]])
def test_an_impossible_tensor_is_refused(inertia):
    with pytest.raises(ValueError, match="symmetric and positive definite"):
        RigidBody(1.0, inertia)


def test_the_tape_falls_freely_and_wobbles_at_eulers_rate():
    axial, across = 0.2 * (0.038**2 + 0.055**2) / 2, 0.2 * (3 * (0.038**2 + 0.055**2) + 0.048**2) / 12
    scene = scenes.tape_roll(10.0, 0.6)
    simulator().call(scene.run, 2000)
    turned = 2.0 * 10.0 * math.cos(0.6) * (axial - across) / across
    expected = 10.0 * np.array([math.sin(0.6) * math.cos(turned), math.sin(0.6) * math.sin(turned), math.cos(0.6)])
    assert numbers(scene.body.angular_velocity) == pytest.approx(expected, abs=1e-8)
    assert numbers(scene.body.position) == pytest.approx([0.0, 0.0, -0.5 * 9.81 * 4.0])


@pytest.mark.parametrize("disturbance", [0.02, 0.0002])
def test_the_phone_flips_about_its_middle_axis_at_the_predicted_time(disturbance):
    """Landau and Lifshitz, Mechanics, §37: the middle rate is a Jacobi sn, and reaches zero in a quarter period."""
    long, wide, thick = 0.15**2, 0.072**2, 0.008**2
    least, middle, most = wide + thick, long + thick, long + wide  # only their ratios matter
    twice_energy = middle * 2.0**2 + most * disturbance**2
    momentum_squared = (middle * 2.0) ** 2 + (most * disturbance) ** 2
    product = (most - middle) * (momentum_squared - twice_energy * least)
    modulus_complement = (most - least) * most * (most - middle) * disturbance**2 / product
    predicted = ellipkm1(modulus_complement) / math.sqrt(product / (least * middle * most))

    rate = record_scene(scenes.phone(1, 2.0, disturbance), "body.angular_velocity", 3000, every=10)[:, 1]
    after = np.argmax(rate < 0.0)
    assert np.interp(0.0, rate[[after, after - 1]], [after + 1, after]) / 100 == pytest.approx(predicted, abs=1e-4)
    assert rate.min() == pytest.approx(-2.0, abs=1e-3)


@pytest.mark.parametrize("disturbance", [0.02, 0.0002])
@pytest.mark.parametrize("axis", [0, 2])
def test_the_phone_never_flips_about_its_other_axes(axis, disturbance):
    rates = record_scene(scenes.phone(axis, 2.0, disturbance), "body.angular_velocity", 3000, every=100)
    assert np.abs(rates[:, axis] - 2.0).max() < disturbance**2
    assert 0.9 * disturbance < np.abs(np.delete(rates, axis, axis=1)).max() < 1.1 * disturbance


def test_a_spinning_wheel_precesses_at_the_textbook_rate_and_wobbles():
    """The fast top of Goldstein's Classical Mechanics, §5.7."""
    momentum, scene = ABOUT_AXLE * 60.0, scenes.hung_wheel(60.0)
    energy = scene.energy()
    axle = rotations(record_scene(scene, "body.attitude", 10_000)).apply([1.0, 0.0, 0.0])
    time, bearing = np.arange(1, 10_001) / 1000, np.unwrap(np.arctan2(axle[:, 1], axle[:, 0]))
    assert np.polyfit(time, bearing, 1)[0] == pytest.approx(WEIGHT_MOMENT / momentum, rel=0.001)
    dips = time[find_peaks(-axle[:, 2])[0]]
    assert math.tau / np.diff(dips).mean() == pytest.approx(momentum / ACROSS, rel=0.001)
    assert -axle[:, 2].min() == pytest.approx(2.0 * ACROSS * WEIGHT_MOMENT / momentum**2, rel=0.01)
    assert scene.energy() == pytest.approx(energy, rel=1e-6)


def test_an_unspun_wheel_swings_as_a_pendulum():
    scene = scenes.hung_wheel(0.0)
    axle = rotations(record_scene(scene, "body.attitude", 10_000)).apply([1.0, 0.0, 0.0])
    period = 4.0 * math.sqrt(ACROSS / WEIGHT_MOMENT) * ellipk(math.sin(math.pi / 4) ** 2)  # from level
    lowest = find_peaks(-axle[:, 2])[0] / 1000
    assert 2.0 * np.diff(lowest).mean() == pytest.approx(period, rel=2e-4)
    assert axle[:, 0].min() == pytest.approx(-1.0, abs=1e-6)  # it rises level on the far side
    assert np.abs(axle[:, 1]).max() < 1e-12
    simulator().call(scene.run, 300)
    assert scene.energy() == pytest.approx(0.0, abs=1e-6)


def test_a_slowly_spinning_wheel_agrees_with_mujoco():
    wheel = '<joint type="ball"/><inertial pos="0.15 0 0" mass="2" diaginertia="0.18 0.09 0.09"/>'
    model, data = mujoco_body(wheel, 9.81)
    data.qvel[0] = 8.0
    mujoco.mj_step(model, data, 20_000)
    scene = scenes.hung_wheel(8.0)
    simulator().call(scene.run, 5000)
    assert (rotations(numbers(scene.body.attitude)).inv() * rotations(data.qpos)).magnitude() < 1e-4

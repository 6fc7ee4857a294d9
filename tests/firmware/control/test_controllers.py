"""The controllers one at a time, against closed forms and SciPy's rotations."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from midge.control.airframe import Airframe, Motor
from midge.control.attitude_loop import wanted_attitude, wanted_rates
from midge.control.position_loop import TranslationController
from midge.control.pulses import InverseCurve
from midge.control.rate_loop import RateController
from midge.control.rotors import CLOCKWISE, RotorError
from midge.control.setpoint import Setpoint
from midge.control.tuning import Tuning
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import State
from midge_host.simulator.vehicle import Vehicle

REFERENCE = (7.5e-7, -1.325e-3, 0.55)
AIRFRAME = Vehicle.load("default").airframe()


def motor(thrust, pulses=(1100.0, 2000.0), lag=0.03, position=ZERO):
    return Motor(position, CLOCKWISE, pulses, lag, thrust, tuple(0.1 * number for number in thrust))


def test_the_reference_rotor_lifts_a_quarter_of_a_kilogram_at_1500_microseconds():
    assert InverseCurve(motor(REFERENCE)).pulse(0.25 * 9.81) == pytest.approx(1500.0)


@pytest.mark.parametrize(
    "curve",
    [REFERENCE, (0.0, 1e-3, -1.1), (-2e-7, 1.6e-3, -1.518), (5e-7, -1e-3, 0.455)],
    ids=["convex", "straight", "concave", "starting late"],
)
def test_a_pulse_gives_the_thrust_asked_for_and_stays_in_range(curve):
    inverse = InverseCurve(motor(curve))
    for pulse in np.linspace(1310.0, 2000.0, 12):
        assert inverse.pulse(np.polyval(curve, pulse) * 9.81) == pytest.approx(pulse)
    assert 1100.0 < inverse.pulse(-5.0) == inverse.pulse(0.0) < 1310.0
    assert inverse.pulse(1e6) == 2000.0


@pytest.mark.parametrize(
    ("curve", "cause"),
    [((0.0, 0.0, 0.0), "no thrust"), ((0.0, -1e-3, 3.0), "must rise"), ((math.nan, 0.0, 1.0), "finite")],
)
def test_a_thrust_curve_that_cannot_be_inverted_is_refused(curve, cause):
    with pytest.raises(RotorError, match=cause):
        motor(curve)


def test_slower_motors_get_more_damping_and_slower_outer_loops():
    def with_lag(lag):
        motors = [motor(REFERENCE, lag=lag, position=one.position) for one in AIRFRAME.motors]
        return Tuning(Airframe(1.0, AIRFRAME.inertia, motors))

    quick, slow = with_lag(0.03), with_lag(0.12)
    assert slow.rate_damping > 2 * quick.rate_damping
    for name in ("tilt_gain", "velocity_gain", "position_gain", "climb_gain"):
        assert getattr(slow, name) < 0.6 * getattr(quick, name)


def test_tuning_takes_keywords_and_refuses_bad_ones():
    assert Tuning(AIRFRAME, max_speed=7).max_speed == 7.0
    for number in (0.0, -1.0, math.nan, 1e9):
        with pytest.raises(ValueError, match="max_speed must be"):
            Tuning(AIRFRAME, max_speed=number)
    with pytest.raises(TypeError, match="max_sped"):
        Tuning(AIRFRAME, max_sped=1.0)


def test_the_wanted_attitude_points_the_thrust_and_keeps_the_heading():
    direction = np.array([2.0, -1.0, 9.0])
    found = Rotation.from_quat(wanted_attitude(Vector3(*direction), 2.5).components(), scalar_first=True)
    tilt, _ = Rotation.align_vectors([direction], [[0.0, 0.0, 1.0]])
    assert found.approx_equal(tilt * Rotation.from_euler("z", 2.5))


@pytest.mark.parametrize("yaw", [0.0, 1.0, -2.0, 3.1])
@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_a_heading_error_does_not_change_the_tilt_correction(yaw, sign):
    tuning = Tuning(AIRFRAME, tilt_gain=5.0, heading_gain=1.0)
    wanted = Quaternion.from_euler(0.4, 0.0, 0.0) * Quaternion.from_euler(0.0, 0.0, yaw)
    rates = wanted_rates(IDENTITY, wanted.scaled(sign), 0.0, tuning)
    assert rates.components() == pytest.approx((5.0 * 2 * math.sin(0.2), 0.0, 2 * math.sin(yaw / 2)))


def test_an_inverted_craft_is_rolled_upright():
    tuning = Tuning(AIRFRAME)
    rates = wanted_rates(Quaternion(0.0, 0.0, 1.0, 0.0), IDENTITY, 0.0, tuning)
    assert math.hypot(rates.x, rates.y) == pytest.approx(tuning.max_rate)


@pytest.mark.parametrize(("frequency", "least", "most"), [(5.0, 0.99, 1.0), (90.0, 0.66, 0.76), (350.0, 0.0, 0.3)])
def test_the_gyroscope_filter_is_3_db_down_at_its_cutoff(frequency, least, most):
    controller, outputs = RateController(AIRFRAME, 0.001, Tuning(AIRFRAME, gyroscope_cutoff=90.0)), []
    for step in range(2000):
        controller.sense(Vector3(math.sin(2 * math.pi * frequency * step / 1000), 0.0, 0.0))
        outputs.append(controller.rate.x)
    assert least < math.sqrt(2 * np.mean(np.square(outputs[1000:]))) < most


def test_the_rate_integral_stops_only_in_the_direction_of_the_mixers_shortfall():
    controller = RateController(AIRFRAME, 0.001, Tuning(AIRFRAME))
    for _ in range(100):
        controller.learn_trim(Vector3(0.1, -0.1, 0.1), Vector3(0.5, 0.5, 0.0), 0.004)
    controller.track(ZERO)
    assert controller.torque.x == 0.0
    assert controller.torque.y < 0.0 < controller.torque.z


def test_the_climb_integral_stops_while_the_rotors_are_short_of_thrust():
    controller, setpoint = TranslationController(0.02, Tuning(AIRFRAME)), Setpoint()
    setpoint.velocity, setpoint.on_ground = Vector3(0.0, 0.0, 1.0), False
    controller.lift(setpoint, State(), shortfall=2.0)
    assert controller.lift_trim == 0.0
    controller.lift(setpoint, State(), shortfall=0.0)
    assert controller.lift_trim > 0.0


def test_the_lean_is_limited_and_does_not_wind_up():
    controller, setpoint = TranslationController(0.02, Tuning(AIRFRAME, max_tilt=0.3)), Setpoint()
    setpoint.velocity, setpoint.on_ground = Vector3(30.0, 40.0, 0.0), False
    for _ in range(500):
        lean = controller.lean(setpoint, State(), saturated=False)
    assert lean.components() == pytest.approx(np.array([0.6, 0.8, 0.0]) * 9.81 * math.tan(0.3))
    assert controller.wind_trim.norm() == 0.0

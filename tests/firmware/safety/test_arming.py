import math

import numpy as np
import pytest

from firmware.safety import stack_rig as ground
from firmware.safety.craft import (
    ARM_SWITCH,
    HIGH,
    INDOOR,
    KILL_SWITCH,
    LOW,
    MINIMAL,
    MODE_SWITCH,
    NO_RECEIVER,
    OFF,
    OUTDOOR,
    Craft,
    names,
)
from midge import signals
from midge.autopilot import modes
from midge.numerics.spatial import Vector3
from midge_host.simulator.conditions import Fault, Noise


def assert_refuses(craft, reason, news):
    craft.switch(ARM_SWITCH, HIGH, wait=0.3)
    assert np.all(craft.record.pulses == OFF)
    assert reason in names(craft.stack.status.refusals)
    assert craft.news[-1] == f"Not armed: {news}"


@pytest.mark.parametrize("fitted", [MINIMAL, INDOOR, OUTDOOR])
def test_a_ready_craft_arms_and_idles(fitted):
    with Craft(fitted, IDLE_THROTTLE=0.08) as craft:
        assert craft.stack.status.refusals == 0
        assert craft.motors_are_off
        craft.switch(ARM_SWITCH, HIGH, wait=1.0)
        assert craft.now.pulses == pytest.approx(1080.0)
        craft.switch(ARM_SWITCH, LOW)
        assert craft.motors_are_off


def test_a_craft_left_at_idle_disarms():
    with Craft(MINIMAL, IDLE_TIMEOUT=3.0) as craft:
        craft.switch(ARM_SWITCH, HIGH)
        assert craft.time_to_stop(4.0) == pytest.approx(3.0, abs=0.15)
        craft.sticks(0.8)
        craft.advance(1.0)
        assert craft.motors_are_off


@pytest.mark.parametrize(
    ("setting", "reason", "news"),
    [
        ({"CAL_DONE": 0}, "UNCALIBRATED", "not calibrated"),
        ({"CAL_DONE": 11}, "UNCALIBRATED", "not calibrated"),
        ({"CAL_DONE": 7}, "UNCALIBRATED", "not calibrated"),
        ({"ARM_MAX_TILT": 0.05, "CAL_ACC_OFF_X": 2.0}, "NOT_LEVEL", "not level"),
        ({"charge": 0.2}, "LOW_BATTERY", "battery is low"),
        ({"charge": 0.02}, "CRITICAL_BATTERY", "battery is critical"),
        ({"wait": 1.0}, "NO_ESTIMATE", "estimate is not ready"),
        ({"faults": [Fault("gps", "dead")]}, "DEAD_SENSOR", "no GPS fix"),
        ({"noise": Noise(gps=15.0)}, "POOR_GPS", "GPS accuracy is poor"),
        ({"noise": Noise(gps=3.2)}, "POOR_GPS", "GPS accuracy is poor"),
        ({"faults": [Fault("barometer", "frozen", 1.0)]}, "DEAD_SENSOR", "no barometer"),
        ({"faults": [Fault("magnetometer", "nan")]}, "DEAD_SENSOR", "no compass"),
        ({"faults": [Fault("gyroscope", "frozen", 3.0)]}, "DEAD_GYROSCOPE", "gyroscope is dead"),
        ({"faults": [Fault("accelerometer", "dead", 3.0)]}, "DEAD_ACCELEROMETER", "accelerometer is dead"),
        ({"RC_MODE_LOW": modes.RETURN}, "WRONG_MODE", "mode does not allow it"),
        ({"RC_MODE_LOW": modes.TAKE_OFF}, "WRONG_MODE", "mode does not allow it"),
    ],
)
def test_a_refusal_names_its_reason(setting, reason, news):
    with Craft(OUTDOOR, **setting) as craft:
        assert_refuses(craft, reason, news)


@pytest.mark.parametrize(
    "setting",
    [
        {"noise": Noise(gps=2.8)},
        {"noise": Noise(gps=4.0), "ARM_GPS_ERROR": 5.0},
        {"noise": Noise(gps=4.0), "ARM_WITHOUT": signals.GPS},
    ],
)
def test_a_gps_that_is_accurate_enough_or_excused_arms(setting):
    with Craft(OUTDOOR, **setting) as craft:
        craft.switch(ARM_SWITCH, HIGH)
        assert craft.now.armed, craft.news


def test_a_raised_throttle_refuses_and_lowering_it_does_not_arm():
    with Craft(MINIMAL) as craft:
        craft.sticks(0.3)
        assert_refuses(craft, "THROTTLE_UP", "throttle is up")
        craft.sticks(0.0)
        craft.advance(1.0)
        assert craft.motors_are_off


def test_the_kill_switch_refuses():
    with Craft(MINIMAL) as craft:
        craft.switch(KILL_SWITCH, HIGH)
        assert_refuses(craft, "KILL_SWITCH", "kill switch")


def test_a_craft_that_is_being_carried_refuses():
    with Craft(MINIMAL) as craft:
        craft.world.upset(Vector3(0.0, 0.0, math.pi / 2), Vector3(0.0, 0.0, 0.0), duration=1.0)
        craft.advance(0.3)
        assert_refuses(craft, "MOVING", "moving")


def test_a_hold_refuses_on_a_craft_that_cannot_fly_it():
    with Craft(MINIMAL) as craft:
        craft.switch(MODE_SWITCH, HIGH)
        assert_refuses(craft, "WRONG_MODE", "mode does not allow it")


def test_damaged_parameters_refuse(tmp_path):
    (tmp_path / "store").write_bytes(b"not parameters")
    with Craft(MINIMAL) as craft:
        craft.stack.parameters.load(str(tmp_path / "store"))
        assert_refuses(craft, "DAMAGED_PARAMETERS", "parameters are damaged")


def test_a_parameter_that_is_read_at_start_up_refuses_until_a_restart():
    with Craft(MINIMAL) as craft:
        craft.stack.parameters["DECLINATION"] = 0.1
        assert_refuses(craft, "RESTART_NEEDED", "restart for new parameters")


@pytest.mark.parametrize("setting", [{"RC_KILL_CHANNEL": 5}, {"RC_ROLL_CHANNEL": 2}, {"RC_YAW_LOW": 1490}])
def test_a_radio_with_shared_channels_or_no_travel_refuses(setting):
    with Craft(MINIMAL, **setting) as craft:
        craft.switch(ARM_SWITCH, HIGH)
        assert not craft.command(ground.ARM)
        assert craft.news[-1] == "Not armed: radio is set up wrongly"
        assert craft.motors_are_off


def test_a_switch_that_is_on_at_power_up_does_not_arm():
    with Craft(MINIMAL, wait=0.0) as craft:
        craft.switch(ARM_SWITCH, HIGH, wait=6.0)
        assert np.all(craft.record.pulses == OFF)
        craft.switch(ARM_SWITCH, LOW)
        craft.switch(ARM_SWITCH, HIGH)
        assert craft.now.armed


def test_a_switch_turned_on_while_the_radio_was_lost_does_not_arm():
    with Craft(MINIMAL) as craft:
        craft.rig.is_transmitting = False
        craft.switch(ARM_SWITCH, HIGH, wait=1.0)
        craft.rig.is_transmitting = True
        craft.advance(2.0)
        assert np.all(craft.record.pulses == OFF)


def test_a_ground_station_cannot_arm_a_craft_whose_radio_is_off():
    with Craft(OUTDOOR) as craft:
        craft.rig.is_transmitting = False
        craft.advance(1.0)
        assert not craft.command(ground.ARM)
        assert craft.news[-1] == "Not armed: no radio"


def test_a_sensor_can_be_excused():
    with Craft(NO_RECEIVER, faults=[Fault("gps", "dead")], ARM_WITHOUT=signals.GPS) as craft:
        assert craft.command(ground.ARM)


def test_a_reversed_and_remapped_radio_gives_the_same_sticks():
    setting = {"RC_ROLL_CHANNEL": 4, "RC_YAW_CHANNEL": 1, "RC_ROLL_LOW": 1900, "RC_ROLL_HIGH": 1100}
    with Craft(MINIMAL, **setting) as craft:
        craft.rig.follows_sticks = False
        craft.rig.channels[0] = 1250
        craft.switch(3, 1200)
        sticks = craft.stack.radio.sticks
        assert (sticks.roll, sticks.yaw) == pytest.approx((0.75, -0.5))

"""Each request is done as it was asked, or refused aloud."""

import math
import struct
from math import nan

import numpy as np
import pytest
from pymavlink.mavutil import px4_map

from firmware.link.station import (
    ABOVE_SEA,
    ACCEPTED,
    ARM,
    DENIED,
    LAND,
    REJECTED,
    SET_MODE,
    TAKE_OFF,
    WAYPOINT,
    Station,
    item,
    mav,
    on_earth,
)
from midge.autopilot import modes

REPOSITION = mav.MAV_CMD_DO_REPOSITION
PX4_MODES = {
    "MANUAL": modes.STABILIZE,
    "ALTCTL": modes.ALTITUDE_HOLD,
    "STABILIZED": modes.STABILIZE,
    "POSCTL": modes.POSITION_HOLD,
    "ACRO": modes.ACRO,
    "LOITER": modes.GO_TO,
    "MISSION": modes.WAYPOINTS,
    "OFFBOARD": modes.GO_TO,
    "RTL": modes.RETURN,
    "LAND": modes.LAND,
}

# Type masks, as MAVSDK sends them.
POSITION_AND_YAW, VELOCITY_AND_YAW, VELOCITY_AND_YAW_RATE = 0x9F8, 0x9C7, 0x5C7
POSITION, VELOCITY = 0xDF8, 0xDC7


def aim(station, mask, position=(0, 0, 0), velocity=(0, 0, 0), yaw=0.0, rate=0.0, frame=1, push=(0, 0, 0), seconds=0.2):
    for _ in range(round(seconds * 5)):
        station.mav.set_position_target_local_ned_send(0, 1, 1, frame, mask, *position, *velocity, *push, yaw, rate)
        station.wait(0.2)


@pytest.mark.parametrize(
    "send",
    [
        lambda link, flags, main, sub: link.command_long_send(1, 1, SET_MODE, 0, flags, main, sub, 0, 0, 0, 0),
        lambda link, flags, main, sub: link.command_long_send(1, 1, SET_MODE, 0, 129, main, sub, *[nan] * 4),
        lambda link, flags, main, sub: link.command_long_send(1, 1, SET_MODE, 0, 1, main << 16 | sub << 24, *[0] * 5),
        lambda link, flags, main, sub: link.set_mode_send(1, flags, main << 16 | sub << 24),
    ],
    ids=["pymavlink", "MAVSDK", "packed command", "SET_MODE"],
)
def test_px4s_modes_are_understood_or_refused_by_every_route(station, send):
    station.upload([item(WAYPOINT, 5.0, 0.0, 5.0)])
    for name, mode in PX4_MODES.items():
        send(station.mav, *px4_map[name])
        station.wait(0.1)
        assert station.flight.now.mode == mode, name
    for name in px4_map.keys() - PX4_MODES.keys():
        send(station.mav, *px4_map[name])
        assert station.is_told("Refused"), name
        assert station.flight.now.mode == modes.LAND, name


def test_arducopters_numbers_keep_their_meaning(station):
    station.upload([item(WAYPOINT, 5.0, 0.0, 5.0)])
    for number, mode in ((3, modes.WAYPOINTS), (6, modes.RETURN), (1, modes.ACRO), (5, modes.POSITION_HOLD)):
        for flags in (1, 89, 217):
            assert station.command(SET_MODE, 1, 0) == station.command(SET_MODE, flags, number) == ACCEPTED
            assert station.flight.now.mode == mode
        assert station.command(SET_MODE, 1, 0) == ACCEPTED
        station.mav.set_mode_send(1, 81, number)
        station.wait(0.1)
        assert station.flight.now.mode == mode


@pytest.mark.parametrize("now_in", [5, 3])
@pytest.mark.parametrize(("number", "mode"), [(3, modes.WAYPOINTS), (4, modes.GO_TO), (6, modes.RETURN)])
def test_arducopters_numbers_may_come_with_the_heartbeats_own_flags(hovering, now_in, number, mode):
    hovering.upload([item(WAYPOINT, 50.0, 0.0, 5.0)])
    assert hovering.command(SET_MODE, 1, now_in) == ACCEPTED
    flags = hovering.wait(2.0, "HEARTBEAT", lambda beat: beat.custom_mode == now_in).base_mode
    assert hovering.command(SET_MODE, flags, number) == ACCEPTED
    assert hovering.flight.now.mode == mode


@pytest.mark.parametrize(("flags", "mode"), [(1, modes.RETURN), (129, modes.GO_TO)], ids=["a script", "MAVSDK"])
def test_in_the_air_unused_fields_do_not_turn_a_return_into_px4s_offboard(hovering, flags, mode):
    assert hovering.command(SET_MODE, 1, 5) == hovering.command(SET_MODE, flags, 6, 0, *[nan] * 4) == ACCEPTED
    assert hovering.flight.now.mode == mode


def test_a_reposition_keeps_its_speed_and_its_yaw(hovering):
    assert hovering.command_at(REPOSITION, 0.0, 30.0, 5.0, (1.5, 0, 0, -math.pi / 2)) == ACCEPTED
    hovering.wait(8.0)
    assert hovering.velocity == pytest.approx((0.0, 1.5, 0.0), abs=0.3)
    assert hovering.bearing == pytest.approx(-90.0, abs=10.0)
    assert hovering.command_at(REPOSITION, 0.0, 60.0, 5.0, (-1, 2, 0, 1.0)) == ACCEPTED  # 57° further right
    hovering.wait(5.0)
    assert hovering.velocity[1] == pytest.approx(4.0, abs=0.4)
    assert hovering.bearing == pytest.approx(-33.0, abs=10.0)
    assert hovering.command_at(REPOSITION, 0.0, 60.0, 5.0, (9.0, 0, 0, nan)) == ACCEPTED
    assert hovering.is_told("MAX_SPEED")


def test_a_reposition_changes_the_mode_only_if_its_flag_says_so(hovering):
    assert hovering.command(SET_MODE, 1, 5) == ACCEPTED
    assert hovering.command_at(REPOSITION, 9.0, 0.0, 5.0) == REJECTED
    assert hovering.is_told("not in Guided")
    assert hovering.flight.now.mode == modes.POSITION_HOLD
    assert hovering.command_at(REPOSITION, 9.0, 0.0, 5.0, (nan, 1, nan, nan)) == ACCEPTED
    assert hovering.flight.now.mode == modes.GO_TO


def test_no_target_goes_under_the_floor(hovering):
    assert hovering.command_at(REPOSITION, 0.0, 0.0, 0.0, frame=ABOVE_SEA) == DENIED
    assert hovering.is_told("below MIN_HEIGHT")
    assert hovering.command_at(REPOSITION, 5.0, 0.0, 0.0) == DENIED
    assert hovering.is_told("below MIN_HEIGHT")
    for frame, down in ((mav.MAV_FRAME_LOCAL_NED, 3.0), (mav.MAV_FRAME_LOCAL_OFFSET_NED, 6.0)):
        aim(hovering, POSITION, (0, 0, down), frame=frame)
        assert hovering.is_told("below MIN_HEIGHT")
    hovering.mav.set_position_target_global_int_send(0, 1, 1, 6, POSITION, *on_earth(0, 0), -20, *[0] * 8)
    assert hovering.is_told("below MIN_HEIGHT")
    assert hovering.position[2] == pytest.approx(5.0, abs=0.7)
    hovering.set_parameter("MIN_HEIGHT", 2.0)
    aim(hovering, VELOCITY, velocity=(0, 0, 5), seconds=8.0)
    assert hovering.position[2] == pytest.approx(2.0, abs=0.7)
    hovering.set_parameter("MIN_HEIGHT", -30.0)
    assert hovering.command_at(REPOSITION, 50.0, 0.0, -20.0) == ACCEPTED


def test_a_velocity_is_flown_until_it_stops_coming(hovering):
    aim(hovering, VELOCITY_AND_YAW, velocity=(2.0, -1.0, -0.5), yaw=2.0, seconds=5.0)
    assert hovering.velocity == pytest.approx((-1.0, 2.0, 0.5), abs=0.3)
    assert hovering.bearing == pytest.approx(math.degrees(2.0), abs=10.0)
    aim(hovering, VELOCITY, velocity=(0.0, 2.0, 0.0), frame=mav.MAV_FRAME_BODY_NED, seconds=4.0)
    assert hovering.velocity == pytest.approx((2.0 * math.cos(2.0), -2.0 * math.sin(2.0), 0.0), abs=0.4)
    aim(hovering, VELOCITY_AND_YAW_RATE, velocity=(1.0, 0.0, 0.0), rate=0.5, seconds=3.0)
    assert hovering.flight.now.truth.angular_velocity[2] == pytest.approx(-0.5, abs=0.1)
    hovering.wait(4.0)
    assert np.linalg.norm(hovering.velocity) < 0.3
    assert abs(hovering.flight.now.truth.angular_velocity[2]) < 0.1


def test_a_target_may_mix_a_height_with_a_level_velocity_or_be_an_offset(hovering):
    aim(hovering, 0x9E3, (nan, nan, -8.0), (1.0, 0.0, nan), yaw=math.pi / 2, seconds=6.0)
    assert (hovering.velocity[1], hovering.position[2]) == pytest.approx((1.0, 8.0), rel=0.15)
    hovering.wait(4.0)
    start = hovering.position.copy()
    aim(hovering, POSITION_AND_YAW, (6.0, 3.0, 2.0), frame=mav.MAV_FRAME_BODY_OFFSET_NED)  # it faces east
    hovering.wait(7.0)
    assert hovering.position - start == pytest.approx((6.0, -3.0, -2.0), abs=1.0)
    assert hovering.bearing == pytest.approx(90.0, abs=10.0)


def test_a_stream_of_targets_lifts_the_craft_only_if_it_asks_for_height(station):
    assert station.command(SET_MODE, 1, 4) == station.command(ARM, 1) == ACCEPTED
    aim(station, VELOCITY, velocity=(1.0, 0.0, 0.0), seconds=2.0)
    assert station.is_told("take off first")
    assert station.flight.record.truth.on_ground[1:].all()
    aim(station, POSITION, (10.0, 0.0, -4.0), seconds=18.0)
    assert station.position == pytest.approx((0.0, 10.0, 4.0), abs=1.8)
    assert np.abs(station.path[station.path[:, 2] < 3.0, :2]).max() < 1.0


def test_a_pause_on_the_ground_does_not_take_off(station):
    assert station.command(SET_MODE, 1, 4) == station.command(ARM, 1) == ACCEPTED
    assert station.command(REPOSITION, -1, 1, 0, nan, nan, nan, nan) == REJECTED
    station.wait(4.0)
    assert station.flight.record.pulses.max() < 1100.0


def test_what_cannot_be_flown_is_refused_aloud(hovering):
    link = hovering.mav
    for send in (
        lambda: aim(hovering, 0xC3F, push=(1, 0, 0)),
        lambda: aim(hovering, 0xFFF),
        lambda: aim(hovering, POSITION | 2, (9, 0, -5)),
        lambda: aim(hovering, POSITION, (9, 0, -5), frame=mav.MAV_FRAME_BODY_NED),
        lambda: aim(hovering, POSITION, (9, 0, -5), frame=mav.MAV_FRAME_LOCAL_FRD),
        lambda: aim(hovering, POSITION, (900, 0, -5)),
        lambda: aim(hovering, VELOCITY, velocity=(math.inf, 0, 0)),
        lambda: link.set_position_target_global_int_send(0, 1, 1, 11, POSITION, *on_earth(9, 0), 5, *[0] * 8),
        lambda: link.set_attitude_target_send(0, 1, 1, 7, [1, 0, 0, 0], 0, 0, 0, 0.5),
        lambda: link.manual_control_send(1, 500, 0, 500, 0, 0xFFFF),
        lambda: link.rc_channels_override_send(1, 1, *[1600] * 8),
        lambda: link.set_home_position_send(1, *on_earth(9, 0), 400_000, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0, 1 << 50),
        lambda: link.mission_set_current_send(1, 1, 7),
        lambda: link.param_set_send(1, 1, b"NO_SUCH_THING", 1.0, 9),
        lambda: hovering.command_at(REPOSITION, 9.0, 0.0, 5.0, (-1, 1, 0, 90.0)),
        lambda: hovering.command_at(REPOSITION, 9.0, 0.0, 5.0, (-1, 5, 0, nan)),
        lambda: hovering.command(LAND, 0, mav.PRECISION_LAND_MODE_REQUIRED),
        lambda: hovering.command(SET_MODE, 1, 8.7),
        lambda: hovering.command(ARM, 0.4, 21196),
    ):
        send()
        assert hovering.is_told("Refused")
    link.mission_item_int_send(1, 1, 0, 3, WAYPOINT, 2, 0, 0, 0, 0, 0, *on_earth(9, 0), 5)  # ArduPilot's "fly here"
    assert hovering.wait(0.3, "MISSION_ACK").type == mav.MAV_MISSION_UNSUPPORTED
    assert hovering.position == pytest.approx((0.0, 0.0, 5.0), abs=1.5)


def test_a_refused_stream_is_answered_once_a_second_and_stays_out_of_the_log(station):
    logged = station.flight.stack.events.count
    aim(station, VELOCITY, seconds=5.0)
    assert 4 <= len(station.texts) <= 6
    assert station.flight.stack.events.count == logged


def test_a_landing_is_made_at_its_place_with_its_yaw(hovering):
    assert hovering.command_at(LAND, -8.0, 6.0, 0.0, (0, 0, 0, 135.0)) == ACCEPTED
    hovering.wait_until_disarmed(40.0)
    assert hovering.position[:2] == pytest.approx((-8.0, 6.0), abs=1.5)
    assert hovering.bearing == pytest.approx(135.0, abs=12.0)


@pytest.mark.parametrize("unused", [0.0, nan])
def test_unused_fields_leave_a_take_off_and_a_landing_on_the_spot(station, unused):
    bearing = station.bearing
    assert station.command(ARM, 1, *[unused] * 6) == station.command(TAKE_OFF, *[unused] * 7) == ACCEPTED
    station.wait(7.0)
    assert station.position == pytest.approx((0.0, 0.0, 1.5), abs=0.8)
    assert station.command(LAND, *[unused] * 7) == ACCEPTED
    assert station.flight.now.mode == modes.LAND
    assert station.bearing == pytest.approx(bearing, abs=10.0)


def test_a_take_off_goes_to_its_place_and_yaw_and_never_descends(station):
    assert station.command(ARM, 1) == ACCEPTED
    assert station.command(TAKE_OFF, 0, 0, 0, 0, 0, 0, -3.0) == DENIED
    assert station.command_at(TAKE_OFF, 6.0, 0.0, 6.0, (0, 0, 0, -60.0)) == ACCEPTED
    station.wait(14.0)
    assert station.command(TAKE_OFF, 0, 0, 0, 0, 0, 0, 2.0) == ACCEPTED
    assert station.is_told("Already above")
    station.wait(4.0)
    assert station.position == pytest.approx((6.0, 0.0, 6.0), abs=1.2)
    assert station.bearing == pytest.approx(-60.0, abs=10.0)


@pytest.mark.parametrize(
    ("interval", "result", "count"),
    [(500_000, ACCEPTED, 4), (nan, ACCEPTED, 20), (-1, ACCEPTED, 0), (1e7, DENIED, 20), (1000, DENIED, 20)],
)
def test_an_interval_is_kept_or_refused(station, interval, result, count):
    assert station.command(mav.MAV_CMD_SET_MESSAGE_INTERVAL, mav.MAVLINK_MSG_ID_ATTITUDE, interval) == result
    station.wait(0.1)
    station.heard.clear()
    station.wait(2.0)
    assert sum(one.get_type() == "ATTITUDE" for one in station.heard) == pytest.approx(count, abs=1)


def test_a_request_for_what_is_not_known_is_rejected():
    with Station(aid="flow") as station:
        assert station.command(mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_HOME_POSITION) == REJECTED
        assert station.command(mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_ATTITUDE) == ACCEPTED


def test_a_parameter_in_the_wrong_form_is_refused(station):
    assert station.set_parameter("FENCE_RADIUS", struct.unpack("f", struct.pack("i", 100))[0]) == 300.0
    assert station.is_told("Refused")
    assert station.set_parameter("DECLINATION", 3.0) == 0.0
    assert station.is_told("radians")

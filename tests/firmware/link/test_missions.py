"""Missions as planners write them."""

from math import nan

import numpy as np
import pytest

from firmware.link.station import (
    ABOVE_SEA,
    ACCEPTED,
    ARM,
    DENIED,
    ELEVATION,
    LAND,
    REJECTED,
    SET_MODE,
    START,
    TAKE_OFF,
    WAYPOINT,
    Station,
    action,
    closest_approach,
    item,
    mav,
)
from midge_host.formats.maps.room import DEMO_ROOM, read_room

RELATIVE = mav.MAV_FRAME_GLOBAL_RELATIVE_ALT
CORNERS = [(6.0, 0.0, 4.0), (6.0, 10.0, 4.0), (12.0, 10.0, 4.0), (12.0, 0.0, 4.0)]
SPEED, TRIGGER = mav.MAV_CMD_DO_CHANGE_SPEED, mav.MAV_CMD_DO_SET_CAM_TRIGG_DIST


def waypoint(east, north, height, **fields):
    return item(WAYPOINT, east, north, height, **{"frame": RELATIVE, "yaw": nan} | fields)


def qgroundcontrols_survey():
    items = [
        action(mav.MAV_CMD_SET_CAMERA_MODE, 0, 2, nan, nan),
        action(SPEED, 1, 3, -1),
        item(TAKE_OFF, height=4.0, yaw=nan),
        action(mav.MAV_CMD_DO_MOUNT_CONTROL, -90, 0, 0, 0, 0, 0, 2),
        action(mav.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW, -90, 0, nan, nan, 12),
        item(mav.MAV_CMD_DO_SET_ROI_LOCATION, 900.0, 0.0, -5.0),
    ]
    for corner in CORNERS:
        items += [waypoint(*corner), action(TRIGGER, 2.5, 0, 1)]
        items += [action(mav.MAV_CMD_IMAGE_START_CAPTURE, 0, 0, 1, nan, 0, 0, nan)] * 40
    return [*items, action(mav.MAV_CMD_VIDEO_STOP_CAPTURE), action(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH)]


def mission_planners_survey():
    items = [
        item(WAYPOINT, -40.0, 0.0, ELEVATION + 7.0, frame=ABOVE_SEA),
        action(TAKE_OFF, 20, 0, 0, 0, 0, 0, 4, frame=RELATIVE),
        action(SPEED, 0, 3, frame=RELATIVE),
    ]
    for corner in CORNERS:
        items += [waypoint(*corner, yaw=0.0), action(TRIGGER, 2.5, 0, 1, frame=RELATIVE)]
        items += [action(mav.MAV_CMD_DO_DIGICAM_CONTROL, 1, 0, 0, 0, 1, frame=RELATIVE)]
    return [*items, action(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH, frame=RELATIVE)]


@pytest.mark.parametrize("items", [qgroundcontrols_survey(), mission_planners_survey()], ids=["QGC", "Mission Planner"])
def test_a_survey_is_uploaded_in_flight_read_back_unchanged_and_flown(station, items):
    station.take_off(2.0)
    assert station.upload(items) == mav.MAV_MISSION_ACCEPTED
    assert station.is_told("Camera and gimbal items are skipped")
    np.testing.assert_equal(station.download(), items)
    assert station.command(START) == ACCEPTED
    station.wait_until_disarmed(90.0)
    assert max(closest_approach(station.flight, corner) for corner in CORNERS) < 1.5
    assert [one.seq for one in station.heard if one.get_type() == "MISSION_ITEM_REACHED"] == list(range(len(items)))
    assert station.path[:, 0].min() > -2.0
    assert not station.flight.now.truth.crashed


@pytest.mark.parametrize(
    ("first", "rest", "is_flown"),
    [
        (item(WAYPOINT, -9.0, 0.0, ELEVATION, frame=ABOVE_SEA), [], False),
        (item(WAYPOINT, -9.0, 0.0, ELEVATION + 12.0, frame=ABOVE_SEA), [action(SPEED, 1, 3, -1)], False),
        (item(WAYPOINT, -9.0, 0.0, 0.0, frame=ABOVE_SEA), [], False),
        (item(WAYPOINT, -9.0, 0.0, ELEVATION, frame=ABOVE_SEA), [waypoint(3, 0, ELEVATION + 4, frame=0)], False),
        (item(WAYPOINT, -9.0, 0.0, 3.0), [action(SPEED, 1, 3, -1), item(TAKE_OFF, height=4.0)], False),
        (item(WAYPOINT, -9.0, 0.0, 4.0), [], True),
        (waypoint(-9.0, 0.0, 4.0), [item(TAKE_OFF, height=4.0)], True),
        (waypoint(-9.0, 0.0, ELEVATION + 4.0, frame=ABOVE_SEA), [], True),
        (item(WAYPOINT, -9.0, 0.0, ELEVATION + 4.0, frame=ABOVE_SEA), [waypoint(3, 0, ELEVATION + 4, frame=0)], True),
    ],
)
def test_a_home_row_is_passed_over_and_a_true_first_waypoint_is_not(station, first, rest, is_flown):
    station.start([first, *rest, waypoint(9.0, 0.0, 4.0)])
    station.reach(len(rest) + 1)
    assert (station.path[:, 0].min() < -7.0) == is_flown
    assert station.is_told("taken for home") != is_flown
    assert station.path[np.abs(station.path[:, 0]) > 1.5, 2].min() > 2.5


@pytest.mark.parametrize(
    "items",
    [
        [item(WAYPOINT, 0.0, 0.0, ELEVATION + 2.5, frame=0), item(WAYPOINT, 40.0, 0.0, ELEVATION + 12.0, frame=0)],
        [item(WAYPOINT, 0.0, 0.0, ELEVATION + 7.0, frame=5), item(WAYPOINT, 40.0, 0.0, 12.0, frame=6)],
        [item(WAYPOINT, 1.0, 2.0, ELEVATION + 3.0, frame=0), item(mav.MAV_CMD_NAV_LAND, 40.0, 0.0, 0.0)],
    ],
)
def test_a_home_row_is_known_by_its_place_though_the_planner_has_its_altitude_wrong(hovering, items):
    assert hovering.command_at(mav.MAV_CMD_DO_REPOSITION, 25.0, 0.0, 12.0) == ACCEPTED
    hovering.wait(12.0)
    out = len(hovering.path)
    assert hovering.upload(items) == mav.MAV_MISSION_ACCEPTED
    assert hovering.is_told("taken for home")
    assert hovering.command(START) == ACCEPTED
    hovering.reach(1)
    assert hovering.path[out:, 0].min() > 20.0


def test_an_altitude_of_0_keeps_the_height_and_a_take_off_never_descends(station):
    station.start([waypoint(0, 0, 6.0), waypoint(8, 0, 0.0), item(TAKE_OFF, 8.0, 8.0, 2.0), waypoint(0, 8, 0.0)])
    station.reach(0)
    climbed = len(station.path)
    station.reach(3)
    assert station.path[climbed:, 2].min() > 4.8
    assert closest_approach(station.flight, (8.0, 8.0, 6.0)) < 1.5


def test_a_waypoint_under_the_floor_is_refused_until_the_floor_is_lowered(station):
    for low in (waypoint(30.0, 0.0, -5.0), waypoint(30.0, 0.0, ELEVATION - 5.0, frame=ABOVE_SEA)):
        assert station.upload([waypoint(0, 0, 3.0), low]) == mav.MAV_MISSION_INVALID_PARAM7
        assert station.is_told("below MIN_HEIGHT")
    station.set_parameter("MIN_HEIGHT", -10.0)
    assert station.upload([waypoint(0, 0, 3.0), low]) == mav.MAV_MISSION_ACCEPTED
    station.set_parameter("MIN_HEIGHT", 0.5)
    station.wait(0.2)
    assert (station.command(ARM, 1), station.command(START)) == (ACCEPTED, REJECTED)


def test_a_long_mission_that_ends_outside_the_fence_cannot_be_started_at_once(station):
    assert station.upload([waypoint(0, 0, 3.0)] * 255 + [waypoint(400.0, 0, 3.0)]) == mav.MAV_MISSION_ACCEPTED
    assert (station.command(ARM, 1), station.command(START)) == (ACCEPTED, REJECTED)


def test_a_waypoint_has_its_yaw_and_its_radius(station):
    station.start([waypoint(0, 0, 3.0, yaw=200.0), waypoint(0, 20, 3.0, second=8.0, yaw=0.0), waypoint(20, 12, 3.0)])
    station.reach(0)
    assert station.bearing == pytest.approx(-160.0, abs=15.0)
    station.reach(1)
    assert station.position[1] == pytest.approx(12.0, abs=1.2)
    assert station.bearing == pytest.approx(0.0, abs=15.0)
    station.reach(2)
    assert station.bearing == pytest.approx(95.0, abs=20.0)


def test_ardupilots_yaw_of_0_faces_the_way(station):
    station.start([item(WAYPOINT, height=ELEVATION, frame=ABOVE_SEA), item(WAYPOINT, -15.0, 0.0, 3.0)])
    station.reach(1)
    assert station.bearing == pytest.approx(-90.0, abs=15.0)


@pytest.mark.parametrize("resume", [(START,), (SET_MODE, 1, 3)])
def test_without_autocontinue_the_craft_waits_for_a_start(station, resume):
    station.start([waypoint(5.0, 0.0, 3.0, goes_on=0), waypoint(5.0, 9.0, 3.0)])
    station.reach(0)
    station.wait(5.0)
    assert station.position == pytest.approx((5.0, 0.0, 3.0), abs=1.2)
    assert station.is_told("Waiting for a start")
    assert station.wait(1.0, "MISSION_CURRENT").mission_state == mav.MISSION_STATE_PAUSED
    assert station.command(*resume) == ACCEPTED
    station.reach(1, 8.0)


@pytest.mark.parametrize("start", [(START,), (SET_MODE, 1, 3)])
def test_arming_in_auto_waits_for_a_start(station, start):
    station.upload([waypoint(0.0, 0.0, 3.0)])
    assert station.command(START) == REJECTED
    assert station.command(SET_MODE, 1, 3) == station.command(ARM, 1) == station.command(ARM, 1) == ACCEPTED
    station.wait(5.0)
    assert station.flight.record.pulses.max() < 1100.0
    assert station.command(*start) == station.command(ARM, 1) == ACCEPTED
    station.reach(0, 12.0)


def test_a_delay_before_the_take_off_is_spent_on_the_ground(station):
    station.start([action(mav.MAV_CMD_NAV_DELAY, 12, -1, -1, -1), item(TAKE_OFF, height=3.0)])
    station.reach(0, 13.0)
    assert station.flight.record.truth.on_ground[1:].all()
    station.reach(1, 12.0)


def test_a_start_has_its_first_item_and_no_last(station):
    station.start([waypoint(0, 0, 3.0), waypoint(-40, 0, 3.0), waypoint(6, 0, 3.0)])
    station.reach(0)
    assert [station.command(START, *items) for items in ((3, 0), (0, 1), (1e30, 0))] == [DENIED] * 3
    assert station.command(START, 2, 2) == ACCEPTED
    station.reach(2, 10.0)


def test_a_speed_holds_until_it_is_changed(station):
    station.start([action(SPEED, 1, 1.5, -1), waypoint(0, 0, 3.0), action(SPEED, 1, nan, -1), waypoint(40, 0, 3.0)])
    station.reach(2)
    station.wait(5.0)
    assert station.velocity[0] == pytest.approx(1.5, abs=0.3)


def test_a_speed_that_is_skipped_still_holds(station):
    station.start([waypoint(0, 0, 3.0, first=60.0), action(SPEED, 1, 1.5, -1), waypoint(40, 0, 3.0)])
    station.wait(8.0)
    assert station.command(mav.MAV_CMD_DO_SET_MISSION_CURRENT, 2) == ACCEPTED
    station.wait(5.0)
    assert station.velocity[0] == pytest.approx(1.5, abs=0.3)


def test_a_home_row_at_a_height_of_0_above_home_is_passed_over(station):
    assert station.upload([item(WAYPOINT, 0.5, 0.0, 0.0), waypoint(9.0, 0.0, 4.0)]) == mav.MAV_MISSION_ACCEPTED
    assert station.is_told("taken for home")


@pytest.mark.parametrize("end", [item(LAND, 5.0), action(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH)], ids=["land", "return"])
def test_a_leg_after_the_landing_is_refused(station, end):
    leg = [item(TAKE_OFF, height=3.0), waypoint(9.0, 0.0, 3.0), end]
    assert station.upload(leg * 2) == mav.MAV_MISSION_UNSUPPORTED
    assert station.is_told("follows the landing")
    assert station.upload([*leg, action(TRIGGER), action(LAND, frame=RELATIVE)]) == mav.MAV_MISSION_ACCEPTED


@pytest.mark.parametrize("start", [(START,), (SET_MODE, 1, 100)])
def test_arming_in_explore_waits_for_a_start(start):
    with Station(room=read_room(DEMO_ROOM)) as station:
        assert station.command(SET_MODE, 1, 100) == station.command(ARM, 1) == ACCEPTED
        station.wait(3.0)
        assert station.flight.record.pulses.max() < 1100.0
        assert station.command(*start) == station.command(*start) == ACCEPTED
        station.wait(5.0)
        assert station.position[2] > 0.7


def test_a_field_that_cannot_be_flown_is_named():
    with Station(wait=0.0) as station:
        for bad, result in (
            (action(SPEED, 2, 1.0, -1), mav.MAV_MISSION_INVALID_PARAM1),
            (action(SPEED, 1, -1, 50), mav.MAV_MISSION_INVALID_PARAM3),
            (item(LAND, second=mav.PRECISION_LAND_MODE_REQUIRED), mav.MAV_MISSION_INVALID_PARAM2),
            (action(WAYPOINT, 0, 0, 5, 0, 0, 0, 3, frame=RELATIVE), mav.MAV_MISSION_INVALID_PARAM3),
            (waypoint(0, 0, 3.0, yaw=1e9), mav.MAV_MISSION_INVALID_PARAM4),
            (action(mav.MAV_CMD_DO_JUMP, 0, 2), mav.MAV_MISSION_UNSUPPORTED),
            (action(256 + WAYPOINT), mav.MAV_MISSION_UNSUPPORTED),
            (action(65535), mav.MAV_MISSION_UNSUPPORTED),
        ):
            assert station.upload([bad]) == result

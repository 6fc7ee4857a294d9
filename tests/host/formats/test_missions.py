"""Missions' files as ground stations save them. A file means what its upload over MAVLink does."""

import copy
import json
import math
from functools import cache

import pytest
from pymavlink import mavwp
from pymavlink.dialects.v20 import common as mav

from midge import signals
from midge.numerics.spatial import ZERO, Vector3
from midge.stack import make_stack
from midge_host import Vehicle
from midge_host.formats.missions import MissionError, read_mission, upload

HOME = (47.4, 8.5, 400.0)
NORTHWARD, EASTWARD = 111_179.0, 75_491.0  # m in a degree there, by WGS 84
OUTDOORS = signals.GPS | signals.MAGNETOMETER | signals.BAROMETER


@cache
def _standing(fitted):
    stack = make_stack(Vehicle.load().airframe(), fitted=fitted, has_link=True)
    readings, fix = stack.readings, signals.GpsFix(474_000_000, 85_000_000, 400.0, ZERO, 0.5)
    for step in range(3000):
        readings.gyroscope, readings.accelerometer = ZERO, Vector3(0.0, 0.0, 9.81)
        readings.magnetometer, readings.barometer, readings.gps = Vector3(0.0, 22.0, -43.0), 400.0, fix
        readings.fresh = fitted & {0: signals.GPS, 50: signals.MAGNETOMETER, 25: signals.BAROMETER}.get(step % 100, 0)
        stack.step(1000, 0)
    return stack


def craft(fitted=OUTDOORS):
    """At rest at HOME."""
    return copy.deepcopy(_standing(fitted))


def degrees(east, north):
    return HOME[0] + north / NORTHWARD, HOME[1] + east / EASTWARD


def row(command, east=None, north=None, height=0.0, frame=3, first=(0, 0, 0, 0)):
    return [frame, command, *first, *((0, 0) if east is None else degrees(east, north)), height]


HOME_ROW = [0, 16, 0, 0, 0, 0, *HOME]
ROWS = [row(22, height=5), row(16, 0, 20, 5, first=(2, 0, 0, 0)), row(16, 30, 20, 408, frame=0), row(21)]
PATH = [(0, 0, 5), (0, 20, 5), (30, 20, 8), (30, 20, 8)]


def waypoints(*rows, version=110):
    lines = ["\t".join(map(str, [index, int(index == 0), *one, 1])) for index, one in enumerate(rows)]
    return "\n".join([f"QGC WPL {version}", *lines, ""])


def simple(one):
    frame, command, *numbers = one
    return {"autoContinue": True, "command": command, "frame": frame, "params": numbers, "type": "SimpleItem"}


def plan(*entries, home=HOME, **more):
    items = [entry if isinstance(entry, dict) else simple(entry) for entry in entries]
    mission = {"firmwareType": 12, "hoverSpeed": 5, "items": items, "plannedHomePosition": home, "version": 2}
    empty = {"geoFence": {"circles": [], "polygons": [], "version": 2}, "rallyPoints": {"points": [], "version": 2}}
    return json.dumps({"fileType": "Plan", "mission": mission, "version": 1} | empty | more, indent=4)


def unset_yaw(one):
    return [*one[:5], None, *one[6:]]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "mission.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_mission(tmp_path / "mission.txt")

    return read


def assert_flies(mission, path):
    """Gives the notices."""
    stack, here, places = craft(), ZERO, []
    notices = upload(mission, stack)
    for index in range(stack.autopilot.mission.count):
        here = stack.autopilot.mission.waypoint(index, here)[0]
        places.append(here.components())
    assert places == [pytest.approx(place, abs=0.15) for place in path]
    return notices


CLEAN = waypoints(HOME_ROW, *ROWS)
FORMS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace("\t", "   "),
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "a spreadsheet's": CLEAN.replace("\t", ";").replace("110", "110" + ";" * 11, 1) + ";" * 11,
    "comments": "# the field\n\n" + CLEAN.replace("\n2", "\n# north\n\n2").rstrip() + " # land",
}


@pytest.mark.parametrize("form", FORMS)
def test_mission_planners_file_is_flown_from_its_home(read, form):
    mission = read(FORMS[form])
    assert mission.home == HOME
    (notice,) = assert_flies(mission, [(0, 0, 0), *PATH])
    assert "item 0 on line" in notice and "taken for home" in notice


def test_a_file_loads_the_bytes_that_its_upload_by_pymavlink_does(read):
    rows = [HOME_ROW, row(178, frame=2, first=(1, 3, -1, 0)), row(203, frame=2), row(19, -9, 4, 3), *ROWS]
    mission, stack, station = read(waypoints(*rows)), craft(), mav.MAVLink(None, 255, 190)
    loader = mavwp.MAVWPLoader()
    loader.load(str(mission.path))
    messages = [station.mission_count_encode(1, 1, loader.count())]
    for one in loader.wpoints:
        numbers = one.param1, one.param2, one.param3, one.param4, round(one.x * 1e7), round(one.y * 1e7), one.z
        messages.append(station.mission_item_int_encode(1, 1, one.seq, one.frame, one.command, 0, 1, *numbers))
    link, waiting = stack.link, 0
    for message in messages:
        unsent = message.pack(station)
        for _ in range(30):
            given, unsent = unsent[: link.room], unsent[link.room :]
            link.incoming[: len(given)] = given
            waiting = link.work(stack.readings, len(given), waiting)
    loaded = craft()
    upload(mission, loaded)
    assert loaded.autopilot.mission.count == stack.autopilot.mission.count == len(rows)
    assert loaded.autopilot.mission.items == stack.autopilot.mission.items


@pytest.mark.parametrize("blank", [[0, 0, *[0] * 7], [0, 16, *[0] * 7]])
def test_with_no_home_set_the_craft_starts_under_the_first_place(read, blank):
    mission = read(waypoints(blank, row(22, height=5), row(16, 0, 0, 5), row(16, 10, 0, 5)))
    assert mission.home == (*HOME[:2], 0)
    assert "has no home" in assert_flies(mission, [(0, 0, 0), (0, 0, 5), (0, 0, 5), (10, 0, 5)])[0]


def test_a_mission_in_a_local_frame_needs_no_home_and_no_gps(read):
    mission = read(waypoints([1, 16, 0, 0, 0, "nan", 2, 3, -1.5], version=120))
    assert mission.home is None
    stack = craft(signals.BAROMETER)
    upload(mission, stack)
    assert stack.autopilot.mission.waypoint(0)[0].components() == pytest.approx((3, 2, 1.5))


def test_a_plan_has_its_home_apart_and_nulls_for_what_is_unset(read):
    mission = read("\ufeff" + plan(*map(unset_yaw, ROWS)).replace("\n", "\r\n"))
    assert mission.home == HOME
    assert math.isnan(mission.items[1].parameters[3])
    assert assert_flies(mission, PATH) == []


def test_an_older_plan_has_each_place_apart(read):
    assert_flies(read(plan(*(simple(one) | {"params": one[2:6], "coordinate": one[6:]} for one in ROWS))), PATH)


def test_a_survey_is_its_own_items_and_what_is_not_used_is_said(read):
    trigger, camera_mode = row(206, frame=2, first=(25, 0, 1, 0)), [2, 530, 0, 2, *[None] * 5]
    inner = [simple(one) for one in (row(16, 5, 5, 9), trigger, row(16, 5, 25, 9))]
    survey = {"type": "ComplexItem", "complexItemType": "survey", "TransectStyleComplexItem": {"Items": inner}}
    fence = {"circles": [{"circle": {"center": HOME[:2], "radius": 90}, "inclusion": True}], "polygons": []}
    fast = row(178, frame=2, first=(1, 99, -1, 0))
    text = plan(camera_mode, ROWS[0], fast, survey, row(20, frame=2), geoFence=fence, rallyPoints={"points": [HOME]})
    path = [(0, 0, 0), (0, 0, 5), (0, 0, 5), (5, 5, 9), (5, 5, 9), (5, 25, 9), (5, 25, 9)]
    geofence, rally, skipped, speed = assert_flies(read(text), path)
    assert "geofence is not used" in geofence and "rally points are not used" in rally
    assert skipped.endswith("skipped: item 1 (SET_CAMERA_MODE) and 1 more")
    assert "limited to MAX_SPEED" in speed


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (row(177, frame=2, first=(1, 3, 0, 0)), r"\(DO_JUMP\) is refused: the craft does not fly that command"),
        (row(82, 5, 5, 5), r"\(NAV_SPLINE_WAYPOINT\) is refused"),
        (row(999), r"\(command 999\) is refused"),
        (row(16, 5, 5, 5, frame=10), "its frame is 10; .* no terrain"),
        (row(16, 5, 5, 0.2), "below MIN_HEIGHT, which is 0.5 m"),
        (row(16, 5, 5, 390, frame=0), "below MIN_HEIGHT"),
        (row(16, 5, 5, 5, first=(0, 0, 3, 0)), "cannot pass by at a radius"),
        (row(16, 5, 5, 5, first=(4000, 0, 0, 0)), "a wait of up to 3600 s"),
        (row(16, 5, 5, 5, first=(0, 0, 0, 400)), "its yaw must be"),
        (row(93, first=(-1, 12, 30, 0)), "not a time of day"),
        (row(178, first=(2, 1, -1, 0)), "only the level speed"),
        (row(178, first=(1, -1, 50, 0)), "by the throttle"),
        (row(21, first=(0, 2, 0, 0)), "beacon"),
        ([3, 16, 0, 0, 0, 0, 47.4, "nan", 5], "only one of its two numbers"),
        (row(16, 0, 400, 5), "is 400 m from home, outside FENCE_RADIUS, which is 300 m"),
        (row(16, 5, 5, 150), "is 150 m above home, over FENCE_HEIGHT"),
        (row(16, 5, 5, 30_000), "altitude is over 20000 m"),
    ],
)
def test_an_item_that_cannot_be_flown_is_named(read, last, message):
    with pytest.raises(MissionError, match=f"mission.txt: item 2 on line 4 .*{message}"):
        upload(read(waypoints(HOME_ROW, ROWS[0], last)), craft())


def test_nothing_follows_a_landing_and_a_refusal_keeps_the_old_mission(read):
    stack = craft()
    upload(read(plan(*ROWS)), stack)
    with pytest.raises(MissionError, match=r"item 3 \(NAV_WAYPOINT\) is refused: it follows a landing"):
        upload(read(plan(ROWS[0], row(21), ROWS[1])), stack)
    assert stack.autopilot.mission.count == len(ROWS)


def test_a_place_on_earth_needs_a_gps(read):
    with pytest.raises(MissionError, match=r"item 2 .* cannot be located, since the craft has no GPS fix"):
        upload(read(plan(*ROWS[:2])), craft(signals.BAROMETER))


def test_the_craft_has_room_for_256_items(read):
    assert upload(read(plan(*[ROWS[1]] * 256)), craft()) == []
    with pytest.raises(MissionError, match="it has 257 items, and this craft has room for 256"):
        upload(read(plan(*[ROWS[1]] * 257)), craft())


UNREADABLE = {
    "empty": ("", "it is no mission"),
    "no header": (CLEAN.partition("\n")[2], "begins with the line QGC WPL 110"),
    "no items": ("QGC WPL 110\n", "has no items"),
    "short row": (CLEAN.replace("\t1\n2", "\n2"), "line 3 has 11 values, but an item has 12"),
    "text": (CLEAN.replace("\t22\t", "\tTAKEOFF\t"), "line 3: the command is 'TAKEOFF'"),
    "decimal commas": (CLEAN.replace(".", ","), "line 2: the latitude is '47,4', .* with a point"),
    "half a command": (CLEAN.replace("\t22\t", "\t22.5\t"), "item 1 on line 3: its command is 22.5"),
    "infinite": (CLEAN.replace("408", "1e99"), "item 3 on line 5 has a number that is infinite"),
    "longitude first": (waypoints([3, 16, 0, 0, 0, 0, -122.1, 37.4, 5]), "the latitude first"),
    "no ground": (waypoints(ROWS[2], version=120), "above the sea, but the file has no home"),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8 text"),
    "huge": (CLEAN + "#" * 5_000_000, "over 4 MB"),
    "cut short": (plan(*ROWS)[:300], r"not valid JSON, on line \d+"),
    "deep": ('{"a":' * 100_000, "nested too deeply"),
    "other JSON": ('{"type": "Feature"}', 'the plan needs "mission"'),
    "quoted": (plan(ROWS[0], [3, 16, 0, 0, 0, 0, "47.4", 8.5, 5]), "a param of item 2 is '47.4'"),
    "no command": (plan({"params": [0] * 7, "frame": 3}), "item 1's command is missing"),
    "few params": (plan(ROWS[0][:-1]), "item 1 has 6 params"),
    "structure scan": (
        plan(ROWS[0], {"type": "ComplexItem", "complexItemType": "StructureScan"}),
        "item 2 is a 'StructureScan' pattern whose waypoints are not in the file",
    ),
}


@pytest.mark.parametrize("fault", UNREADABLE)
def test_a_file_that_cannot_be_read_has_its_cause_named(read, fault):
    text, message = UNREADABLE[fault]
    with pytest.raises(MissionError, match=f"mission.txt: .*{message}"):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MissionError, match=r"lost\.plan: No such file"):
        read_mission(tmp_path / "lost.plan")

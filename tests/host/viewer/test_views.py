"""What the viewer simulates, stepped with no clock and no browser."""

import gc
import math
import tracemalloc
from contextlib import closing
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import ndimage

from midge.navigation.explorer import FINISHED, Explorer
from midge.navigation.grid import FREE, WALL, WINDOW, Grid
from midge.numerics.spatial import Vector2
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.formats.maps.room import DEMO_ROOM, parse_room, read_room
from midge_host.simulator.conditions_file import Conditions, Range
from midge_host.simulator.vehicle import Vehicle
from midge_host.viewer import trails
from midge_host.viewer.messages import Message, to_json
from midge_host.viewer.no_way import _reached, why_no_way
from midge_host.viewer.session import Session
from simulated import EXAMPLE_VEHICLES
from viewing import Tab, kind_at

ROOM = read_room(DEMO_ROOM)


@pytest.fixture
def session():
    with closing(Session(Sortie(room=ROOM, seed=3), "demo.txt", "native")) as session:
        yield session


def tab_on(session, view="room"):
    seen = {}
    return Tab(lambda text: to_json(session.answer(Message(text), seen)), view)


@pytest.fixture
def tab(session):
    return tab_on(session)


def fly(tab, seconds, until=None):
    """Looks once a second. Gives the last frame."""
    for _ in range(seconds):
        for _ in range(10):
            tab.do("step")
        if until and tab.frame()["state"].startswith(until):
            break
    assert not until or tab.frame()["state"].startswith(until), tab.frame()["state"]
    return tab.frame()


def test_the_flight_is_the_one_that_midge_fly_makes(tab):
    sortie = Sortie(room=ROOM, seed=3)
    with sortie.flight() as flight:
        sortie.arm(flight)
        flight.advance(15.0 - flight.time)
        expected = flight.now
    frame = fly(tab, 15)
    assert math.dist(expected.truth.position[:2], ROOM.start) > 0.3
    assert frame["true"][:2] == pytest.approx(expected.truth.position[:2], abs=1e-3)
    assert frame["believed"][:2] == pytest.approx(expected.map_pose[:2] + ROOM.start, abs=1e-3)


def test_each_laser_is_drawn_to_the_wall_that_it_met_though_the_craft_spins(tab):
    fly(tab, 8)
    misses = []
    for _ in range(100):
        tab.do("step")
        frame = tab.frame()
        for name in ("front", "left", "right"):
            if (beam := frame["beams"].get(name)) and beam["echo"]:
                length, bearing = math.hypot(*beam["end"]), math.atan2(*beam["end"][::-1])
                assert length == pytest.approx(frame["readings"][name], abs=0.08)
                misses.append(abs(length - ROOM.cast(*frame["true"][:2], bearing, 5.0, "#")))
    assert len(misses) > 150
    assert np.percentile(misses, 95) < 0.1  # three sigma of the noise at 2.3 m


def test_after_landing_a_click_takes_off_again_and_each_order_is_followed(tab):
    frame = fly(tab, 100, "Landed: explored")
    assert kind_at(frame["map"], 2.0, 0.2) == WALL
    assert tab.do("go", place=[3.5, 1.2]) == {}
    fly(tab, 10, "Going")
    assert len(fly(tab, 1)["route"]) > 2  # once the planner has had time
    assert math.dist(fly(tab, 30, "Hovering")["true"][:2], (3.5, 1.2)) < 0.3
    tab.do("go", place=[7.0, 1.0])
    fly(tab, 30, "No way")
    tab.do("home")
    frame = fly(tab, 40, "Landed: called home")
    assert (math.dist(frame["true"][:2], ROOM.start) < 0.4, frame["contacts"]) == (True, 0)
    tab.do("explore")
    fly(tab, 10, "Exploring")


def test_a_click_during_the_landing_or_the_take_off_is_followed(tab):
    fly(tab, 4, "Taking off")
    tab.do("home")
    fly(tab, 10, "Landing")
    tab.do("go", place=[2.0, 2.5])
    assert math.dist(fly(tab, 30, "Hovering")["true"][:2], (2.0, 2.5)) < 0.3


def test_the_last_order_of_a_take_off_wins_and_none_calls_home_a_craft_on_the_ground(tab):
    assert "not flying" in tab.do("home")["refusal"]
    fly(tab, 4, "Taking off")
    tab.do("home")
    tab.do("step")
    tab.do("explore")
    assert fly(tab, 10)["state"] == "Exploring"


def test_a_craft_that_has_come_home_is_landing_from_that_step_on(session, tab):
    fly(tab, 8, "Exploring")
    session.view("room")._flight.explorer.task = FINISHED
    session.view("room")._survey.refresh(session.view("room")._flight.stack)
    assert tab.frame()["state"] == "Landing"


@pytest.mark.parametrize("first", ["explore", "wall"])
def test_the_strategy_can_be_changed_in_flight(tab, first):
    tab.do("strategy", strategy=first)
    fly(tab, 12)
    tab.do("strategy", strategy="wall" if first == "explore" else "explore")
    fly(tab, 30, "Following" if first == "explore" else "Exploring")
    assert fly(tab, 150, "Landed: explored")["contacts"] == 0


def test_without_correction_the_belief_drifts_further():
    warming = Conditions("warming", ranges={"gyroscope.warm_up_deg": Range(1.0, 1.0)})

    def drift(seed, is_on):
        with closing(Session(Sortie(room=ROOM, seed=seed, conditions=warming), "", "native")) as session:
            tab_on(session).do("correction", on=is_on)
            return fly(tab_on(session), 25)["drift"]

    assert sum(drift(seed, False) for seed in range(3)) > 2.0 * sum(drift(seed, True) for seed in range(3))


def test_a_craft_that_will_not_arm_says_why(session, tab):
    session.view("room")._flight.world.battery.charge = 0.04
    assert "battery is low" in fly(tab, 10, "Will not arm")["state"]


def test_a_flat_battery_refuses_orders_until_a_reset(session, tab):
    tab.do("go", place=[30.0, 2.0])
    fly(tab, 10, "Going")
    session.view("room")._flight.world.battery.charge = 0.02
    assert fly(tab, 20, "Failsafe: battery")["goal"] is None
    assert fly(tab, 20)["height"] < 0.1
    assert "battery" in tab.do("go", place=[2.0, 2.0])["refusal"]
    tab.do("reset")
    assert tab.do("go", place=[2.0, 2.0]) == {}


def test_a_slanted_wall_has_no_gap_and_none_is_drawn_on_the_craft_or_off_the_grid(tab):
    assert tab.do("paint", start=[2.1, 1.1], end=[3.9, 3.4], brush="wall") == {"note": None}
    drawn = parse_room(tab.do("save")["text"])
    assert max(drawn.cast(3.9, y, math.radians(135.0), 9.0, "#") for y in np.arange(1.0, 3.0, 0.01)) < 1.3
    assert "vehicle" in tab.do("paint", start=[0.3, 3.1], end=[1.6, 3.1], brush="wall")["note"]
    assert "grid" in tab.do("paint", start=[6.0, 0.0], end=[60.0, 0.0], brush="wall")["note"]
    assert "inside a wall" in tab.do("go", place=[1.55, 3.1])["refusal"]
    tab.do("reset")
    assert [kind_at(tab.frame()["sheet"], x, 3.1) for x in (0.3, 0.8, 1.55)] == [1, 0, 1]


def test_strokes_are_undone_whole_and_in_turn_but_never_onto_the_craft(tab):
    assert "nothing to undo" in tab.do("undo")["refusal"]
    saved = []
    for brush, corners in (("window", [(0.6, 3.9), (3.1, 3.9), (3.1, 2.1)]), ("floor", [(3.1, 2.9), (3.1, 3.9)])):
        saved.append(tab.do("save")["text"])
        for i, (start, end) in enumerate(pairwise(corners)):
            tab.do("paint", start=start, end=end, brush=brush, continues=i > 0)
    tab.do("paint", start=[2.0, 2.0], end=[2.0, 2.5], brush="floor")  # which changes nothing
    tab.do("reset")
    assert tab.frame()["sheet"]["strokes"] == 2
    assert [(tab.do("undo"), tab.do("save")["text"])[1] for _ in saved] == saved[::-1]
    for brush in ("wall", "floor"):
        tab.do("paint", start=[2.1, 2.6], end=[2.1, 2.6], brush=brush)
    tab.do("go", place=[2.1, 2.6])
    fly(tab, 30, "Hovering at")
    assert "vehicle is where" in tab.do("undo")["refusal"]
    tab.do("reset")
    assert (tab.do("undo"), kind_at(tab.frame()["sheet"], 2.1, 2.6)) == ({}, 1)


def test_a_frame_says_when_a_refusal_has_stopped_being_true(tab):
    grounded, walled = tab.do("home")["refusal"], tab.do("go", place=[4.9, 3.1])["refusal"]
    assert tab.frame()["refusals"] == {grounded: True, walled: True}
    fly(tab, 6, "Taking off")
    assert tab.frame()["refusals"] == {grounded: False, walled: True}
    tab.do("paint", start=[4.9, 3.1], end=[4.9, 3.1], brush="floor")
    assert not tab.frame()["refusals"][walled]


def divided(partition, length=8):
    """A room 2.5 m deep, whose second half is behind that column of blocks. The start is at (1.125, 1.375)."""
    rows = [f"#{'   S' if i == 5 else '':{length}}{block}        #" for i, block in enumerate(partition)]
    return "\n".join(["#" * len(rows[0]), *rows, "#" * len(rows[0])])


@pytest.mark.parametrize(
    ("door", "mark", "is_lost", "reason"),
    [
        (WALL, (3.0, 0.0), True, "walls shut it off"),
        (WINDOW, (3.0, 0.0), True, "behind glass"),
        (FREE, (3.0, 0.0), True, "too narrow; the craft needs about 1.2 m"),
        (FREE, (3.0, 0.0), False, "held up by something"),
        (FREE, (1.7, 2.0), True, "too near a wall for a craft 0.80 m wide"),
        (FREE, (30.0, 0.0), True, "beyond the edge of the map"),
    ],
)
def test_the_reason_for_no_way_is_read_from_the_map(door, mark, is_lost, reason):
    """A wall crosses the whole map 2 m east of the craft, with a pinhole, a far window, and a door 0.75 m wide."""
    explorer = Explorer(radius=0.4)
    for column, row in product(range(56, 90), range(128)):
        explorer.grid.set_kind(column, row, FREE)
    for row in set(range(128)) - {20}:
        explorer.grid.set_kind(80, row, door if 61 <= row < 67 else WINDOW if row > 100 else WALL)
    explorer.goal, explorer._pilot.lost_for = Vector2(*mark), 4.0 * is_lost
    assert reason in why_no_way(explorer, 0.4)


@pytest.mark.parametrize(
    ("block", "length"), [("#", 8), *(pytest.param(*case, marks=pytest.mark.long) for case in (("&", 8), ("#", 26)))]
)
def test_a_mark_with_no_way_is_flown_to_once_a_door_is_rubbed_out(tab, block, length):
    tab.load(divided(block * 10, length))
    door, mark = 0.25 * length + 0.375, [0.25 * length + 1.5, 1.5]
    if length > 8:
        for place in ([door - 1.0, 1.5], [1.0, 1.5]):  # it maps the far end, and comes back
            tab.do("go", place=place)
            fly(tab, 60, "Hovering at")
    tab.do("go", place=mark)
    assert {"#": "walls shut it off", "&": "glass"}[block] in fly(tab, 90, "No way to the mark: ")["state"]
    tab.do("paint", start=[door, 0.9], end=[door, 2.1], brush="floor")
    if length > 8:  # beyond the lasers' reach
        fly(tab, 3, "Going to look")
    frame = fly(tab, 60, "Hovering at")
    assert (math.dist(frame["true"][:2], mark) < 0.4, frame["contacts"]) == (True, 0)
    tab.do("go", place=[1.0, 1.0])
    assert tab.frame()["state"] == "Hovering"


@pytest.mark.parametrize("seconds", [0, 1], ids=["paused", "running"])
@pytest.mark.parametrize("is_redrawn", [True, False], ids=["drawn again", "stub"])
def test_the_craft_is_not_sent_to_look_at_a_wall_that_stands(tab, is_redrawn, seconds):
    """A wall is drawn and undone before take-off: across the door, or as a stub on the partition."""
    tab.load(divided("##      ##" if is_redrawn else "#" * 10))
    stroke = {"start": [2.375, 0.4], "end": [2.375, 2.6]} if is_redrawn else {"start": [1.9, 2.1], "end": [2.2, 2.1]}
    tab.do("paint", brush="wall", **stroke)
    fly(tab, seconds)
    tab.do("undo")
    fly(tab, seconds)
    if is_redrawn:
        tab.do("paint", brush="wall", **stroke)
    tab.do("go", place=[3.5, 2.2])
    states = []
    while sum(state.startswith("No way") for state in states) < 50 and len(states) < 900:
        tab.do("step")
        states.append(tab.frame()["state"])
    assert states[-1].startswith("No way") and not any("rubbed out" in state for state in states)


def test_the_share_that_is_mapped_is_of_the_room_as_it_now_stands(tab):
    assert tab.frame()["mapped"] == {"floor": 0.0, "walls": 0.0}
    tab.load(divided("#" * 10))
    fly(tab, 60, "Landed: explored")
    tab.until(lambda frame: min(frame["mapped"].values()) > 0.97)
    tab.do("paint", start=[2.4, 0.4], end=[2.4, 2.6], brush="floor")  # which doubles the room
    mapped = tab.until(lambda frame: frame["mapped"]["floor"] < 0.9)["mapped"]
    assert mapped == pytest.approx({"floor": 0.5, "walls": 0.55}, abs=0.08)


def test_a_sensor_that_the_filter_only_checks_is_on_standby(tab):
    health = fly(tab, 8)["health"]
    assert [health[name] for name in ("Flow", "Range", "Barometer")] == ["in use", "in use", "standby"]


def test_the_craft_has_its_vehicles_radius_and_walls_keep_clear_of_that(tmp_path):
    (tmp_path / "wide.toml").write_text("radius = 0.45\n" + (EXAMPLE_VEHICLES / "lopsided.toml").read_text("utf-8"))
    with closing(Session(Sortie(Vehicle.load(tmp_path / "wide.toml"), ROOM), "", "native")) as session:
        tab = tab_on(session)
        assert "vehicle" in tab.do("paint", start=[0.8, 2.6], end=[0.8, 2.6], brush="wall")["note"]  # 0.35 m away
        assert tab.frame()["radius"] == 0.45


def test_a_room_is_saved_as_it_was_loaded_and_keeps_its_start_when_it_grows(tab):
    assert tab.do("save") == {"name": "demo.txt", "text": DEMO_ROOM.read_text()}
    tab.do("paint", start=[-0.4, 4.4], end=[-0.4, 4.4], brush="window")
    text = tab.do("save")["text"]
    assert text.splitlines()[:3] == ["&", "", "  ######&&&&&#########"]
    assert parse_room(text).start == (0.5 + 0.875, 3.125)
    assert (tab.load(text), tab.do("save")["text"]) == ({}, text)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_room_loads_as_other_editors_save_it(tab, ending):
    tab.load(("\ufeff\n" + DEMO_ROOM.read_text() + "\n\n").replace("\n", ending))
    assert tab.do("save")["text"] == DEMO_ROOM.read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "empty"), ("#x", "a:1:2: unknown"), ("#S#", "radius"), ("#".encode("utf-16"), "UTF-8"), ("#" * 1001, "1000")],
    ids=range(5),
)
def test_a_bad_room_is_refused_and_the_flight_goes_on(tab, text, words):
    fly(tab, 1)
    assert words in tab.load(text, "a")["refusal"]
    assert (tab.frame()["time"], tab.frame()["sheet"]["name"]) == (1.0, "demo.txt")


def test_a_step_that_fails_pauses_the_view_and_says_why(session, tab):
    session.view("room")._flight.autopilot.mixer.thrusts.pop()
    tab.do("step")
    tab.do("run", on=True)
    assert ("IndexError" in tab.frame()["fault"], tab.frame()["running"]) == (True, False)
    tab.do("reset")
    assert (fly(tab, 1)["time"], tab.frame()["fault"]) == (1.0, None)


def test_a_tab_is_sent_only_what_it_lacks_and_a_late_one_gets_the_same(session, tab, monkeypatch):
    monkeypatch.setattr(trails, "LONGEST", 30)
    held = []
    for _ in range(20):
        news = fly(tab, 1)["trails"]
        held = (held + news["added"])[-news["length"] :]
    assert {"sheet", "map"}.isdisjoint(tab.do("frame"))
    assert (len(held), held) == (30, tab_on(session).frame()["trails"]["added"])


@pytest.mark.long
def test_flying_on_holds_no_more_memory(tab, monkeypatch):
    def held_after(seconds):
        for goal in ([4.0, 1.0], [1.0, 3.0]):
            tab.do("go", place=goal)
            fly(tab, seconds // 2, "Hovering")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr(trails, "LONGEST", 30)
    fly(tab, 100, "Landed")
    tracemalloc.start()
    try:
        first, second = held_after(60), held_after(60)
    finally:
        tracemalloc.stop()
    assert second - first < 20_000  # bytes; a sample kept from each period would be 500,000


def test_the_whole_map_is_read_as_the_firmware_reads_each_cell():
    grid = Grid(4.0, 3.0, 0.25)
    grid.evidence.x.first, grid.evidence.y.first = 5, 9  # as after sliding
    for index, kind in enumerate(np.random.default_rng(1).integers(4, size=16 * 12).tolist()):
        grid.set_kind(index % 16, index // 16, kind)
    assert FloorPlan.from_grid(grid).kinds.tolist() == [[grid.kind(x, y) for x in range(16)] for y in range(12)]


def test_the_charts_have_every_sample_however_seldom_a_frame_is_fetched(session):
    tab = tab_on(session, "dynamics")
    for first in (1, 101):
        for _ in range(50):
            tab.do("step")
        times = [sample["time"] for sample in tab.frame()["past"]["added"]]
        assert times == pytest.approx(0.01 * np.arange(first, first + 100))


def test_a_changed_rotor_tilts_the_craft_by_its_moment_and_lifts_it_by_its_thrust(session):
    """At first the drag is nothing, and the default quad has 0.8 kg and 0.004 kg m²."""
    tab, thrust, time = tab_on(session, "airframe"), 0.8 * 9.81 / 4, 0.05
    tab.do("move", rotor=0, place=[0.106066 + 0.02, 0.106066])
    assert tab.frame()["airframe"]["tilts"][9] == pytest.approx(0.02 * thrust / 0.004 * time**2 / 2, rel=0.02)
    tab.do("reset")
    tab.do("scale", all=True, scale=1.25)
    assert tab.frame()["airframe"]["climbs"][9] == pytest.approx(0.25 * 9.81 * time, rel=0.01)


def test_a_lopsided_vehicle_is_let_go_in_trim():
    vehicle = Vehicle.load(EXAMPLE_VEHICLES / "lopsided.toml")
    with closing(Session(Sortie(vehicle, ROOM), "", "native")) as session:
        course = tab_on(session, "airframe").frame()["airframe"]
    assert np.abs([course["tilts"], course["climbs"]]).max() < 0.01


def test_the_cells_reached_are_those_that_scipy_joins_to_the_start():
    random = np.random.default_rng(0)
    for _ in range(100):
        is_open = random.random(random.integers(1, 40, 2)) > random.uniform(0.1, 0.6)
        row, column = random.integers(is_open.shape).tolist()
        found = _reached(FloorPlan(is_open.astype(np.uint8), 1.0), is_open, (column + 0.5, row + 0.5))
        is_open[row, column] = True  # the craft may be in a cell that is shut
        labels, _ = ndimage.label(is_open)
        assert np.array_equal(found, labels == labels[row, column])

"""`midge plan`, and the maps that it reads."""

import json
import math
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from compiled import needs_unix_port
from grid_paths import cheapest
from midge.navigation import map_file
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW, Grid
from midge.navigation.planner import Cell
from midge_host.cli import main
from midge_host.formats.maps.export import MAP_FILES, map_files
from midge_host.formats.maps.floor_plan import FloorPlan, MapError
from midge_host.formats.maps.reader import read_map
from midge_host.plan.routing import Router
from shared_data import DATA, needs_data

ROOM = """\
###############
#      #      #
#      #      #
#             #
#             #
#             #
#      &      #
#########  ####
# #     #######
###############
"""
GRID = "type octile\nheight 3\nwidth 4\nmap\n.@..\n.T.W\n..GS\n"
SETTINGS = (
    "image: plan.png\nresolution: 0.5\norigin: [-2, -1, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


@pytest.fixture(scope="module")
def router():
    with closing(Router("native")) as router:
        yield router


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "room.txt").write_text(ROOM)
    (tmp_path / "grid.map").write_text(GRID)
    (tmp_path / "plan.yaml").write_text(SETTINGS)
    Image.fromarray(np.array([[254, 254, 254], [254, 0, 254], [254, 205, 254]], np.uint8)).save(tmp_path / "plan.png")
    return tmp_path


def plan(file, start, goal, *more):
    return CliRunner().invoke(main, ["plan", str(file), "--from", start, "--to", goal, *more], catch_exceptions=False)


def answer(*arguments):
    result = plan(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@needs_data
@pytest.mark.parametrize("name", ["maze-32-32-4", "room-32-32-4", "room-64-64-16"])
def test_every_benchmark_case_has_its_published_length(router, name):
    grid = read_map(DATA / "grids" / f"{name}.map")
    cases = np.loadtxt(DATA / "grids" / f"{name}-even-1.scen", skiprows=1, usecols=range(4, 9))
    lengths = [router.route(grid, case[:2], case[2:4]).length for case in cases]
    assert len(cases) > 100
    np.testing.assert_allclose(lengths, cases[:, 4], rtol=0, atol=1e-6)


def test_a_path_so_long_that_its_keys_wrap_many_times_is_still_the_shortest(router):
    is_free = np.random.default_rng(1).random((400, 400)) > 0.08
    is_free[15::32, :-12] = is_free[31::32, 12:] = False
    is_free[:3, :3] = is_free[-3:, -3:] = True
    route = router.route(FloorPlan(np.where(is_free, FREE, WALL), 1.0), (0, 0), (399, 399))
    assert route.length > 9000
    assert route.length == pytest.approx(cheapest(is_free, Cell(0, 0))[399, 399], abs=1e-7)
    assert route.length == pytest.approx(np.hypot(*np.diff(route.path, axis=0).T).sum())


@pytest.mark.parametrize("clearance", [0.0, 0.5, 0.6, 0.75, 1.5, 1.6, 2.2, 3.3])
def test_the_path_is_the_shortest_of_those_that_keep_the_clearance(router, clearance):
    random = np.random.default_rng(2)
    is_free = random.random((50, 70)) > 0.03 / (1 + clearance)
    cells, obstacles = np.argwhere(np.ones_like(is_free)), np.argwhere(np.pad(~is_free, 1, constant_values=True)) - 1
    gaps = np.linalg.norm(np.maximum(abs(cells[:, None] - obstacles) - 0.5, 0), axis=2).min(axis=1)
    is_clear = is_free & (gaps.reshape(is_free.shape) >= clearance)
    row, column = np.argwhere(is_clear)[is_clear.sum() // 2]
    lengths = cheapest(is_clear, Cell(column, row))
    floor = FloorPlan(np.where(is_free, FREE, WALL), 0.1, (-0.05, -0.05))
    for goal in random.permutation(np.argwhere(is_free))[:30]:
        question = (floor, (column * 0.1, row * 0.1), goal[::-1] * 0.1, clearance * 0.1)
        if lengths[tuple(goal)] < math.inf:
            assert router.route(*question).length == pytest.approx(lengths[tuple(goal)] * 0.1)
        else:
            with pytest.raises(MapError, match="no path" if is_clear[tuple(goal)] else "goal .* too near"):
                router.route(*question)


@needs_data
@pytest.mark.parametrize(
    ("name", "image", "resolution", "origin"),
    [
        ("stata_basement", "png", 0.0504, (25.9, 48.5, 3.14)),
        ("willow-2010-02-18-0.10", "pgm", 0.1, (0.0, 0.0, 0.0)),
    ],
)
def test_a_real_floor_plan_gives_the_shortest_path_to_its_farthest_place(name, image, resolution, origin):
    is_free = np.asarray(Image.open(DATA / "floorplans" / f"{name}.{image}"))[::-1] > 205
    row, column = np.argwhere(is_free)[is_free.sum() // 2]
    lengths = np.nan_to_num(cheapest(is_free, Cell(column, row)), posinf=0.0)
    ends = [
        complex(*origin[:2]) + complex(x + 0.5, y + 0.5) * resolution * np.exp(1j * origin[2])
        for y, x in [(row, column), np.unravel_index(lengths.argmax(), lengths.shape)]
    ]
    found = answer(DATA / "floorplans" / f"{name}.yaml", *(f"{end.real},{end.imag}" for end in ends))
    assert found["length"] == pytest.approx(lengths.max() * resolution) and found["length"] > 30
    assert [complex(*found["path"][index]) for index in (0, -1)] == pytest.approx(ends)


@pytest.mark.parametrize("on", ["cpython", "native", pytest.param("micropython", marks=needs_unix_port)])
def test_a_moving_ai_path_is_in_columns_and_rows_from_the_top(on):
    path = [[0, 0], [0, 1], [0, 2], [1, 2], [2, 2], [2, 1], [2, 0], [3, 0]]
    assert answer("grid.map", "0,0", "3,0", "--on", on) == {"length": 7.0, "unit": "cells", "path": path}


@needs_unix_port
@pytest.mark.parametrize("side", [850, 1500])
def test_a_map_too_large_for_the_heap_says_where_to_plan_it(folder, side):
    Image.new("L", (side, side), 254).save(folder / "plan.png")
    assert "do not fit in MicroPython's heap" in plan("plan.yaml", "0,0", "1,1", "--on", "micropython").stderr


@pytest.mark.parametrize("allocator", ["formats.maps.ros.np.where", "plan.routing.Planner"])
def test_a_map_too_large_for_the_computer_gets_a_message(monkeypatch, allocator):
    def refuse(*arguments, **keywords):
        raise MemoryError

    monkeypatch.setattr(f"midge_host.{allocator}", refuse)
    assert "plan.yaml: the map does not fit in this computer's memory" in plan("plan.yaml", "-1,0.2", "-2,0").stderr


def test_people_are_given_the_length_and_the_corners():
    assert plan("grid.map", "0,0", "3,0").stdout == "Length 7.000 cells, with 3 turns:\n0,0 0,2 2,2 2,0 3,0\n"
    assert plan("room.txt", "1,1", "1.1,1.1").stdout == "Length 0.000 m, with 0 turns:\n1.125,1.125\n"


def test_a_room_is_in_metres_from_its_bottom_left_corner():
    found = answer("room.txt", "0.9,1.4", "2.9,1.4", "--clearance", "0.375")
    assert found["length"] == 2.0
    assert found["path"] == [[0.875 + 0.25 * step, 1.375] for step in range(9)]


def test_negative_places_are_read_and_unknown_space_is_avoided():
    found = answer("plan.yaml", "-1.75,-0.75", "-0.75,-0.75")
    assert (found["length"], found["path"][3]) == (3.0, [-1.25, 0.25])


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("room.txt 1,1 0.3,0.3", "room.txt: no path from 1,1 to 0.3,0.3\n"),
        ("room.txt 0.9,1.4 2.9,1.4 --clearance 0.4", "no path from 0.9,1.4 to 2.9,1.4 with a clearance of 0.4 m"),
        ("room.txt 0.1,1 1,1", "the start 0.1,1 is inside a wall"),
        ("room.txt 1,1 1.8,0.8", "the goal 1.8,0.8 is inside glass"),
        ("room.txt 1,1 -1,1e308", "the goal -1,1e+308 is outside the map, which runs from 0,0 to 3.75,2.5"),
        ("room.txt 0.3,1.3 1,1 --clearance 0.2", "the start 0.3,1.3 is too near a wall"),
        ("room.txt 1,1.3 1,1.3 --clearance 1e308", "the start 1,1.3 is too near a wall"),
        ("plan.yaml -1.25,-0.75 0,0", "the start -1.25,-0.75 is in unknown space"),
        ("grid.map 0,0 4,0", "the goal 4,0 is outside the map, which runs from 0,0 to 3,2"),
        ("grid.map 0.5,0 3,0", "the start 0.5,0 is not a cell"),
        ("grid.map 0 3,0", "'0' is not two numbers"),
        ("grid.map nan,0 3,0", "'nan,0' is not two numbers"),
        ("grid.map 0,0 3,0 --clearance -1", "-1 is not a distance"),
        ("grid.map 0,0 3,0 --clearance nan", "nan is not a distance"),
        ("plan.png 0,0 3,0", "give the ROS map's YAML file"),
        ("absent.map 0,0 3,0", "absent.map: No such file"),
    ],
)
def test_each_kind_of_failure_has_its_own_message(question, message):
    result = plan(*question.split())
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("grid.map", ".T.W", ".T?W", r"grid.map:6:3: unknown character '\?'"),
        ("grid.map", ".T.W", ".T.", "grid.map:6: the row has 3 cells"),
        ("grid.map", "..GS\n", "", "grid.map:6: the map has 2 rows"),
        ("grid.map", "..GS\n", "..GS\n....\n", "grid.map:8: the map has 4 rows"),
        ("grid.map", "height 3", "height -3", "grid.map:2: a Moving AI map begins"),
        ("grid.map", "height 3", "height 9999999", "4 by 9999999 cells; a map may have at most"),
        ("plan.yaml", "0.5", "0", "plan.yaml:2: resolution must be a positive number"),
        ("plan.yaml", "0.5", "0,5", "plan.yaml:2: resolution must be .*, not '0,5'"),
        ("plan.yaml", "resolution", "scale", "plan.yaml: resolution is missing"),
        ("plan.yaml", "-1, 0]", "[1], 0]", "plan.yaml:3: origin must be three numbers"),
        ("plan.yaml", "0]", "0", "plan.yaml:4:7: not valid YAML"),
        ("plan.yaml", "negate: 0", "negate: 2", "plan.yaml:4: negate must be 0 or 1"),
        ("plan.yaml", "negate: 0", "mode: fancy", "plan.yaml:4: mode must be trinary"),
        ("plan.yaml", "negate: 0", "resolution: 1", "plan.yaml:4: resolution is given twice"),
        ("plan.yaml", "0.196", "0.7", "plan.yaml:6: free_thresh must be at most"),
        ("plan.yaml", "plan.png", "absent.png", "plan.yaml:1: cannot read the image .*absent.png: No such file"),
        ("plan.yaml", "plan.png", "room.txt", "room.txt is not an image"),
        ("plan.yaml", SETTINGS, "", "not a ROS map"),
    ],
)
def test_a_faulty_map_is_named_with_the_place_and_the_cause(folder, name, old, new, message):
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    with pytest.raises(MapError, match=message):
        read_map(folder / name)


@pytest.mark.parametrize(
    ("image", "message"),
    [(b"P5 5000 5000 255\n", "at most"), (b"P5 90000 90000 255\n", "at most"), (b"P5 9 9 255\nabc", "cannot read")],
)
def test_a_huge_or_cut_image_is_refused(folder, image, message):
    (folder / "plan.png").write_bytes(image)
    with pytest.raises(MapError, match=message):
        read_map(folder / "plan.yaml")


@pytest.mark.parametrize("name", ["room.txt", "grid.map", "plan.yaml"])
def test_a_map_may_be_saved_by_windows_under_any_name(folder, name):
    (folder / "copy").write_text("\ufeff" + (folder / name).read_text() + "\n\n", "utf-8", newline="\r\n")
    np.testing.assert_array_equal(read_map(folder / "copy").kinds, read_map(folder / name).kinds)


@pytest.mark.parametrize(
    ("setting", "pixels", "kinds"),
    [
        ("", [0, 89, 90, 205, 206, 255], [WALL, WALL, UNKNOWN, UNKNOWN, FREE, FREE]),
        ("negate: true", [0, 49, 50, 165, 166], [FREE, FREE, UNKNOWN, UNKNOWN, WALL]),
        ("mode: scale", [0, 128, 255], [WALL, UNKNOWN, FREE]),
        ("mode: raw", [0, 19, 50, 100, 101, 255], [FREE, FREE, UNKNOWN, WALL, UNKNOWN, UNKNOWN]),
        ("", [[255, 0, 0], [0, 255, 255], [255, 255, 120]], [WALL, UNKNOWN, FREE]),
        ("", [[255, 255, 255, 255], [255, 255, 255, 0], [205, 205, 205, 255]], [FREE, UNKNOWN, UNKNOWN]),
        ("", [[255, 255], [255, 254], [0, 255]], [FREE, UNKNOWN, WALL]),
        ("", [255, 205 * 257, 0xFFFF], [WALL, UNKNOWN, FREE]),
    ],
    ids=["thresholds", "negate", "scale", "raw", "colour", "alpha", "grey-alpha", "16-bit"],
)
def test_pixels_are_classed_by_the_settings(folder, setting, pixels, kinds):
    (folder / "plan.yaml").write_text(SETTINGS.replace("negate: 0", setting).replace("0.5", "5e-1"))
    Image.fromarray(np.array([pixels], np.min_scalar_type(np.max(pixels)))).save(folder / "plan.png")
    assert read_map(folder / "plan.yaml").kinds.tolist() == [kinds]


@pytest.mark.parametrize(
    ("name", "setting", "shades"),
    [
        ("plan.pgm", "mode: trinary", np.uint8([254, 205])),
        ("plan.png", "mode: scale", np.uint8([254, 205])),
        ("plan.bmp", "", np.uint8([[254] * 3, [205] * 3])),
        ("plan.png", "", np.uint8([[254, 254, 254, 255], [205, 205, 205, 255]])),
        ("plan.png", "", np.uint16([254 * 257, 205 * 257])),
        ("plan.png", "negate: 1", np.uint8([1, 50])),
        ("plan.jpg", "", np.uint8([254, 205])),
        ("plan.webp", "", np.uint8([254, 205])),
        ("plan.pgm", "", np.uint8([254, 204])),
        ("plan.pgm", "", np.uint8([254, 206])),
        ("plan.png", "", np.uint8([230, 229])),
        ("plan.png", "", np.uint16([254 * 256, 205 * 256])),
        ("plan.png", "negate: 1", np.uint8([1, 49])),
    ],
)
def test_no_path_crosses_the_grey_that_nav2_saves_for_unknown(folder, name, setting, shades):
    is_unknown = np.tile(np.arange(15) // 3 == 2, (9, 1))
    Image.fromarray(shades[is_unknown.astype(int)]).save(folder / name)
    settings = SETTINGS.replace("plan.png", name).replace("negate: 0", setting).replace("0.196", "0.25")
    (folder / "plan.yaml").write_text(settings)
    assert read_map(folder / "plan.yaml").kinds.tolist() == np.where(is_unknown, UNKNOWN, FREE).tolist()
    assert "no path" in plan("plan.yaml", "-1,0", "5,0").stderr


def test_the_origins_yaw_may_be_in_degrees(folder):
    (folder / "plan.yaml").write_text(SETTINGS.replace("-1, 0]", "-1, 90deg]"))
    assert read_map(folder / "plan.yaml").yaw == pytest.approx(math.pi / 2)


@pytest.fixture
def flown(folder):
    """Four cells east of the start in the map, which is north of (10, 20) in the room."""
    grid = Grid(2.0, 1.0, 0.25, start=(0.125, 0.375))
    for column, kind in enumerate([FREE, FREE, WINDOW, WALL]):
        grid.set_kind(column, 1, kind)
    files = map_files(grid, 10.0, 20.0, math.pi / 2)
    assert set(files) == set(MAP_FILES)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def test_the_exported_table_and_ros_map_are_in_the_rooms_frame(flown):
    table = "x,y,kind 10.0000,20.0000,free 10.0000,20.2500,free 10.0000,20.5000,window 10.0000,20.7500,wall"
    assert (flown / "map.csv").read_text().split() == table.split()
    assert (flown / "map.pgm").read_bytes() == b"P5\n8 4\n255\n" + bytes([205] * 16 + [254, 254, 0, 0] + [205] * 12)
    np.testing.assert_allclose(answer("map.yaml", "10,20", "10,20.25")["path"], [[10, 20], [10, 20.25]])
    assert "inside a wall" in plan("map.yaml", "10,20", "10,20.5").stderr
    assert "in unknown space" in plan("map.yaml", "10,20", "10,21").stderr
    assert "give the map.yaml beside it" in plan("map.csv", "10,20", "10,21").stderr


def test_a_saved_map_is_in_metres_from_the_crafts_start(flown):
    assert map_file.load("map.txt").kind(2, 1) == WINDOW
    assert answer("map.txt", "0,0", "0.25,0")["path"] == [[0.0, 0.0], [0.25, 0.0]]
    (flown / "map.txt").write_text((flown / "map.txt").read_text().replace("&", "."))
    assert "map.txt:7: the checksum is wrong" in plan("map.txt", "0,0", "0.25,0").stderr

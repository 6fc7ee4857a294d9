"""Room files as people save them, and distances against geometry."""

import math

import numpy as np
import pytest

from midge_host.formats.maps.room import DEMO_ROOM, RoomError, parse_room, read_room

DRAWING = """\
##########
#        #
#        &
#        &
#        #
#     ####
#     #
#######
"""


def saved(tmp_path, contents):
    path = tmp_path / "hall.txt"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def test_first_line_is_northmost_and_the_default_start_is_from_the_top_left():
    room = parse_room(DRAWING)
    assert room.start == pytest.approx((0.8, 2.0 - 0.9))
    assert [room.block(9, 5), room.block(9, 2), room.block(9, 0), room.block(-1, 0)] == ["&", "#", " ", " "]


def test_marked_start_is_the_centre_of_its_block_which_is_floor():
    room = parse_room("####\n# S#\n#  #\n####")
    assert room.start == (0.625, 0.625)
    assert room.block(2, 2) == " "


@pytest.mark.parametrize(
    "text",
    [
        DRAWING.replace("\n", "\r\n"),
        DRAWING.replace("\n", "\r"),
        "\ufeff" + DRAWING,
        DRAWING + "\n  \n\n",
        "\n \n" + DRAWING,
        DRAWING.replace("\n", " \t\n"),
        DRAWING.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "blank last lines", "blank first lines", "trailing space", "no last newline"],
)
def test_file_as_an_editor_saves_it_is_the_same_room(tmp_path, text):
    room, clean = read_room(saved(tmp_path, text)), parse_room(DRAWING)
    assert (room.rows, room.start) == (clean.rows, clean.start)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("\n####\n# x#", r"hall.txt:3:3: unknown character 'x'"),
        ("####\n#\t#", r"hall.txt:2:2: unknown character '\\t'"),
        ("#S#\n#S#", r"hall.txt:2:2: a second start; the first is at line 1, column 2"),
        ("\n" + "#####\n" * 5, r"hall.txt:5:4: the default start is inside a wall"),
        ("###\n# #\n###", r"hall.txt:4:4: the default start is outside the drawing"),
        (" \n\n", r"hall.txt: the room is empty"),
        ("S" + "#" * 1000, r"hall.txt:1: .* at most 1000 by 1000"),
        ("#\n" * 1001, r"hall.txt:1001: .* at most 1000 by 1000"),
        pytest.param("#" * 3_000_000, r"hall.txt: the file is too large", id="huge"),
        (DRAWING.encode("utf-16"), r"hall.txt: not UTF-8"),
    ],
    ids=lambda argument: repr(argument)[:30],
)
def test_bad_room_is_named_by_place_and_cause(tmp_path, contents, message):
    with pytest.raises(RoomError, match=message):
        read_room(saved(tmp_path, contents))


def test_missing_file_is_named(tmp_path):
    with pytest.raises(RoomError, match=r"absent.txt: No such file"):
        read_room(tmp_path / "absent.txt")


def test_largest_room_loads():
    assert len(parse_room(("#" + " " * 998 + "#\n") * 1000).rows) == 1000


def test_ray_is_stopped_only_by_the_kinds_named_and_within_reach():
    room = parse_room(DRAWING)
    assert room.cast(0.8, 1.1, 0.0, 4.0, "#&") == pytest.approx(2.25 - 0.8)
    assert room.cast(0.8, 1.1, 0.0, 4.0, "#") == math.inf
    assert room.cast(0.8, 1.1, 0.0, 1.4, "#&") == math.inf
    assert room.cast(0.8, 1.1, math.radians(120), 4.0, "#") == pytest.approx(0.65 / math.sin(math.radians(60)))


def test_rays_and_clearance_match_a_search_of_every_block():
    room, random = read_room(DEMO_ROOM), np.random.default_rng(0)
    corners = 0.25 * np.array([(x, y) for y, row in enumerate(room.rows) for x, kind in enumerate(row) if kind != " "])
    for x, y, direction in random.uniform([0.3, 1.55, -4], [4.7, 3.7, 4], (200, 3)).tolist():
        faces = (np.stack([corners, corners + 0.25]) - (x, y)) / (math.cos(direction), math.sin(direction))
        enters, leaves = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
        assert room.cast(x, y, direction, 9.0, "#&") == pytest.approx(enters[(enters > 0) & (enters < leaves)].min())
        nearest = np.hypot(*(np.clip((x, y), corners, corners + 0.25) - (x, y)).T).min()
        assert room.clearance(x, y, 0.9) == pytest.approx(min(nearest, 0.9))

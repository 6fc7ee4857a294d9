"""Reads a map in whichever format it has."""

import re
from pathlib import Path

import numpy as np

from midge.navigation import map_file
from midge.navigation.grid import FREE, WALL, WINDOW
from midge_host.formats.maps import room
from midge_host.formats.maps.floor_plan import MOST_CELLS, SIZE_LIMIT, FloorPlan, MapError, check_size
from midge_host.formats.maps.furniture import POLE, TABLE
from midge_host.formats.maps.moving_ai import parse_moving_ai
from midge_host.formats.maps.ros import parse_ros_map
from midge_host.formats.text_file import read_text

_MOST_CHARACTERS = MOST_CELLS + 1_000_000  # room for a header, line ends and margins
_IMAGES = (".pgm", ".png", ".bmp", ".ppm", ".pbm", ".jpg", ".jpeg", ".tif", ".tiff", ".gif")


def read_map(path: Path) -> FloorPlan:
    """A room, a Moving AI map, a ROS map or a map that midge saved. Its first words decide, and then its name."""
    suffix = path.suffix.lower()
    if suffix in _IMAGES:
        raise MapError(f"{path}: an image has no scale; give the ROS map's YAML file, which names the image")
    text = read_text(path, _MOST_CHARACTERS, f"the file is too large; {SIZE_LIMIT}", MapError)
    if text.startswith("x,y,kind"):
        raise MapError(f"{path}: this lists a flight's cells; give the map.yaml beside it, which has the same frame")
    if re.search(r"^[ \t]*midge map ", text[:10_000], re.MULTILINE):
        return _parse_saved(text, str(path))
    if suffix in (".yaml", ".yml") or re.search(r"^image *:", text[:10_000], re.MULTILINE):
        return parse_ros_map(text, path)
    if re.match(r"\s*(type|height|width)\s", text, re.IGNORECASE) or (suffix == ".map" and "#" not in text):
        return parse_moving_ai(text, str(path))
    return plan_of_room(room.parse_room(text, str(path)))


def _parse_saved(text: str, name: str) -> FloorPlan:
    try:
        grid = map_file.parse(text, name)
    except map_file.StoredFileError as error:
        raise MapError(str(error)) from error
    check_size(grid.columns, grid.rows, name)
    return FloorPlan.from_grid(grid)


def plan_of_room(drawn: room.Room, walls: str = room.WALL + POLE + TABLE) -> FloorPlan:
    """`walls`: the kinds of block that count as such."""
    width = max(map(len, drawn.rows))
    blocks = np.array([list(row.ljust(width)) for row in drawn.rows])
    kinds = np.select([np.isin(blocks, list(walls)), blocks == room.GLASS], [WALL, WINDOW], FREE)
    return FloorPlan(kinds.astype(np.uint8), room.BLOCK)

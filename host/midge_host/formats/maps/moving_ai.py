"""The Moving AI benchmarks' maps. Places are in cells: x is the column, and y the row from the top."""

import re

import numpy as np

from midge.navigation.grid import FREE, WALL
from midge_host.formats.maps.floor_plan import FloorPlan, MapError, check_size

_PASSABLE = ".GS"  # ground and swamp
_IMPASSABLE = "@OTW"  # out of bounds, trees and water
_OTHER = re.compile(f"[^{_PASSABLE}{_IMPASSABLE}]")


def parse_moving_ai(text: str, name: str) -> FloorPlan:
    lines = text.rstrip().split("\n")
    width, height, first = _read_header(lines, name)
    rows = [line.rstrip() for line in lines[first:]]
    for number, row in enumerate(rows[:height], first + 1):
        if found := _OTHER.search(row):
            raise MapError(
                f"{name}:{number}:{found.start() + 1}: unknown character {found[0]!r}; "
                f"a cell is one of {_PASSABLE} if it is passable, or {_IMPASSABLE} if not"
            )
        if len(row) != width:
            raise MapError(f"{name}:{number}: the row has {len(row)} cells, but the header says width {width}")
    if len(rows) != height:
        number = min(len(lines), first + height + 1)
        raise MapError(f"{name}:{number}: the map has {len(rows)} rows, but the header says height {height}")
    symbols = np.frombuffer("".join(rows).encode(), np.uint8).reshape(height, width)
    kinds = np.where(np.isin(symbols, list(_PASSABLE.encode())), np.uint8(FREE), np.uint8(WALL))
    return FloorPlan(kinds, 1.0, origin=(-0.5, -0.5), unit="cells")


def _read_header(lines: list[str], name: str) -> tuple[int, int, int]:
    """The width, the height, and the number of lines."""
    sizes: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        match line.lower().split():
            case [] | ["type", _]:
                pass
            case ["width" | "height" as side, size] if re.fullmatch("0*[1-9][0-9]{0,17}", size):
                sizes[side] = int(size[-18:])
            case ["map"] if len(sizes) == 2:
                check_size(sizes["width"], sizes["height"], f"{name}:{number - 1}")
                return sizes["width"], sizes["height"], number
            case _:
                break
    raise MapError(
        f"{name}:{number}: a Moving AI map begins with the lines 'type octile', 'height N', 'width N' and 'map', "
        "where N is 1 or more"
    )

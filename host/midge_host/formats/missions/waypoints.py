"""The text that Mission Planner saves: a line `QGC WPL 110`, and then an item on each line."""

import re
from dataclasses import replace

from midge.autopilot import item as layout
from midge_host.formats.missions.items import Home, Item, MissionError, make_item

_COLUMNS = (
    "index", "current", "frame", "command", "param1", "param2", "param3", "param4", "latitude", "longitude", "altitude",
    "autocontinue",
)  # fmt: skip
_HEADER = re.compile(r"QGC\s+WPL\s+(110|120)\b", re.IGNORECASE)


def parse_waypoints(text: str) -> tuple[list[Item], Home | None]:
    lines = [(number, line.partition("#")[0].strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",;")]
    if not (header := _HEADER.match(lines[0][1] if lines else "")):
        raise MissionError("it is no mission: a .waypoints file begins with the line QGC WPL 110, and a .plan with {")
    items = [_item(number, line) for number, line in lines[1:]]
    if not items or not items[0].label.startswith("item 0 "):
        return items, None
    first = items[0]
    if first.command == layout.NOTHING:  # Mission Planner's row for a home that has not been set
        items[0] = replace(first, command=layout.WAYPOINT, frame=layout.ABOVE_SEA[0], z=0.0)
    # In version 120, item 0 is not home.
    is_home = header[1] == "110" and first.command == layout.WAYPOINT and first.frame in layout.ABOVE_SEA
    return items, Home(first.x, first.y, first.z) if is_home and first.is_on_earth else None


def _item(number: int, line: str) -> Item:
    line = line.strip(",;")
    cells = re.split(r"[\s;]+", line)  # so that a decimal comma is named as one
    if len(cells) == 1 or cells[0].endswith(","):
        cells = re.split(r"\s*,\s*", line)
    if len(cells) != len(_COLUMNS):
        raise MissionError(f"line {number} has {len(cells)} values, but an item has 12: {', '.join(_COLUMNS)}")
    values = []
    for column, cell in zip(_COLUMNS, cells, strict=True):
        try:
            values.append(float(cell))
        except ValueError:
            advice = "; write it with a point, and no commas" if "," in cell else ""
            raise MissionError(f"line {number}: the {column} is {cell[:40]!r}, which is no number{advice}") from None
    index, _, frame, command, *numbers, continues = values
    return make_item(f"item {index:g} on line {number}", command, frame, numbers, continues)

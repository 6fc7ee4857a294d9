"""Reads a mission's file of either kind, whatever it is called."""

import math
from os import PathLike
from pathlib import Path

from midge.autopilot import item as layout
from midge_host.formats.missions.items import Home, Item, MissionError, MissionFile
from midge_host.formats.missions.plan import parse_plan
from midge_host.formats.missions.waypoints import parse_waypoints
from midge_host.formats.text_file import read_text

LARGEST_FILE = 4 << 20  # characters


def read_mission(path: str | PathLike[str]) -> MissionFile:
    """Whether a craft can fly it is judged by `upload`."""
    path = Path(path)
    text = read_text(path, LARGEST_FILE, f"too large for a mission (over {LARGEST_FILE >> 20} MB)", MissionError)
    try:
        items, home, notices = parse_plan(text) if text.lstrip().startswith("{") else (*parse_waypoints(text), [])
        if not items:
            raise MissionError("the mission has no items")
        start = _start(items, home)
        if start and not home:
            notices.append("The file has no home, so the craft starts under the mission's first place")
        return MissionFile(path, tuple(items), start, tuple(notices))
    except MissionError as error:
        raise MissionError(f"{path}: {error}") from None


def _start(items: list[Item], home: Home | None) -> Home | None:
    """With no home in the file, the craft stands under the first item that is on Earth, at sea level."""
    on_earth = [item for item in items if item.is_on_earth]
    for item in on_earth:
        _require_on_earth(item.x, item.y, item)
    if home is None or not math.isfinite(home.elevation):
        if above_sea := next((item for item in on_earth if item.frame in layout.ABOVE_SEA and item.z), None):
            raise MissionError(
                f"{above_sea} has an altitude above the sea, but the file has no home that says how high the ground is"
            )
        place = home or (Home(on_earth[0].x, on_earth[0].y, 0.0) if on_earth else None)
        home = place._replace(elevation=0.0) if place else None
    if home:
        _require_on_earth(home.latitude, home.longitude, "home")
    return home


def _require_on_earth(latitude: float, longitude: float, name: object) -> None:
    if abs(latitude) > 90.0 or abs(longitude) > 180.0:
        raise MissionError(
            f"{name} is at latitude {latitude:.10g} and longitude {longitude:.10g}; give degrees, the latitude first"
        )

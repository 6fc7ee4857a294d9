"""The JSON that QGroundControl saves. A survey or a corridor scan holds the plain items that it stands for."""

import json
import math
from collections.abc import Iterator
from typing import Any

from midge_host.formats.missions.items import Home, Item, MissionError, make_item

_NOUNS: dict[type, str] = {dict: "an object", list: "a list"}


def parse_plan(text: str) -> tuple[list[Item], Home | None, list[str]]:
    """The items, the planned home, and notices of what else the plan holds."""
    try:
        plan = json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise MissionError(f"not valid JSON, on line {error.lineno} at column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise MissionError("its JSON is nested too deeply for a plan") from None
    mission = _member(plan, "mission", dict, "the plan")
    items: list[Item] = []
    for entry in _member(mission, "items", list, "the mission"):
        for simple, within in _simple_items(entry, f"item {len(items) + 1}"):
            items.append(_item(simple, f"item {len(items) + 1}{within}"))
    return items, _home(mission), list(_unused(plan))


def _simple_items(entry: Any, label: str) -> list[tuple[Any, str]]:
    """Each with words for the complex item that it is part of."""
    if not (isinstance(entry, dict) and entry.get("type") == "ComplexItem"):
        return [(entry, "")]
    kind, pattern = entry.get("complexItemType"), entry.get("TransectStyleComplexItem")
    if not (isinstance(pattern, dict) and pattern.get("Items")):
        raise MissionError(
            f"{label} is a {kind!r} pattern whose waypoints are not in the file; upload it to a vehicle "
            "with QGroundControl, download it again, and save that"
        )
    return [(simple, f" in the {kind}") for simple in _member(pattern, "Items", list, label)]


def _item(entry: Any, label: str) -> Item:
    """Older plans, and Mission Planner's, have the last three numbers apart, as `coordinate`."""
    given = _member(entry, "params", list, label)
    if len(given) == 4:
        given = given + _member(entry, "coordinate", list, label)
    if len(given) != 7:
        raise MissionError(f"{label} has {len(given)} params, and needs 7")
    if missing := next((key for key in ("command", "frame") if entry.get(key) is None), None):
        raise MissionError(f"{label}'s {missing} is missing")
    command, frame = (_number(entry[key], f"{label}'s {key}") for key in ("command", "frame"))
    continues = entry.get("autoContinue", True)
    if continues not in (True, False):
        raise MissionError(f"{label}'s autoContinue is {continues!r}, and must be true or false")
    return make_item(label, command, frame, [_number(number, f"a param of {label}") for number in given], continues)


def _home(mission: dict[str, Any]) -> Home | None:
    if mission.get("plannedHomePosition") is None:
        return None
    given = _member(mission, "plannedHomePosition", list, "the mission")
    if len(given) != 3:
        raise MissionError("plannedHomePosition must be a latitude, a longitude and an altitude")
    home = Home(*(_number(number, "a number of plannedHomePosition") for number in given))
    return home if math.isfinite(home.latitude + home.longitude) and home[:2] != (0.0, 0.0) else None


def _unused(plan: dict[str, Any]) -> Iterator[str]:
    """The craft refuses both over MAVLink too, and flies the mission."""
    fence, rally = plan.get("geoFence"), plan.get("rallyPoints")
    if isinstance(fence, dict) and any(fence.get(key) for key in ("circles", "polygons", "polygon")):
        yield "The plan's geofence is not used: the craft's fence is FENCE_RADIUS and FENCE_HEIGHT, about home"
    if isinstance(rally, dict) and rally.get("points"):
        yield "The plan's rally points are not used: the craft returns to home"


def _member(holder: Any, key: str, kind: type, label: str) -> Any:
    if not (isinstance(holder, dict) and isinstance(holder.get(key), kind)):
        raise MissionError(f'{label} needs "{key}" as {_NOUNS[kind]}, as in a .plan that QGroundControl saves')
    return holder[key]


def _number(given: object, name: str) -> float:
    if given is not None and not isinstance(given, float):
        raise MissionError(f"{name} is {given!r:.40}, and must be a number, without quotes")
    return math.nan if given is None else given

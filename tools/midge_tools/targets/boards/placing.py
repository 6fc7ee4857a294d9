"""The keys of a sensor's table that say where it sits and how late it is."""

from midge.mounts import GPS_DELAY, LONGEST_DELAY
from midge.numerics.spatial import ZERO, Vector3
from midge_tools.settings import SettingsError
from midge_tools.targets.boards.kinds import Kind

_FORWARD, _LEFT, _UP = Vector3(1.0, 0.0, 0.0), Vector3(0.0, 1.0, 0.0), Vector3(0.0, 0.0, 1.0)
_BEAMS = {"front": _FORWARD, "sonar": _FORWARD, "left": _LEFT, "right": -_LEFT, "up": _UP, "down": -_UP, "flow": -_UP}
_FARTHEST = 2.0  # m along an axis

SENSORS = ("imu", "compass", "barometer", "gps", *_BEAMS)

Position = tuple[float, float, float]  # m from the centre of mass: forward, left, up


def placing_keys(role: str, kind: Kind | None) -> list[str]:
    """A user's driver that takes an argument of such a name keeps that key."""
    return [key for key in ("position", "delay") if role in SENSORS and not (kind and key in kind.takes)]


def take_placing(role: str, kind: Kind, given: dict[str, object]) -> tuple[Position, float]:
    """The position and the delay, whose keys it removes. A ranger's `offset` is its position along its beam."""
    placing = {key: given.pop(key) for key in placing_keys(role, kind) if key in given}
    usual = GPS_DELAY if role == "gps" else kind.delay
    delay = checked_number(role, "delay", placing.get("delay", usual), 0.0, LONGEST_DELAY, "in s, not ms")
    beam = _BEAMS.get(role) if "offset" in kind.takes else None
    if "position" not in placing:
        offset = given.get("offset")
        return (beam * offset + ZERO if beam and isinstance(offset, float) else ZERO).components(), delay
    if beam and "offset" in given:
        raise SettingsError(f"{role}.offset is part of {role}.position; give only one of them")
    position = _position(role, placing["position"])
    if beam:
        given["offset"] = position.dot(beam)
    return position.components(), delay


def _position(role: str, given: object) -> Vector3:
    if not isinstance(given, list) or len(given) != 3:
        raise SettingsError(f"{role}.position is {given!r}; give [forward, left, up], in m from the centre of mass")
    return Vector3(*(checked_number(role, "position", one, -_FARTHEST, _FARTHEST, "in m, not cm") for one in given))


def checked_number(role: str, key: str, given: object, least: float, most: float, unit: str) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not least <= given <= most:
        raise SettingsError(f"{role}.{key} is {given!r}; give a number from {least:g} to {most:g}, {unit}")
    return type(least)(given)

"""Reads a vehicle's TOML file. docs/reference/vehicle-files.md describes the format."""

import math
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge_host.simulator import vehicle_parts as parts
from midge_host.simulator.vehicle_layouts import LAYOUTS, alternating_spins, ring, typical_inertia, typical_rotor
from midge_host.simulator.vehicle_parts import Battery, Drag, Quantity, Rotor, Rows, Triple, VehicleError
from midge_tools.settings import SettingsError, check_version, checked_table, choice, read_toml

_SHORT_FORM = ("layout", "wheelbase", "hover_throttle")
_TABLES = ("rotor", "rotors", "drag", "battery")
_KEYS = ("version", "name", "frame", "mass", "inertia", "centre_of_mass", "radius", *_TABLES, *_SHORT_FORM)
_SPELLINGS = {"center_of_mass": "centre_of_mass"}
_ROTOR_KEYS = [field.name for field in fields(Rotor)]
_SHARED_KEYS = [key for key in _ROTOR_KEYS if key not in ("position", "spin")]
_MOST_ROTORS = 12

# Each matrix takes a vector from that frame to forward, left, up.
_FLU, _FRD, _RUF = np.eye(3), np.diag([1.0, -1.0, -1.0]), np.array([[0.0, 0, 1], [-1, 0, 0], [0, 1, 0]])
_FRAMES = {
    "forward-left-up": _FLU, "forward-right-down": _FRD, "right-up-forward": _RUF,
    "flu": _FLU, "frd": _FRD, "ruf": _RUF, "unity": _RUF,
}  # fmt: skip
_SPINS = {
    "clockwise": parts.CLOCKWISE, "anticlockwise": parts.ANTICLOCKWISE,
    "cw": parts.CLOCKWISE, "ccw": parts.ANTICLOCKWISE, "counterclockwise": parts.ANTICLOCKWISE,
}  # fmt: skip

_WHEELBASE = Quantity(0.03, 3.0, "in m, not inches, cm or mm")
_RADIUS = Quantity(0.01, 5.0, "in m, not inches, cm or mm")
_SHORTEST_REACH = 1.05  # of the longest arm; any less leaves no room for a propeller
_THROTTLE = Quantity(0.15, 0.9, "as a fraction: 0.5 for 50%")
_ROTOR_DRAG = Quantity(0.0, 5.0, "in m/s² for each m/s")
_LARGEST_AREA = 2.0  # m² for each kg


@dataclass(frozen=True)
class Description:
    """A file's content in forward, left, up. Each part is plausible; whether the whole can fly is not yet known."""

    name: str
    mass: float
    inertia: Rows
    centre_of_mass: Triple
    rotors: tuple[Rotor, ...]
    drag: Drag
    battery: Battery | None
    radius: float | None  # None leaves it to be estimated


def vehicle_names() -> list[str]:
    """The vehicles that come with midge."""
    return sorted(path.stem for path in _vehicles_directory().glob("*.toml"))


def find_vehicle(name_or_path: str | PathLike[str]) -> Path:
    names, path = vehicle_names(), Path(name_or_path)
    if isinstance(name_or_path, str) and name_or_path.lower() in names:
        return _vehicles_directory() / f"{name_or_path.lower()}.toml"
    if path.suffix.lower() != ".toml" and path.name == str(path) and not path.exists():
        raise VehicleError(f"unknown vehicle '{path}': choose {', '.join(names)}, or give the path of a TOML file")
    return path


def read_vehicle(path: Path) -> Description:
    """Its errors do not name the file."""
    try:
        content = read_toml(path)
        check_version(next((value for key, value in content.items() if key.lower() == "version"), 1))
        settings = checked_table({_SPELLINGS.get(key.lower(), key): value for key, value in content.items()}, _KEYS, "")
        if len(settings) < len(content):
            raise VehicleError("'centre_of_mass' is given twice, in two spellings")
        return _describe(_name(settings.get("name", path.stem)), settings)
    except SettingsError as error:
        raise VehicleError(str(error)) from None


def _describe(name: str, settings: dict[str, object]) -> Description:
    frame = _FRAMES[choice("frame", settings.get("frame", "flu"), _FRAMES)]
    mass = parts.MASS.check("mass", _required(settings, "mass", "give it in kg"))
    shared = checked_table(_shared_rotor(settings), _SHARED_KEYS, "rotor")
    if any(key in settings for key in _SHORT_FORM):
        listed, shared, inertia = _short_form(settings, shared, mass, frame)
    else:
        listed = _listed_rotors(settings)
        inertia = _required(settings, "inertia", "give three moments or three rows, in kg·m²")
    x, y, z = map(tuple, (frame @ np.array(parts.checked_inertia(inertia)) @ frame.T + 0.0).tolist())
    centre = _point("centre_of_mass", settings.get("centre_of_mass", [0, 0, 0]), frame)
    rotors = _rotors(listed, shared, frame)
    radius = _radius(settings, rotors, centre)
    return Description(name, mass, (x, y, z), centre, rotors, _drag(settings, mass), _battery(settings), radius)


def _name(given: object) -> str:
    if not isinstance(given, str):
        raise VehicleError(f"name is {given!r}; give text, in quotes")
    return given


def _shared_rotor(settings: dict[str, object]) -> object:
    if isinstance(settings.get("rotor"), list):
        raise VehicleError("write [[rotors]] above each rotor, and [rotor] above the keys that they share")
    return settings.get("rotor", {})


def _listed_rotors(settings: dict[str, object]) -> list[dict[str, object]]:
    advice = "write [[rotors]] above each rotor's keys, or give layout, wheelbase and hover_throttle"
    listed = _required(settings, "rotors", advice)
    if not isinstance(listed, list) or not listed or not all(isinstance(rotor, dict) for rotor in listed):
        raise VehicleError(f"'rotors' must list at least one table; {advice}")
    if not 4 <= len(listed) <= _MOST_ROTORS:
        raise VehicleError(f"'rotors' lists {len(listed)}; control of four axes takes 4 to {_MOST_ROTORS}")
    if stray := next((key for key in listed[-1] if _SPELLINGS.get(key, key) in _KEYS), None):
        raise VehicleError(f"'{stray}' is below [[rotors]], so it belongs to the last rotor; move it to the file's top")
    return [checked_table(rotor, _ROTOR_KEYS, f"rotor {number}") for number, rotor in enumerate(listed, 1)]


def _short_form(
    settings: dict[str, object], shared: dict[str, object], mass: float, frame: NDArray[np.float64]
) -> tuple[list[dict[str, object]], dict[str, object], object]:
    """The rotors, their shared keys and the inertia that a full file would have, in the file's frame."""
    if "rotors" in settings:
        key = next(key for key in _SHORT_FORM if key in settings)
        raise VehicleError(f"'{key}' belongs to the short form, which lists no [[rotors]]; remove one or the other")
    if "thrust" in shared:
        raise VehicleError("rotor.thrust follows from hover_throttle in the short form; list [[rotors]] to give it")
    layout, wheelbase, throttle = (
        _required(settings, key, "the short form needs layout, mass, wheelbase and hover_throttle")
        for key in _SHORT_FORM
    )
    size = _WHEELBASE.check("wheelbase", wheelbase)
    positions = ring(choice("layout", layout, LAYOUTS), size)
    pulses = parts.checked_pulses("rotor.pulses", shared.get("pulses", [1000, 2000]))
    typical = typical_rotor(len(positions), mass, size, _THROTTLE.check("hover_throttle", throttle), pulses)
    inertia = settings.get("inertia", (np.abs(frame.T) @ typical_inertia(mass, size)).tolist())
    return [{"position": (frame.T @ position).tolist()} for position in positions], typical | shared, inertia


def _rotors(
    listed: list[dict[str, object]], shared: dict[str, object], frame: NDArray[np.float64]
) -> tuple[Rotor, ...]:
    names = [
        {key: f"rotor.{key}" if key in shared and key not in own else f"rotor {number}'s {key}" for key in _ROTOR_KEYS}
        for number, own in enumerate(listed, 1)
    ]
    tables: list[dict[str, Any]] = [shared | own for own in listed]
    for table, keys in zip(tables, names, strict=True):
        if missing := next((key for key in _ROTOR_KEYS if key not in table and key != "spin"), None):
            advice = "" if missing == "position" else "; give it there, or under [rotor] for every rotor"
            raise VehicleError(f"{keys[missing]} is missing{advice}")
        table["position"] = _point(keys["position"], table["position"], frame)
        table["spin"] = _SPINS[choice(keys["spin"], table["spin"], _SPINS)] if "spin" in table else None
    spins = alternating_spins([table["position"] for table in tables], [table["spin"] for table in tables])
    for table, spin in zip(tables, spins, strict=True):
        table["spin"] = spin
    return tuple(parts.checked_rotor(Rotor(**table), keys) for table, keys in zip(tables, names, strict=True))


def _radius(settings: dict[str, object], rotors: tuple[Rotor, ...], centre: Triple) -> float | None:
    if "radius" not in settings:
        return None
    radius = _RADIUS.check("radius", settings["radius"])
    arm = max(math.dist(rotor.position[:2], centre[:2]) for rotor in rotors)
    if radius < _SHORTEST_REACH * arm:
        raise VehicleError(
            f"radius is {radius:g}, but a rotor's hub is already {arm:.3g} m from the centre of mass; "
            "measure from there to the farthest tip of a propeller or guard"
        )
    return radius


def _drag(settings: dict[str, object], mass: float) -> Drag:
    table = checked_table(settings.get("drag", {}), ("rotors", "area"), "drag")
    area = Quantity(0.0, _LARGEST_AREA * mass, "in m², not cm²")
    return Drag(
        _ROTOR_DRAG.check("drag.rotors", table.get("rotors", 0.3)),
        area.check("drag.area", table.get("area", 0.023 * mass ** (2 / 3))),
    )


def _battery(settings: dict[str, object]) -> Battery | None:
    if "battery" not in settings:
        return None
    keys = [field.name for field in fields(Battery)]
    table = checked_table(settings["battery"], keys, "battery")
    return parts.checked_battery(*(_required(table, key, "[battery] needs full, empty and endurance") for key in keys))


def _point(key: str, given: object, frame: NDArray[np.float64]) -> Triple:
    forward, left, up = (frame @ parts.LENGTH.check_list(key, given, 3) + 0.0).tolist()
    return forward, left, up


def _required(table: dict[str, object], key: str, advice: str) -> object:
    if key not in table:
        raise VehicleError(f"'{key}' is missing; {advice}")
    return table[key]


def _vehicles_directory() -> Path:
    """Inside the package when installed from a wheel; at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "vehicles" if (package / "vehicles").is_dir() else package.parents[1] / "vehicles"

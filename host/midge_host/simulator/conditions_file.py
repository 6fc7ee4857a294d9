"""Reads a conditions file: how the world differs from what the firmware is told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from math import inf
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

from midge_host.simulator.conditions import FAULT_KINDS, Fault, fault_target
from midge_host.simulator.sensor_setup import generator
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.vehicle_file import vehicle_names
from midge_host.simulator.vehicle_parts import Quantity
from midge_tools.errors import MidgeError
from midge_tools.settings import SettingsError, check_version, checked_table, choice, read_toml

_SCALE = Quantity(0.1, 10.0, "as the true value over the stated one")
_SPEED = Quantity(0.0, 50.0, "in m/s")
_TIME = Quantity(0.0, inf, "in s")
_OFFSET = Quantity(-1e7, 1e7, "in the reading's units")

# A new key takes a row here, and a `values.get` where `make_world` builds its part.
KEYS = {
    "body.mass_scale": _SCALE,
    "body.inertia_scale": _SCALE,
    "body.centre_offset": Quantity(0.0, 0.5, "as a share of the arm"),
    "motors.thrust_scale": _SCALE,
    "motors.lag_scale": _SCALE,
    "motors.delay": Quantity(0.0, 0.2, "in s, not ms"),
    "air.wind": _SPEED,
    "air.gusts": _SPEED,
    "gyroscope.warm_up_deg": Quantity(0.0, 100.0, "in °/s a minute"),
    "gyroscope.vibration": Quantity(0.0, 20.0, "in rad/s RMS"),
    "accelerometer.vibration": Quantity(0.0, 100.0, "in m/s² RMS"),
    "magnetometer.turn_deg": Quantity(-180.0, 180.0, "in degrees"),
    "magnetometer.current": Quantity(0.0, 500.0, "in µT"),
    "barometer.ground_effect": Quantity(0.0, 50.0, "in m"),
    "barometer.airspeed": Quantity(-5.0, 5.0, "as a share of the dynamic pressure"),
    "gps.delay": Quantity(-0.15, 5.0, "in s, not ms"),
    "flow.delay": Quantity(-0.5, 1.0, "in s, not ms"),
    "flow.scale": _SCALE,
    "lasers.reach": Quantity(0.1, 20.0, "in m, not cm or mm"),
}
_TABLES = {key.partition(".")[0]: None for key in KEYS}
_DIRECTED = ("body.centre_offset", "air.wind")  # each also draws `KEY_heading_deg`: 0 is x, and 90 is y
_FAULT_KEYS = [key.name for key in fields(Fault)]


class Range(NamedTuple):
    """A plain number is a range from itself to itself."""

    low: float
    high: float


_ROUGH = {
    "body.mass_scale": Range(0.85, 1.2),
    "body.inertia_scale": Range(0.6, 1.6),
    "body.centre_offset": Range(0.0, 0.1),
    "motors.thrust_scale": Range(0.85, 2.0),
    "motors.lag_scale": Range(0.5, 2.5),
    "motors.delay": Range(0.0, 0.01),
    "air.wind": Range(0.0, 6.0),
    "air.gusts": Range(0.0, 2.0),
    "gyroscope.warm_up_deg": Range(0.0, 1.0),
    "gyroscope.vibration": Range(0.0, 0.7),
    "accelerometer.vibration": Range(2.0, 10.0),
    "magnetometer.turn_deg": Range(-60.0, 60.0),
    "magnetometer.current": Range(0.0, 20.0),
    "barometer.ground_effect": Range(0.0, 2.0),
    "barometer.airspeed": Range(0.0, 0.5),
    "gps.delay": Range(-0.05, 0.1),
    "flow.delay": Range(-0.02, 0.02),
    "flow.scale": Range(0.85, 1.15),
    "lasers.reach": Range(1.3, 4.0),
}
NAMED: dict[str, dict[str, Range]] = {"calm": {}, "rough": _ROUGH}


@dataclass(frozen=True)
class DrawnConditions:
    """One flight's. `values` has the keys that were given, and `drawn` every number that the seed chose."""

    values: Mapping[str, float]
    faults: tuple[Fault, ...]
    drawn: Mapping[str, float]


@dataclass(frozen=True)
class _FaultRanges:
    sensor: str
    kind: str
    start: Range
    until: Range
    offset: tuple[Range, ...]

    def draw(self, pick: Callable[[str, Range], float], name: str) -> Fault:
        offset = tuple(pick(f"{name}.offset.{number}", part) for number, part in enumerate(self.offset, 1))
        start, until = pick(f"{name}.start", self.start), pick(f"{name}.until", self.until)
        return Fault(self.sensor, self.kind, start, until, offset)


@dataclass(frozen=True)
class Conditions:
    """Made by `load`, and given to `make_world`. With no arguments, the world is as the firmware is told."""

    name: str = "calm"
    vehicle: Vehicle | None = None  # the world flies it, in place of the one that the firmware is told
    ranges: Mapping[str, Range] = field(default_factory=dict)
    faults: tuple[_FaultRanges, ...] = ()

    @classmethod
    def load(cls, name_or_path: str | PathLike[str]) -> Self:
        """A named set, or the path of a TOML file."""
        path = Path(name_or_path)
        if isinstance(name_or_path, str) and (name := name_or_path.lower()) in NAMED:
            return cls(name, ranges=NAMED[name])
        if path.name == path.stem == str(path) and not path.exists():
            raise MidgeError(f"unknown conditions '{path}': choose {', '.join(NAMED)}, or give the path of a TOML file")
        try:
            settings = checked_table(read_toml(path), ("version", "base", "vehicle", "faults", *_TABLES), "")
            check_version(settings.get("version"))
            ranges = NAMED[choice("base", settings.get("base", "calm"), NAMED)] | _ranges(settings)
            return cls(path.stem, _vehicle(settings.get("vehicle"), path.parent), ranges, _faults(settings))
        except (SettingsError, MidgeError) as error:
            raise MidgeError(f"{path}: {error}") from None

    def draw(self, seed: int) -> DrawnConditions:
        """Each number has a random stream of its own, so that adding a key changes no other."""
        drawn: dict[str, float] = {}

        def pick(key: str, span: Range) -> float:
            if span.low == span.high:
                return span.low
            drawn[key] = span.low + (span.high - span.low) * generator(seed, key).uniform()
            return drawn[key]

        headings = {f"{key}_heading_deg": Range(0.0, 360.0) for key in _DIRECTED if key in self.ranges}
        values = {key: pick(key, span) for key, span in {**self.ranges, **headings}.items()}
        faults = tuple(fault.draw(pick, f"faults.{number}") for number, fault in enumerate(self.faults, 1))
        return DrawnConditions(values, faults, drawn)


def _ranges(settings: dict[str, object]) -> dict[str, Range]:
    ranges = {}
    for table in _TABLES:
        names = [key.partition(".")[2] for key in KEYS if key.startswith(f"{table}.")]
        for name, given in checked_table(settings.get(table, {}), names, table).items():
            key = f"{table}.{name}"
            ranges[key] = _range(key, given, KEYS[key])
    return ranges


def _range(key: str, given: object, quantity: Quantity) -> Range:
    ends = checked_table(given, ("from", "to"), key) if isinstance(given, dict) else {"from": given, "to": given}
    if len(ends) < 2 or isinstance(given, list):
        raise SettingsError(f"{key} is {given!r}; give a number, or a range such as {{ from = 1, to = 2 }}")
    low, high = quantity.check(key, ends["from"]), quantity.check(key, ends["to"])
    if low > high or low < high == inf:
        raise SettingsError(f"{key} goes from {low:g} to {high:g}; give two finite numbers, the lower one first")
    return Range(low, high)


def _vehicle(given: object, folder: Path) -> Vehicle | None:
    if given is None:
        return None
    if not isinstance(given, str):
        raise SettingsError(f"vehicle is {given!r}; give the path of a vehicle's file, in quotes")
    return Vehicle.load(given if given.lower() in vehicle_names() else folder / given)


def _faults(settings: dict[str, object]) -> tuple[_FaultRanges, ...]:
    listed, faults = settings.get("faults", []), []
    if not isinstance(listed, list) or not all(isinstance(table, dict) for table in listed):
        raise SettingsError("write [[faults]], with two pairs of brackets, above each fault's keys")
    for number, table in enumerate(listed, 1):
        try:
            faults.append(_fault(checked_table(table, _FAULT_KEYS, "")))
        except (SettingsError, MidgeError) as error:
            raise SettingsError(f"fault {number}: {error}") from None
    return tuple(faults)


def _fault(table: dict[str, object]) -> _FaultRanges:
    sensor, kind = fault_target(table.get("sensor")), choice("kind", table.get("kind"), FAULT_KINDS)
    start, until = _range("start", table.get("start", 0), _TIME), _range("until", table.get("until", inf), _TIME)
    given = table.get("offset", [])
    offset = tuple(_range("offset", part, _OFFSET) for part in (given if isinstance(given, list) else [given]))
    Fault(sensor, kind, start.high, until.low, [part.low for part in offset])  # refuses what any seed could draw amiss
    return _FaultRanges(sensor, kind, start, until, offset)

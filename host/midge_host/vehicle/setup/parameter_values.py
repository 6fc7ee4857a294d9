"""A parameter's name and value as a person types and reads them."""

import difflib
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from midge.parameters.angles import likely_degrees, to_radians
from midge.parameters.parameters import Parameters
from midge.parameters.table import groups, index_of
from midge_host.simulator.vehicle import Vehicle

# A word like these beside a number changes its meaning, so it is never passed over as a note.
UNIT = re.compile(
    r"(?:[kcm]?m|met(?:er|re)s?|ft|feet|foot|yd|mi|[muµμ]?s|secs?|seconds?|mins?|minutes?|h|k?hz|m?v|volts?|[uµμnm]t"
    r"|gauss|m?g|mph|kph|kmh|kn|kts?|knots|%|[°º]|degs?|degrees?|dps|rpm|rad|radians?|1(?=/)|[ew]|east|west)"
    r"(?:/(?:s|sec|h|min)(?:\^?2|²|/s)?)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"([-+]?[.,]?\d(?:[\d.,'’_]|\s(?=\d{3}(?!\d)))*(?:e[-+]?\d+)?)\s*(.*)", re.IGNORECASE)
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_MARKS = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Description:
    unit: str
    highest: float
    meaning: str

    @property
    def is_angle(self) -> bool:
        return self.unit in ("rad", "rad/s", "rad/s^2")


Known = Mapping[str, Description]  # a vehicle's parameters, by name


class UnknownParameter(ValueError):
    """It may yet be one that the user's code declares."""


def descriptions(declared: Iterable[Any] = ()) -> Known:
    """Of midge's own parameters, and of those `midge.declare.Parameter`s."""
    return _stock() | {one.name: Description(one.unit, one.high, one.meaning) for one in declared}


@cache
def _stock() -> dict[str, Description]:
    rows = (row for _, group in groups(Vehicle.load().airframe()) for row in group)
    return {name.decode(): Description(unit.decode(), most, meaning) for name, unit, _, most, _, _, meaning in rows}


@cache
def _parameters() -> Parameters:
    return Parameters(Vehicle.load().airframe())


def nearest_name(word: str, known: Known, likeness: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word[:40].upper(), known, 1, likeness)), None)


def is_number(text: str) -> bool:
    """Whether it is one number, with a unit or none."""
    found = _NUMBER.fullmatch(text)
    return found is not None and (not found[2] or bool(UNIT.fullmatch(found[2])))


def decimal_marks(text: str) -> set[str]:
    """The point or the comma, if this number shows it to be the writer's decimal mark."""
    found = _NUMBER.fullmatch(text)
    marks = [mark for mark in (found[1] if found else "") if mark in _MARKS]
    return set(marks) if found and len(marks) == 1 and not _PERHAPS_THOUSANDS.fullmatch(found[1]) else set()


def read_value(name: str, text: str, known: Known, marks: Collection[str] = ()) -> float:
    """In the parameter's unit. `marks` are the decimal marks of the numbers around it. Raises ValueError."""
    if name not in known:
        advice = f"; did you mean {nearest}?" if (nearest := nearest_name(name, known)) else ""
        raise UnknownParameter(f"there is no parameter called {name[:40]}{advice}")
    found, own = _NUMBER.fullmatch(text), known[name]
    if not found:
        raise ValueError(f"{name}'s value {text[:20]!r} is not a number")
    digits, unit = found.groups()
    if grouped := _PERHAPS_THOUSANDS.fullmatch(digits):
        mark, thousands = grouped[1], digits.replace(grouped[1], "")
        if set(marks) != {mark} and (marks or abs(int(thousands)) <= own.highest):
            raise ValueError(f"the {_MARKS[mark]} in {digits} is ambiguous; write {thousands}, or {digits}0")
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        raise ValueError(f"{name}'s value {text[:20]!r} is not a number; leave out any thousands separators") from None
    if not math.isfinite(value):
        raise ValueError(f"{name}'s value {text[:20]!r} is not a number")
    if unit and own.is_angle:
        try:
            return to_radians(f"{digits.replace(',', '.')} {unit}", own.unit)
        except ValueError as error:
            raise ValueError(f"{name}'s value {error}" + "; west is negative" * (name == "DECLINATION")) from None
    if unit and _plain(unit) != _plain(own.unit):
        wanted = f"a number in {own.unit}" if own.unit else "a plain number"
        raise ValueError(f"{name}'s value {text[:20]!r} is not {wanted}")
    if is_unusual(name, value):
        raise ValueError(likely_degrees(name, value))
    return value


def _plain(unit: str) -> str:
    unit = re.sub(r"met(?:er|re)s?", "m", re.sub(r"sec(?:ond)?s?", "s", re.sub("volts?", "v", unit.lower())))
    return unit.translate(str.maketrans("µμ²", "uu2", "^"))


def is_unusual(name: str, value: float) -> bool:
    """Whether that number, typed with no unit, would be refused as likely to be degrees."""
    return name == "DECLINATION" and not _parameters().set(index_of(name), value)


def assignable(name: str, value: float) -> float | str:
    """What `parameters[name]` takes for a value that is known to be in the parameter's unit."""
    return written(name, value) if is_unusual(name, value) else value


def written(name: str, value: float) -> str:
    return f"{value:.7g}" + "rad" * is_unusual(name, value)


def described(name: str, value: float, default: float, known: Known) -> str:
    """A line of `midge param`, which a parameter file may hold too."""
    own = known.get(name, Description("", 0.0, ""))
    number = f"{value:.6g}"
    number += "0" * bool(_PERHAPS_THOUSANDS.fullmatch(number))
    asides = [f"{math.degrees(value):.4g} deg{own.unit[3:]}"] if value and own.is_angle else []
    asides += [f"default {default:.6g}"] * (value != default)
    shown = f"{number} {own.unit}".strip() + f" ({', '.join(asides)})" * bool(asides)
    return f"{name:16} {shown:36}  {own.meaning}"

"""Notices values that are not in the unit that the header gives or implies.

A log is judged a few seconds at a time and by majority, so that a crash or a magnet does not condemn it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from midge.numerics.spatial import Vector3
from midge_host.formats.recordings import quantities as q
from midge_host.formats.recordings.earth import metres_from
from midge_host.formats.recordings.errors import LogError, quote
from midge_host.formats.recordings.header import Column
from midge_host.formats.recordings.quantities import STANDARD_GRAVITY, Quantity
from midge_host.formats.recordings.quaternions import Floats, as_rows, by_columns
from midge_host.formats.recordings.table import Table

WINDOW_SECONDS = 5.0
WINDOW_ROWS = (50, 20_000)  # fewest and most
DECISIVE_LEAD = 3  # windows by which one verdict must lead the other to end the vote

# Where two limits are given, the first holds if the header states no unit, and the second if it does.
LONGEST_STEP = (0.21, 1.5)  # s
SHORTEST_STEP = 2e-5  # s
FASTEST_RATE = (40.0, 75.0)  # rad/s on one axis; most gyroscopes end at 35, and the widest at 70
STRONGEST_FIELD = (250.0, 5000.0)  # µT; the Earth's is 22 to 67
WEAKEST_FIELD = 3.0  # µT
GRAVITY_RANGE = (6.0, 80.0)  # m/s²; hard shaking by hand averages 50
HIGHEST = (12e3, 100e3)  # m
PRESSURE_RANGE = (12e3, 120e3)  # Pa; 15 km up, and below the sea


@dataclass
class _Vote:
    lead: int = 0  # windows against the log, less those for it
    first_fault: tuple[int, str] = (0, "")  # line, cause


@dataclass(frozen=True)
class _Window:
    times: Floats
    vectors: Floats  # of the quantity being judged
    reference: Floats  # to hold them against: the accelerations, or a receiver's latitudes and longitudes
    column: Column  # the quantity's first


# A judge returns what is wrong, an empty string if nothing is, or None if the window does not tell.
_Judge = Callable[[_Window], str | None]


@dataclass
class Plausibility:
    """Watches a table's complete rows go by, and raises LogError once a unit is plainly wrong."""

    table: Table
    quantities: tuple[Quantity, ...]  # to be judged
    _votes: dict[Quantity, _Vote] = field(default_factory=dict)
    _waiting: dict[Quantity | None, Floats] = field(default_factory=dict)  # under None, the line numbers
    _windows: int = 0

    def watch(self, lines: Floats, values: dict[Quantity, Floats]) -> None:
        for key, rows in (*values.items(), (None, lines)):
            self._waiting[key] = np.concatenate([self._waiting.get(key, rows[:0]), rows])
        while len(times := self._waiting[q.TIME][:, 0]):
            count = int(np.clip(np.searchsorted(times, times[0] + WINDOW_SECONDS), *WINDOW_ROWS))
            if count >= len(times):
                break
            self._judge(count)
            self._refuse(DECISIVE_LEAD)

    def finish(self) -> None:
        if self._windows == 0 and len(self._waiting.get(q.TIME, ())):
            self._judge(len(self._waiting[q.TIME]))
        self._refuse(1)

    def _judge(self, count: int) -> None:
        rows = {key: values[:count] for key, values in self._waiting.items()}
        self._waiting = {key: values[count:] for key, values in self._waiting.items()}
        self._windows += 1
        for quantity in self.quantities:
            vote = self._votes.setdefault(quantity, _Vote())
            if quantity not in rows or vote.lead <= -DECISIVE_LEAD:
                continue
            vectors = np.clip(rows[quantity], -1e100, 1e100)
            reference = np.clip(rows.get(q.ACCELEROMETER, rows.get(q.LATITUDE, vectors)), -1e100, 1e100)
            window = _Window(rows[q.TIME][:, 0], vectors, reference, self.table.columns_of(quantity)[0])
            with np.errstate(all="ignore"):
                fault = _JUDGES[quantity](window)
            if fault is not None:
                vote.lead += 1 if fault else -1
            if fault and not vote.first_fault[1]:
                vote.first_fault = int(rows[None][0]), fault

    def _refuse(self, lead: int) -> None:
        if any(vote.lead >= lead for vote in self._votes.values()):
            # A wrong time or gravity misleads the judges after it, so the first fault is the one to name.
            raise LogError(self.table.path, *next(vote.first_fault for vote in self._votes.values() if vote.lead > 0))


def _fix(column: Column, unit: str) -> str:
    if column.has_unit:
        return f"check the unit of {quote(column.heading)}"
    return f"give the unit in the header, as in {quote(f'{column.heading} ({unit})')}"


def _judge_time(window: _Window) -> str | None:
    steps = np.diff(window.times)
    if len(steps) == 0:
        return None
    if len(steps) >= 10 and np.mean(steps == 0) > 0.8:
        return "the time stands still on most rows; save it with more digits"
    if not steps.any():
        return None
    step = float(np.median(steps[steps > 0]))
    if step > LONGEST_STEP[window.column.has_unit]:
        unit = "ms" if step < 200 else "µs" if step < 200e3 else "ns"
        cause = f"samples are {step:.6g} s apart, so the time looks like {unit}; {_fix(window.column, unit)}"
        return cause + ". If it is in seconds, the log is too slow to trust" * (step <= 2.0)
    if step < SHORTEST_STEP:
        return f"samples are only {step:.3g} s apart; check the unit of {quote(window.column.heading)}"
    return ""


def _judge_gravity(window: _Window) -> str | None:
    sizes = np.linalg.norm(window.vectors, axis=1)
    typical = float(np.median(sizes))
    weakest, strongest = GRAVITY_RANGE
    # Over seconds the mean size cannot be much under gravity, or the sensor would be falling fast.
    if np.minimum(sizes, 10 * typical).mean() > weakest and typical < strongest:
        return ""
    duration = window.times[-1] - window.times[0]
    least, most = (sizes.min(), sizes.max()) if duration < 0.5 else (typical, typical)
    if duration < 2.0 and most > 2.5 and least < strongest:
        return None  # perhaps a throw or a blow
    cause = f"the accelerometer reads gravity as {typical:.3g} m/s², not 9.81"
    if typical < 0.5 and not window.column.has_unit:
        return f"{cause}; log the sensor's own readings, which include gravity"
    return f"{cause}; {_fix(window.column, 'g' if typical < weakest else 'mg')}"


def _judge_rate(window: _Window) -> str | None:
    rates = np.linalg.norm(window.vectors, axis=1)
    typical, brisk = np.percentile(rates, [50, 90])
    cause = f"the gyroscope reads {brisk:.3g} rad/s, which looks like deg/s; {_fix(window.column, 'deg/s')}"
    if np.percentile(np.abs(window.vectors).max(axis=1), 90) > FASTEST_RATE[window.column.has_unit]:
        return cause
    if typical < 3.0 or window.times[-1] - window.times[0] < 2.0:
        return None  # at rest or turning slowly, in either unit
    if window.column.has_unit:
        return ""
    # Turned into fixed axes by the right rates, the accelerometer averages to gravity. By 57 times those, it does not.
    as_radians, as_degrees = (_mean_acceleration(window, scale) / STANDARD_GRAVITY for scale in (1.0, math.pi / 180))
    if as_radians < 0.7 and abs(as_degrees - 1.0) < 0.1:
        return cause
    return "" if as_degrees < 0.9 < as_radians else None


def _mean_acceleration(window: _Window, scale: float) -> float:
    """The size of the mean acceleration in the axes that the body had at the start, with the rates scaled."""
    turns = window.vectors * scale * np.diff(window.times, prepend=window.times[0])[:, None]
    half_angles = np.linalg.norm(turns, axis=1, keepdims=True) / 2
    attitudes = np.hstack([np.cos(half_angles), turns / 2 * np.sinc(half_angles / math.pi)])
    span = 1
    while span < len(attitudes):  # the running product, by doubling
        attitudes[span:] = as_rows(by_columns(attitudes[:-span]) * by_columns(attitudes[span:]))
        span *= 2
    accelerations = by_columns(attitudes).rotate(Vector3(*window.reference.T))
    return float(np.linalg.norm(as_rows(accelerations).mean(axis=0)))


def _judge_field(window: _Window) -> str | None:
    sizes = np.linalg.norm(window.vectors, axis=1)
    if not (sizes > 0).any():
        return None
    typical = float(np.median(sizes[sizes > 0]))
    if WEAKEST_FIELD < typical < STRONGEST_FIELD[window.column.has_unit]:
        return ""
    unit = "T" if typical < 1e-3 else "gauss" if typical <= WEAKEST_FIELD else "mG" if typical < 5000 else "nT"
    return f"the magnetometer reads {typical:.3g} µT where the Earth gives 22 to 67; {_fix(window.column, unit)}"


def _judge_altitude(window: _Window) -> str | None:
    if abs(typical := float(np.median(window.vectors))) < HIGHEST[window.column.has_unit]:
        return ""
    return f"the altitude is {typical:.6g} m; {_fix(window.column, 'mm')}"


def _judge_pressure(window: _Window) -> str | None:
    typical = float(np.median(window.vectors))
    if PRESSURE_RANGE[0] < typical < PRESSURE_RANGE[1] or (window.column.has_unit and 2e3 < typical < 12e3):
        return ""
    unit = "kPa" if typical < 120 else "hPa"
    return f"the pressure is {typical:.6g} Pa where sea level has 101325; {_fix(window.column, unit)}"


def _against_track(window: _Window, velocities: Floats) -> float | None:
    """How many times faster the east and north velocities are than the fixes move; None unless both trace one path."""
    known = np.isfinite(velocities).all(axis=1)
    times, first = np.unique(window.times[known], return_index=True)
    fixes, velocities = window.reference[known][first], velocities[known][first]
    if len(times) < 20:
        return None
    steps = np.diff(times)
    near = steps < 2.0  # s; what happened in a gap is not known
    moved = np.cumsum(np.diff(metres_from(fixes[0], fixes), axis=0) * near[:, None], axis=0)
    summed = np.cumsum((velocities[1:] + velocities[:-1]) / 2 * (steps * near)[:, None], axis=0)
    moved, summed = moved - moved.mean(axis=0), summed - summed.mean(axis=0)
    ratio = float(np.sum(moved * summed) / np.sum(moved * moved))
    is_one_path = np.linalg.norm(summed - ratio * moved) < 0.15 * np.linalg.norm(summed)
    return ratio if is_one_path and moved.std() > 2.0 else None


def _judge_speed(window: _Window) -> str | None:
    if (ratio := _against_track(window, window.vectors)) is None:
        return None
    # A failing receiver disagrees with itself too, but not by just the factor of a unit.
    for unit, factor in {"knots": 1.944, "mph": 2.237, "km/h": 3.6, "cm/s": 100.0, "mm/s": 1000.0}.items():
        if abs(ratio / factor - 1) < 0.07:
            return f"the speed is {ratio:.3g} times that at which the fixes move; {_fix(window.column, unit)}"
    return ""


def _judge_course(window: _Window) -> str | None:
    """The vectors are speeds and courses."""
    speeds, courses = window.vectors.T
    for unit, radians in {"deg": math.pi / 180, "rad": 1.0, "cdeg": math.pi / 18000}.items():
        velocities = speeds[:, None] * np.column_stack([np.sin(courses * radians), np.cos(courses * radians)])
        if (_against_track(window, velocities) or 0.0) > 0.0:
            if unit == "deg":
                return ""
            if np.nanmax(np.abs(courses)) <= 2 * math.pi if unit == "rad" else np.nanmax(courses) > 360:
                return f"the course follows the fixes only if read as {unit}; {_fix(window.column, unit)}"
    return None


_JUDGES: dict[Quantity, _Judge] = {
    q.TIME: _judge_time,
    q.ACCELEROMETER: _judge_gravity,
    q.GYROSCOPE: _judge_rate,
    q.MAGNETOMETER: _judge_field,
    q.ALTITUDE: _judge_altitude,
    q.PRESSURE: _judge_pressure,
    **dict.fromkeys((q.NORTH, q.ALONG_X, q.SPEED), _judge_speed),
    **dict.fromkeys((q.COURSE, q.BEARING), _judge_course),
}

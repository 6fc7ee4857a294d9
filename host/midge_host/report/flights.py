"""A flight as a report's subject: a folder of `midge fly`, a ULog of midge's, or a board's own file."""

import math
import os
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from midge.numerics.spatial import Vector2
from midge_host.formats.flight_folder import LOG, SUMMARY, TRACKS, is_changed, read_summary
from midge_host.formats.maps.reader import read_map
from midge_host.formats.maps.room import parse_room
from midge_host.formats.ulog import collection
from midge_host.formats.ulog.flight_log import SALVAGED, FlightLog, Series
from midge_host.formats.ulog.reader import read_ulog
from midge_host.formats.ulog.recorded import read_flight
from midge_host.formats.ulog.topics import to_ulog
from midge_host.report.filter_charts import filter_position_error
from midge_host.report.landings import lift_offs_and_touchdowns
from midge_host.report.subject import Indoors, Subject
from midge_host.report.traces import Traces, rms
from midge_host.report.tracks import read_track
from midge_tools.errors import MidgeError

_MAP = "map.txt"
_FIRST_RADIUS = 0.25  # m, of every craft whose summary gives none

# The keys of a summary and of its score.
_FIGURES = {
    "seconds": ("Time", "{:.1f} s"),
    "distance_flown_m": ("Distance", "{:.1f} m"),
    "distance_from_start_m": ("End from the start", "{:.2f} m"),
    "position_error_rms_m": ("Position error, RMS", "{:.2f} m"),
    "hardest_touchdown_m_s": ("Hardest touchdown", "{:.2f} m/s"),
    "contacts": ("Contacts", "{:.0f}"),
    "walls_mapped": ("Walls mapped", "{:.1%}"),
    "floor_mapped": ("Floor mapped", "{:.1%}"),
    "worst_drift_m": ("Worst drift on the map", "{:.2f} m"),
}


def flight_subject(folder: Path) -> Subject:
    summary = read_summary(folder)
    if "flights" in summary:
        raise MidgeError(f"{folder}: this is a campaign; name one of its seed-N folders")
    try:
        found = summary | summary.get("score", {})
        texts = {key: form.format(found[key]) for key, (_, form) in _FIGURES.items() if key in found}
        if found.get("hardest_touchdown_m_s") == 0.0:  # the summary's way to say so
            texts["hardest_touchdown_m_s"] = "None"
        settings = {name.replace("_", " "): _setting(value) for name, value in summary["settings"].items()}
        outcome, room = summary["outcome"][0].upper() + summary["outcome"][1:], "\n".join(summary.get("room", ()))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise MidgeError(f"{folder / SUMMARY}: the flight's settings or figures are damaged") from None
    subject, indoors, drawn = log_subject(folder / LOG), None, [LOG]
    notes = list(subject.notes)
    figures: dict[str, str] = {}
    for key, text in texts.items():
        is_twofold = room and key == "position_error_rms_m"
        figures |= _errors_in_a_room(text, subject.log) if is_twofold else {_FIGURES[key][0]: text}
    if room:
        try:
            indoors = _indoors(folder, room, summary["settings"].get("heading"), summary.get("radius_m", _FIRST_RADIUS))
            drawn += [*TRACKS, _MAP]
        except MidgeError as error:
            notes.append(f"The room and the map are left out. {str(error).removeprefix(f'{folder}{os.sep}')}.")
    notes += [
        f"{name} has changed since the flight wrote it, so what is drawn from it may be incomplete, or not this flight."
        for name in drawn
        if is_changed(folder / name, summary["files"])
    ]
    return Subject(outcome, subject.origin, subject.log, figures, settings, notes, bool(room), indoors)


def log_subject(path: Path) -> Subject:
    log, damage = read_ulog(path)
    origin = "A flight in midge's simulator." if log.is_simulated else "The end of a flight, as a board recorded it."
    salvage = [f"{message.text}." for message in log.messages if message.text.startswith(SALVAGED)]
    if not log.is_simulated:
        with np.errstate(all="ignore"):
            log = replace(log, messages=[*log.messages, *lift_offs_and_touchdowns(log)])
    return Subject(path.name, origin, log, notes=[f"{path.name} {damage}."] * bool(damage) + salvage[:1])


def recording_subject(path: Path) -> Subject:
    """By way of a ULog, so that the report is that of the one that `midge logs` makes."""
    with path.open("rb") as file:
        log, _ = read_flight(file.read(collection.LARGEST), str(path))  # its damage is among its events
    with TemporaryDirectory() as folder:
        Path(folder, LOG).write_bytes(to_ulog(log))
        return replace(log_subject(Path(folder, LOG)), title=path.name)


def _errors_in_a_room(on_the_map: str, log: FlightLog) -> dict[str, str]:
    """The summary's is after the map's correction, and the log's before it."""
    figures = {"Position error on the map, RMS": on_the_map}
    with np.errstate(all="ignore"):
        if error := filter_position_error(log):
            figures["Dead reckoning's error, RMS"] = f"{rms(Traces(log).while_armed(error)):.2f} m"
    return figures


def _setting(value: Any) -> str:
    match value:
        case list():
            return ", ".join(map(_setting, value))
        case dict():
            return ", ".join(f"{name} = {_setting(part)}" for name, part in value.items())
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
    return "–" if value is None else str(value)


def _indoors(folder: Path, drawing: str, heading: object, radius: object) -> Indoors:
    """The saved map is placed by the true start pose: the room's start, and the summary's heading, in degrees."""
    if not (isinstance(heading, int | float) and abs(heading) < 1e300):
        raise MidgeError(f"{folder / SUMMARY}: the flight's heading is missing or damaged")
    if not (isinstance(radius, int | float) and 0.0 < radius < 1e3):
        raise MidgeError(f"{folder / SUMMARY}: the vehicle's radius is damaged")
    room, yaw = parse_room(drawing, f"{folder / SUMMARY}'s room"), math.radians(heading)
    truth, estimate = (_positions(folder / name) for name in TRACKS)
    plan = read_map(folder / _MAP)
    (x, y), corner = room.start, Vector2(*plan.origin).rotated(yaw)
    return Indoors(room, replace(plan, origin=(x + corner.x, y + corner.y), yaw=yaw), truth, estimate, radius)


def _positions(path: Path) -> Series:
    """On the flight's own clock, whatever rows the file has lost."""
    positions = read_track(path, Decimal(0)).get("position")
    if not (positions and np.isfinite(positions.values).all(axis=1).any()):
        raise MidgeError(f"{path}: no row has a position")
    return positions

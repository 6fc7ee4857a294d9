"""What a sortie leaves: its tracks and its map in the room's frame, its figures, and their files."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from midge import signals
from midge.navigation.explorer import WAITING
from midge.navigation.grid import FREE, WALL, WINDOW
from midge_host.flight.causes import judge
from midge_host.flight.flight import Flight
from midge_host.flight.operators import NEVER_READY, Operator
from midge_host.flight.records import Record
from midge_host.flight.room_score import Points, score_room
from midge_host.flight.simulated_log import simulated_log
from midge_host.flight.sortie import Sortie
from midge_host.flight.tick_timer import TickTimer
from midge_host.formats.flight_folder import LOG, REPORT, TRACKS, write_folder
from midge_host.formats.maps.export import MAP_FILES, map_files
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.formats.maps.room import Room
from midge_host.formats.ulog.frames import turned_attitudes, turned_vectors
from midge_host.formats.ulog.topics import to_ulog
from midge_host.report.tracking import LOOPS, rms_tracking_errors
from midge_host.runtimes.modules import describe, place_of
from midge_tools.errors import MidgeError

_HEADER = "t,x,y,z,qw,qx,qy,qz,vx,vy,vz"
_POSITION, _VELOCITY = slice(1, 4), slice(8, 11)
_TRACK_DIGITS, _MAP_DIGITS = 6, 4  # as in the files, so that scoring those gives the same figures


@dataclass(frozen=True)
class Debrief:
    summary: dict[str, Any]
    truth: Points  # with the columns of the files
    files: dict[str, bytes]
    plan: FloorPlan | None = None  # the map, in the room's frame


def file_names(sortie: Sortie) -> tuple[str, ...]:
    return (*TRACKS, LOG, *(MAP_FILES if sortie.room else ()), REPORT)


def fly_and_debrief(sortie: Sortie, on: str, progress: Callable[[float], None] = lambda fraction: None) -> Debrief:
    """The files include the report."""
    timer = TickTimer() if sortie.can_be_timed(on) else None
    if timer and on != "native":  # the same flight, bit for bit, and far sooner
        with sortie.flight(timer) as twin:
            _fly(sortie, sortie.operator(twin))
    with sortie.flight(timer if timer and on == "native" else on) as flight:
        outcome = _fly(sortie, operator := sortie.operator(flight, progress))
        refusals = operator.refusals() if outcome == NEVER_READY else []
        result = debrief(flight, outcome, sortie.settings() | {"on": on}, sortie.room, timer, refusals)
        has_raised = any(event.text.endswith(" raised") for event in flight.events)
    extras = {
        "refusals": refusals,
        "notices": [*operator.notices, *(_own_error(sortie, on) if has_raised else ())],
        "drawn": sortie.conditions.draw(sortie.seed).drawn,
    }
    result.summary.update({name: value for name, value in extras.items() if value})
    return with_report(result)


def _own_error(sortie: Sortie, on: str) -> list[str]:
    """An event has no room for an exception's message and line. So the same flight is made again, up to that."""
    if sortie.mavlink:  # whose commands cannot be had twice
        return []
    with sortie.flight(on if on == "cpython" else "native") as again:
        assert again.stack
        again.stack.status.raises_own_errors = True
        try:
            sortie.fly(again)
        except Exception as error:
            place = place_of(error, again.computer.modules.sources, own=True) if on == "cpython" else None
            return [f"Your code raised {describe(error)}{f' ({place})' if place else ''}"]
    return []


def _fly(sortie: Sortie, operator: Operator) -> str:
    try:
        return operator.fly()
    except (ArithmeticError, IndexError, ValueError) as error:
        cause, time = f"{type(error).__name__}: {error}", operator.flight.time
        raise MidgeError(f"seed {sortie.seed}: a step raised {cause}, {time:.2f} s into the flight") from error


def with_report(result: Debrief) -> Debrief:
    return replace(result, files=result.files | {REPORT: _report(result)})


def _report(result: Debrief) -> bytes:
    """It is made from the files, so `midge report` gives the same later."""
    from midge_host.report.flights import flight_subject  # slow to import
    from midge_host.report.page import report_page

    with TemporaryDirectory() as folder:
        write_folder(Path(folder), result.summary, result.files)
        return report_page(flight_subject(Path(folder))).encode()


def debrief(
    flight: Flight,
    outcome: str,
    settings: Mapping[str, Any],
    room: Room | None,
    timer: TickTimer | None = None,
    refusals: Sequence[str] = (),
) -> Debrief:
    """The estimate and the map are placed by the true start pose alone. `settings` has the heading, in degrees."""
    record, explorer, start = flight.record, flight.explorer, flight.start.truth.position.astype(float)
    heading = math.radians(settings["heading"])
    if explorer and (record.task == WAITING).all() and not room:  # it was flown in other modes
        explorer = None
    truth = _track(record.t, record.truth.position, record.truth.attitude, record.truth.velocity)
    estimate = _estimated_track(record, start, heading, is_indoors=explorer is not None)
    summary = {"settings": settings, "outcome": outcome, **_figures(flight, truth, estimate)}
    files = dict(zip(TRACKS, map(_csv, (truth, estimate)), strict=True))
    ticks = timer.between(record.t, flight.computer.ticks_in_step) if timer else None
    log = simulated_log(flight, heading, outcome, ticks)
    files[LOG], errors = to_ulog(log), rms_tracking_errors(log)
    summary |= {loop.key: errors.get(loop) for loop in LOOPS}
    summary["events"] = [[event.time, event.text] for event in flight.events]
    if not explorer:
        return Debrief(summary | judge(flight, summary, room, refusals)._asdict(), truth, files)
    pose = float(start[0]), float(start[1]), heading
    plan = FloorPlan.from_grid(explorer.grid, *pose)
    if room:
        cells, radius, people = cells_by_kind(plan), flight.world.walls.radius, flight.world.walls.people_touched
        score = score_room(room, truth[:, _POSITION], estimate[:, _POSITION], cells, radius, people)
        summary |= {"radius_m": radius, "score": asdict(score), "room": room.text().splitlines()}
    summary |= judge(flight, summary, room, refusals)._asdict()
    return Debrief(summary, truth, files | map_files(explorer.grid, *pose), plan)


def cells_by_kind(plan: FloorPlan) -> dict[str, Points]:
    """As the score takes them."""
    return {name: known_cells(plan, kind) for name, kind in (("free", FREE), ("wall", WALL), ("window", WINDOW))}


def known_cells(plan: FloorPlan, kind: int) -> Points:
    rows, columns = np.nonzero(plan.kinds == kind)
    return plan.centres(columns, rows).round(_MAP_DIGITS)


def _figures(flight: Flight, truth: Points, estimate: Points) -> dict[str, object]:
    ground, armed = flight.world.ground, flight.record.armed
    errors = (estimate - truth)[armed if armed.any() else slice(None)]
    position_errors, velocity_errors = (np.linalg.norm(errors[:, part], axis=1) for part in (_POSITION, _VELOCITY))
    path = truth[:, _POSITION]
    figures = {
        "seconds": flight.time,
        "distance_flown_m": np.linalg.norm(np.diff(path, axis=0), axis=1).sum(),
        "distance_from_start_m": math.dist(path[0, :2], path[-1, :2]),
        "position_error_rms_m": np.sqrt(np.mean(position_errors**2)),
        "position_error_worst_m": position_errors.max(),
        "velocity_error_rms_m_s": np.sqrt(np.mean(velocity_errors**2)),
        "hardest_touchdown_m_s": ground.hardest_touchdown if ground.touchdowns or ground.crashed else 0.0,
    }
    return {
        "landed": bool(ground.touchdowns and ground.touching and not (armed[-1] or ground.crashed)),
        "crashed": ground.crashed,
        **{name: round(float(figure), 4) for name, figure in figures.items()},
    }


def _estimated_track(record: Record, start: Points, heading: float, is_indoors: bool) -> Points:
    """With a compass the estimate's axes are the world's. Without, x is where the nose pointed at the start."""
    estimate = record.estimate
    position = estimate.position.astype(float)
    turn = frame = np.where(record.known & signals.NORTH, 0.0, heading)
    if is_indoors:
        position[:, :2], frame = record.map_pose[:, :2], np.full(len(record), heading)
        turn = heading + np.arctan2(record.map_turn[:, 1], record.map_turn[:, 0])
    attitude, velocity = turned_attitudes(estimate.attitude, turn), turned_vectors(estimate.velocity, turn)
    return _track(record.t, start + turned_vectors(position, frame), attitude, velocity)


def _track(*columns: Points) -> Points:
    return np.column_stack(columns).round(_TRACK_DIGITS) + 0.0  # no negative zeros


def _csv(track: Points) -> bytes:
    row = ",".join(["%.3f"] + [f"%.{_TRACK_DIGITS}f"] * 10) + "\n"
    return (f"{_HEADER}\n" + row * len(track) % tuple(track.ravel().tolist())).encode()

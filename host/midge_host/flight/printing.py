"""A flight's result, for people."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge.navigation.explorer import EXPLORED, PART_UNSEEN
from midge.navigation.grid import FREE, WALL, WINDOW
from midge_host.flight.debrief import Debrief, known_cells
from midge_host.flight.outcomes import OUTCOMES
from midge_host.flight.room_score import Points
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps import room as rooms
from midge_host.formats.maps.room import BLOCK, Room
from midge_host.report.tracking import LOOPS

_CHARACTER = np.array([BLOCK / 2, BLOCK])  # m across and up, since a character is about twice as tall as it is wide
_MARGIN = np.array([2, 1])  # characters
_MAP_SYMBOLS = {FREE: ".", WALL: rooms.WALL, WINDOW: rooms.GLASS}  # a later one hides an earlier
_WIDTH, _GAP = 120, 4
_MOSTLY_MAPPED = 0.97  # of the walls


def describe(result: Debrief, sortie: Sortie) -> str:
    summary = result.summary
    lines = [_result(result, sortie), *(f"{notice}." for notice in summary.get("notices", ()))]
    lines += [f"{time:8.2f} s  {text}" for time, text in summary["events"]]
    if summary["failed"] and "refusals" not in summary:
        lines.append(f"The flight failed: {summary['cause']}.")
    if "refusals" in summary:
        lines.append(f"The craft would not arm: {'; '.join(summary['refusals'])}.")
    return "\n".join(lines)


def _result(result: Debrief, sortie: Sortie) -> str:
    summary, room, outcome = result.summary, sortie.room, result.summary["outcome"]
    lines = [
        f"{outcome[0].upper()}{outcome[1:]}: {summary['distance_flown_m']:.1f} m in {summary['seconds']:.1f} s, "
        f"ending {summary['distance_from_start_m']:.2f} m from the start."
    ]
    if summary["hardest_touchdown_m_s"]:
        lines[0] += f" Touchdown at {summary['hardest_touchdown_m_s']:.2f} m/s."
    if flown := [loop for loop in LOOPS if summary[loop.key] is not None]:
        errors = (f"{loop.name.lower()} {loop.text(summary[loop.key])}" for loop in flown)
        lines.append(f"Tracking error, RMS: {', '.join(errors)}.")
    if room is None:
        lines.append(
            f"The estimate's error: {summary['position_error_rms_m']:.2f} m RMS, "
            f"{summary['position_error_worst_m']:.2f} m at worst; {summary['velocity_error_rms_m_s']:.2f} m/s RMS."
        )
        return "\n".join(lines)
    lines += _score(summary["score"])
    has_finished = summary["outcome"] in (OUTCOMES[EXPLORED], OUTCOMES[PART_UNSEEN])
    if has_finished and summary["score"]["walls_mapped"] < _MOSTLY_MAPPED:
        lines.append(
            f"With a radius of {sortie.vehicle.radius:g} m, the craft needs gaps of {sortie.narrowest_gap():.2f} m. "
            "It maps only what it can see through narrower ones."
        )
    return "\n".join([*_drawings(result, room), "", *lines])


def _score(score: dict[str, Any]) -> list[str]:
    return [
        f"Contacts {score['contacts']}. Mapped {score['walls_mapped']:.1%} of the walls, "
        f"{score['floor_mapped']:.1%} of the floor, and {score['windows_mapped']} of {score['windows']} windows.",
        f"False: {score['false_walls']:.1%} of the wall cells, {score['false_free']:.1%} of the free cells, "
        f"and {score['false_window_cells']} window cells.",
        f"Drift {score['final_drift_m']:.2f} m at the end, and {score['worst_drift_m']:.2f} m at worst.",
    ]


def _drawings(result: Debrief, room: Room) -> list[str]:
    """The circuit and the map, over all that the craft flew or saw, and side by side if they fit."""
    assert result.plan
    path = result.truth[:, 1:3]
    cells = {symbol: known_cells(result.plan, kind) for kind, symbol in _MAP_SYMBOLS.items()}
    seen = _places(np.vstack([path, *cells.values()]))
    corner = seen.min(axis=0) - _MARGIN
    width, height = seen.max(axis=0) + _MARGIN + 1 - corner
    circuit = np.array([[room.block((corner[0] + x) // 2, corner[1] + y) for y in range(height)] for x in range(width)])
    drawn_map = np.full_like(circuit, " ")
    for canvas, layers in ((circuit, {"*": path, "S": path[:1]}), (drawn_map, cells)):
        for symbol, points in layers.items():
            canvas[tuple((_places(points) - corner).T)] = symbol
    left, right = _lines("The circuit", circuit), _lines("The map", drawn_map)
    if 2 * width + _GAP > _WIDTH:
        return [*left, "", *right]
    column = max(width, len(left[0])) + _GAP
    return [(a.ljust(column) + b).rstrip() for a, b in zip(left, right, strict=True)]


def _lines(title: str, canvas: NDArray[np.str_]) -> list[str]:
    return [title, *("".join(row).rstrip() for row in canvas.T[::-1])]


def _places(points: Points) -> NDArray[np.int64]:
    return np.asarray(np.floor(points / _CHARACTER), np.int64)

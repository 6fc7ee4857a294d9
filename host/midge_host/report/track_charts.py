"""The report's first section: the track from above, on the map and the room."""

import numpy as np
from numpy.typing import NDArray

from midge.navigation.grid import FREE, WALL, WINDOW
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.formats.maps.furniture import Furniture
from midge_host.formats.maps.reader import plan_of_room
from midge_host.formats.maps.room import WALL as WALL_BLOCK
from midge_host.formats.ulog.flight_log import Numbers, Series
from midge_host.report.charts import Area, Chart, Line, Section
from midge_host.report.subject import Indoors
from midge_host.report.traces import Traces, broken, error_length, line, seconds

_TITLE = "Track and map"
_POLE, _PATH = 0.08, 0.1  # m, the radii that they are drawn with
_AROUND = 2.0  # m of the room that is drawn beyond the map and the track


def track_section(traces: Traces, indoors: Indoors | None, is_simulated: bool) -> Section:
    if indoors:
        return _indoors(traces, indoors)
    if "position" not in traces:
        return Section(_TITLE, "There is no position, since nothing such as GPS or optical flow gave one.", [])
    truth, estimate, fixes = (traces.shown(name) for name in ("true_position", "position", "gps_position"))
    tracks = _tracks(truth, estimate)
    plan = [*_from_above("GPS", "grey", fixes, is_dots=True), *tracks]
    start = "Start" if is_simulated else "Start of the log"  # a board keeps only a flight's end
    plan += [Line(start, "violet", first.x[:1], first.y[:1]) for first in tracks[:1]]
    speeds = [
        *line("Truth", "red", _level_length(traces.shown("true_velocity"))),
        *line("Estimate", "green", _level_length(traces.shown("velocity"))),
    ]
    return Section(
        _TITLE,
        "x runs to the right, and y up the page.",
        [Chart("From above", "m", plan, is_plan=True), _height(truth, estimate), Chart("Ground speed", "m/s", speeds)],
    )


def _indoors(traces: Traces, indoors: Indoors) -> Section:
    truth, estimate, plan = indoors.truth, indoors.estimate, indoors.plan
    cells = {kind: _runs(plan, plan.kinds == kind) for kind in (FREE, WALL, WINDOW)}
    seen = np.vstack([truth.values[:, :2], *(corners.reshape(-1, 2) for corners in cells.values())])
    low, high = np.nanmin(seen, axis=0) - _AROUND, np.nanmax(seen, axis=0) + _AROUND
    room = plan_of_room(indoors.room, WALL_BLOCK)
    solid = {kind: _within(_runs(room, room.kinds == kind), low, high) for kind in (WALL, WINDOW)}
    areas = [
        Area("Mapped floor", "free", cells[FREE]),
        Area("True walls", "red", solid[WALL], 0.18),
        Area("True windows", "blue", solid[WINDOW], 0.3),
        *_furniture(indoors.room.furniture),
        Area("Mapped walls", "wall", cells[WALL]),
        Area("Mapped windows", "glass", cells[WINDOW]),
    ]
    areas.append(
        Area(f"The craft, {2.0 * indoors.radius:.2f} m wide", "violet", _disc(indoors.room.start, indoors.radius), 0.25)
    )
    corrected = error_length(estimate, truth, axes=2)
    x, y = np.array(indoors.room.start)[:, None]
    drift = [
        *line("Dead reckoning", "grey", _level_length(traces.errors("position"))),
        *line("On the map", "green", corrected),
    ]
    return Section(
        _TITLE,
        "The map and the estimate are put in the room by the true start alone, so all of their drift shows.",
        [
            Chart(
                "From above", "m", [*_tracks(truth, estimate), Line("Start", "violet", x, y)], areas=areas, is_plan=True
            ),
            _height(truth, estimate),
            Chart("Drift", "m", drift, remark=f"{np.fmax.reduce(corrected.values[:, 0]):.2f} at worst on the map"),
        ],
    )


def _furniture(found: Furniture) -> list[Area]:
    """Only the kinds that the room has."""
    tops = [np.reshape([(w, s), (e, s), (e, n), (w, n)], (1, 4, 2)) for w, s, e, n in found.tops]
    kinds = (
        ("Tables", "orange", tops, 0.25),
        ("Poles", "red", [_disc(place, _POLE) for place in found.poles], 0.6),
        ("Where people walk", "yellow", [_disc(place, _PATH) for walk in found.walks for place in walk], 0.4),
    )
    return [Area(label, colour, np.vstack(parts), opacity) for label, colour, parts, opacity in kinds if parts]


def _tracks(truth: Series | None, estimate: Series | None) -> list[Line]:
    return [*_from_above("Truth", "red", truth), *_from_above("Estimate", "green", estimate)]


def _from_above(label: str, colour: str, track: Series | None, is_dots: bool = False) -> list[Line]:
    if not (track and (is_placed := np.isfinite(track.values[:, :2]).all(axis=1)).any()):
        return []
    first = is_placed.argmax()
    x, y = broken(seconds(track)[first:], track.values[first:, :2])[1].T
    return [Line(label, colour, x, y, is_dots)]


def _height(truth: Series | None, estimate: Series | None) -> Chart:
    return Chart("Height", "m", [*line("Truth", "red", truth, 2), *line("Estimate", "green", estimate, 2)])


def _level_length(offsets: Series | None) -> Series | None:
    return offsets and Series(offsets.times, np.linalg.norm(offsets.values[:, :2], axis=1, keepdims=True))


def _disc(centre: tuple[float, float], radius: float) -> Numbers:
    """As a fan of quadrilaterals."""
    rim = radius * np.exp(1j * np.pi / 16 * (2 * np.arange(16)[:, None] + np.arange(3)))
    corners = np.pad(rim, [(0, 0), (1, 0)]) + complex(*centre)
    return np.stack([corners.real, corners.imag], axis=-1)


def _within(rectangles: Numbers, low: Numbers, high: Numbers) -> Numbers:
    """Their parts inside that box."""
    clipped = np.clip(rectangles, low, high)
    return clipped[np.all(clipped[:, 0] != clipped[:, 2], axis=1)]


def _runs(plan: FloorPlan, chosen: NDArray[np.bool_]) -> Numbers:
    """The corners of each run of chosen cells along a row."""
    rows, edges = np.nonzero(np.diff(chosen, axis=1, prepend=False, append=False))
    row, first, end = rows[::2], edges[::2], edges[1::2]
    return plan.centres(np.column_stack([first, end, end, first]) - 0.5, row[:, None] + [-0.5, -0.5, 0.5, 0.5])

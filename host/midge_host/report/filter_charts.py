"""The report's sections on the estimator: its errors, its uncertainty and its innovations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from midge.estimation import health
from midge_host.formats.ulog.flight_log import FlightLog, Numbers, Series
from midge_host.report.aids import AIDS
from midge_host.report.charts import Band, Chart, Line, Section
from midge_host.report.subject import Subject
from midge_host.report.traces import Traces, broken, error_length, line, rms, seconds

XYZ = ("x", "y", "z")
ANGLES = ("Roll", "Pitch", "Yaw")
AXIS_COLOURS = ("red", "green", "blue")

_SIGMAS = 3.0
_STATES = {  # unit, first variance, and the factor from that variance's unit
    "position": ("m", health.POSITION_ERROR, 1.0),
    "velocity": ("m/s", health.VELOCITY_ERROR, 1.0),
    "attitude": ("°", health.ATTITUDE_ERROR, np.degrees(1.0)),
}
_MEASUREMENTS = {
    "GPS position": (health.GPS_POSITION, XYZ),
    "GPS velocity": (health.GPS_VELOCITY, XYZ),
    "Optical flow": (health.FLOW_VELOCITY, ("forward", "left")),
    "Barometer": (health.BAROMETER_ALTITUDE, ("",)),
    "Range to the ground": (health.GROUND_RANGE, ("",)),
    "Magnetic heading": (health.MAGNETIC_HEADING, ("",)),
    "Rotor drag": (health.ROTOR_DRAG, ("",)),
}
_WHY_UNWEIGHED = {
    "barometer": ", since another sensor gave the altitude",
    "range": ", since with GPS it only gives the height above the ground",
}


def estimate_section(traces: Traces, subject: Subject) -> Section:
    charts = [chart for name in _STATES for chart in _state_charts(traces, name, subject.is_in_room)]
    bias = traces.shown("gyroscope_bias")
    lines = [one for axis in range(3) for one in line(XYZ[axis], AXIS_COLOURS[axis], bias, axis)]
    has_truth = any(f"true_{name}" in traces for name in _STATES)
    text = [
        "An error is the estimate less the truth; an attitude's is about the world's axes."
        if has_truth
        else "There is no truth to compare with.",
        "The band is the filter's own three sigma, which should hold nearly all of the error."
        if "variances" in traces
        else f"No uncertainties were recorded: {_filter_only(subject.log.is_simulated)}",
    ]
    if has_truth and "armed" in traces and traces.bits("armed").any():
        text.append("Each RMS is over the time armed.")
    if subject.is_in_room:
        text.append(
            "In a room dead reckoning drifts. The explorer corrects that against its map, and flies by "
            "the result, so there are two errors of position. The charts of each axis are before the correction."
        )
    charts = [*charts, _distance_chart(traces, subject), Chart("Gyroscope bias", "°/s", lines)]
    return Section("Estimate against truth", " ".join(text), charts)


def filter_position_error(log: FlightLog) -> Series | None:
    """Also while the filter disowns its position, as in a flight's summary."""
    estimate, truth = log.series.get("position"), log.series.get("true_position")
    return estimate and truth and error_length(estimate, truth)


def innovation_section(traces: Traces, is_simulated: bool) -> Section:
    if "innovations" not in traces or "innovation_variances" not in traces:
        return Section("Innovations", f"None were recorded: {_filter_only(is_simulated)}", [])
    innovations = traces["innovations"]
    scores = innovations.values / np.sqrt(traces["innovation_variances"].at(innovations.times))
    is_new = traces.fresh_innovations()
    charts = []
    for title, (first, parts) in _MEASUREMENTS.items():
        lines = [
            Line(part, AXIS_COLOURS[i] if part else "accent", seconds(innovations)[kept], scores[kept, first + i], True)
            for i, part in enumerate(parts)
            if (kept := is_new[:, first + i] & np.isfinite(scores[:, first + i])).any()
        ]
        if lines:
            span, bound = np.array(traces.span()), np.full(2, _SIGMAS)
            remark = f"RMS {rms(np.concatenate([one.y for one in lines])):.2f}"
            charts.append(Chart(title, "sigma", lines, [Band("±3σ", "grey", span, -bound, bound)], remark=remark))
    text = "Each reading less its prediction, over the sigma expected of that. Outliers are a fault, or a poor model."
    text = text if charts else "The filter weighed no reading."
    return Section("Innovations", " ".join([text, *_unweighed(traces)]), charts)


def _unweighed(traces: Traces) -> Iterator[str]:
    """Why a sound sensor has no chart."""
    for name, aid in AIDS.items():
        is_sound = "health" in traces and (traces.bits("health") & aid.is_sound).any()
        if is_sound and not traces.fresh_innovations()[:, aid.measurements].any():
            yield f"The {name} has none: it was checked but not weighed{_WHY_UNWEIGHED.get(name, '')}."


def _distance_chart(traces: Traces, subject: Subject) -> Chart:
    """The errors whose RMS is in the page's header."""
    own = filter_position_error(subject.log)
    errors = {"Dead reckoning": ("grey", own)} if subject.is_in_room else {"": ("green", own)}
    if indoors := subject.indoors:
        errors = {"On the map": ("green", error_length(indoors.estimate, indoors.truth)), **errors}
    lines = [one for label, (colour, error) in errors.items() for one in line(label, colour, error)]
    figures = [f"{rms(traces.while_armed(error)):.2f} {label.lower()}" for label, (_, error) in errors.items() if error]
    return Chart("Position error", "m", lines, remark=f"RMS {' · '.join(figures)}".strip())


def _filter_only(is_simulated: bool) -> str:
    if is_simulated:
        return "they come from midge's position filter, which does not run in companion mode."
    return "they come from the position filter, in the simulator or over a recording with GPS."


def _state_charts(traces: Traces, name: str, is_in_room: bool) -> Iterator[Chart]:
    """With truth, the error. Without, and for an attitude that has no setpoint to be shown beside, the estimate."""
    if not (estimate := traces.shown(name)):
        return
    unit, first, factor = _STATES[name]
    errors, bounds = traces.errors(name), np.full_like(estimate.values, np.nan)
    if "variances" in traces:
        bounds = _SIGMAS * factor * np.sqrt(traces["variances"].at(estimate.times)[:, first : first + 3])
        bounds[np.isnan(estimate.values)] = np.nan
    is_attitude = name == "attitude"
    for axis in range(3) if not errors or (is_attitude and "rates" not in traces) else ():
        lines = [
            *(replace(one, is_dots=True) for one in line("GPS", "grey", traces.shown(f"gps_{name}"), axis)),
            *line("Truth", "red", traces.shown(f"true_{name}"), axis, wraps=is_attitude),
            *line("Estimate", "green", estimate, axis, wraps=is_attitude),
        ]
        bands = [] if is_attitude else _band(estimate, estimate.values[:, axis], bounds[:, axis])
        yield Chart(ANGLES[axis] if is_attitude else f"{name.capitalize()} {XYZ[axis]}", unit, lines, bands)
    for axis in range(3) if errors else ():
        assert errors
        error, bound = errors.values[:, axis], bounds[:, axis]
        remark = f"RMS {rms(traces.while_armed(errors)[:, axis]):.3g}"
        if (is_judged := np.isfinite(error + bound)).any():
            remark += f" · {np.mean(np.abs(error[is_judged]) <= bound[is_judged]):.0%} in the band"
        what = "Dead reckoning's" if is_in_room and name == "position" else name.capitalize()
        title = f"{what} error{' about' * is_attitude} {XYZ[axis]}"
        yield Chart(title, unit, line("Error", "green", errors, axis), _band(errors, 0.0, bound), remark=remark)


def _band(when: Series, middle: Numbers | float, bound: Numbers) -> list[Band]:
    times, edges = broken(seconds(when), np.column_stack([middle - bound, middle + bound]))
    return [Band("±3σ", "green", times, edges[:, 0], edges[:, 1])] if np.isfinite(bound).any() else []

"""Puts a report together as one HTML file, which has no script and fetches nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np

from midge import events
from midge_host.formats.ulog.flight_log import Message
from midge_host.report.axes import describe_axes
from midge_host.report.charts import Chart, Section
from midge_host.report.control_charts import (
    STANDBY,
    flag_charts,
    mode_charts,
    motor_section,
    own_section,
    setpoint_section,
    tick_section,
)
from midge_host.report.drawing import svg
from midge_host.report.filter_charts import estimate_section, innovation_section
from midge_host.report.overlay import COLOURS, comparable, overlaid
from midge_host.report.subject import Subject
from midge_host.report.traces import Traces
from midge_host.report.track_charts import track_section
from midge_host.report.tracking import LOOPS, Loop, rms_tracking_errors

_MOST_EVENTS = 500
_STANDBY = (
    "A sensor on standby passes the filter's checks, but is not weighed, so it has no innovations. "
    "A range on standby still gives the height above the ground."
)
_BOARDS_LANDINGS = (
    "Lift-off and touchdown are judged from the board's states, motors and climb. "
    "A touchdown before the first sample is not listed."
)
_FOLDERS = [Path(__file__).parent, Path(__file__).parents[1] / "viewer" / "page"]  # the second has the theme


@dataclass(frozen=True)
class _Part:
    """One subject's share of a page."""

    subject: Subject
    sections: list[Section]
    span: tuple[float, float]  # s
    axes: str
    messages: list[Message]
    tracking: dict[Loop, float]
    name: str = ""  # these three tell it from another
    letter: str = ""
    colour: str = ""


def report_page(subject: Subject) -> str:
    part = _part(subject)
    tracking = {f"{loop.name} tracking error, RMS": loop.text(error) for loop, error in part.tracking.items()}
    return _render("report.html", [part], part.sections, subject=subject, figures=subject.figures | tracking)


def comparison_page(subjects: Sequence[Subject], names: Sequence[str]) -> str:
    """Two flights, one over the other."""
    parts = [
        replace(_part(subject), name=name, letter=letter, colour=COLOURS[letter])
        for subject, name, letter in zip(comparable(subjects), names, COLOURS, strict=True)
    ]
    outcomes = [{"Outcome": one.title} if one.figures else {} for one in subjects]
    settings = _side_by_side([one.settings for one in subjects])
    parameters = [{name: f"{value:.7g}" for name, value in one.log.parameters.items()} for one in subjects]
    tables = {
        "Flight": _side_by_side([outcome | one.figures for outcome, one in zip(outcomes, subjects, strict=True)]),
        "Settings that differ": [row for row in settings if row[1] != row[2]],
        "Parameters that differ": [row for row in _side_by_side(parameters) if row[1] != row[2] and all(parameters)],
    }
    found = overlaid(part.sections for part in parts)
    return _render("comparison.html", parts, found, tracking=tracking_table(subjects), tables=tables)


def tracking_table(subjects: Sequence[Subject]) -> list[list[str]]:
    """For each loop: its name, its RMS error in flight A and in flight B, and the change."""
    a, b = (rms_tracking_errors(subject.log) for subject in subjects)
    changes = {loop: f"{b[loop] / a[loop] - 1:+.0%}" for loop in b if a.get(loop)}
    return [[loop.name, loop.text(a.get(loop)), loop.text(b.get(loop)), changes.get(loop, "–")] for loop in LOOPS]


def _side_by_side(columns: list[dict[str, str]]) -> list[list[str]]:
    return [[name, *(column.get(name, "–") for column in columns)] for name in columns[0] | columns[1]]


@np.errstate(all="ignore")  # a log may hold any number
def _part(subject: Subject) -> _Part:
    messages = sorted(subject.log.messages, key=lambda message: message.time)
    left_out = max(len(messages) - _MOST_EVENTS, 0)
    del messages[_MOST_EVENTS // 2 : _MOST_EVENTS // 2 + left_out]
    traces = Traces(subject.log)
    found, axes = sections(subject, traces, left_out), describe_axes(traces, subject.indoors is not None)
    return _Part(subject, found, traces.span(), axes, messages, rms_tracking_errors(subject.log))


@np.errstate(all="ignore")
def _render(template: str, parts: list[_Part], found: list[Section], **names: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDERS), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    span = min(part.span[0] for part in parts), max(part.span[1] for part in parts)
    page = templates.get_template(template).render(
        names,
        flights=parts,
        sections=found,
        svg=partial(svg, span=span),
        keys=_keys,
        warning=events.WARNING,
        version=version("midge"),
    )
    return page.encode(errors="replace").decode()  # a file's name need not be valid Unicode


def sections(subject: Subject, traces: Traces, events_left_out: int = 0) -> list[Section]:
    flags, is_simulated = flag_charts(traces), subject.log.is_simulated
    texts = [
        "None were recorded." * (not flags and not subject.log.messages),
        _STANDBY * any(row.endswith(STANDBY) for chart in flags for row in chart.rows),
        _BOARDS_LANDINGS * ("state" in traces and not is_simulated),
        f"{events_left_out:,} events in the middle are left out." * bool(events_left_out),
    ]
    found = [
        track_section(traces, subject.indoors, is_simulated),
        estimate_section(traces, subject),
        setpoint_section(traces, subject.log),
        *[own_section(subject.log)] * bool(subject.log.own_series),
        motor_section(traces),
        innovation_section(traces, is_simulated),
        tick_section(traces, is_simulated),
        Section("Events", " ".join(filter(None, texts)), [*flags, *mode_charts(traces, subject.log)]),
    ]
    return [replace(one, charts=[chart for chart in one.charts if chart.lines or chart.areas]) for one in found]


def _keys(chart: Chart) -> dict[str, str]:
    """The legend: each label's classes."""
    keys = {one.label: one.colour + " pale" * one.is_reference for one in chart.lines}
    keys |= {one.label: f"{one.colour} faint" for one in chart.bands}
    keys |= {one.label: one.colour + " faint" * (one.opacity < 1.0) for one in chart.areas if len(one.quadrilaterals)}
    return {label: classes for label, classes in keys.items() if label}

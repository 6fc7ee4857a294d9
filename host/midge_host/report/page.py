"""Puts a report together as one HTML file, which has no script and fetches nothing."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np

from midge import events
from midge_host.report.axes import describe_axes
from midge_host.report.charts import Chart, Section
from midge_host.report.control_charts import STANDBY, flag_charts, motor_section, setpoint_section, tick_section
from midge_host.report.drawing import svg
from midge_host.report.filter_charts import estimate_section, innovation_section
from midge_host.report.subject import Subject
from midge_host.report.traces import Traces
from midge_host.report.track_charts import track_section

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


def report_page(subject: Subject) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDERS), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    messages = sorted(subject.log.messages, key=lambda message: message.time)
    left_out = max(len(messages) - _MOST_EVENTS, 0)
    del messages[_MOST_EVENTS // 2 : _MOST_EVENTS // 2 + left_out]
    with np.errstate(all="ignore"):  # a log may hold any number
        traces = Traces(subject.log)
        page = templates.get_template("report.html").render(
            subject=subject,
            sections=sections(subject, traces, left_out),
            axes=describe_axes(traces, subject.indoors is not None),
            messages=messages,
            svg=partial(svg, span=traces.span()),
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
        _BOARDS_LANDINGS * ("state" in traces),
        f"{events_left_out:,} events in the middle are left out." * bool(events_left_out),
    ]
    found = [
        track_section(traces, subject.indoors, is_simulated),
        estimate_section(traces, subject),
        setpoint_section(traces),
        motor_section(traces),
        innovation_section(traces, is_simulated),
        tick_section(traces, is_simulated),
        Section("Events", " ".join(filter(None, texts)), flags),
    ]
    return [replace(one, charts=[chart for chart in one.charts if chart.lines or chart.areas]) for one in found]


def _keys(chart: Chart) -> dict[str, str]:
    """The legend: each label's classes."""
    keys = {one.label: one.colour for one in chart.lines}
    keys |= {one.label: f"{one.colour} faint" for one in chart.bands}
    keys |= {one.label: one.colour + " faint" * (one.opacity < 1.0) for one in chart.areas if len(one.quadrilaterals)}
    return {label: classes for label, classes in keys.items() if label}

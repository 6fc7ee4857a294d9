"""Draws charts as SVG, in colours that follow the page's theme. No text of the user's comes here."""

import io
import re
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from midge_host.formats.ulog.flight_log import Numbers
from midge_host.report.charts import Band, Chart
from midge_host.report.thinning import extremes, with_gaps

_COLOURS = (
    *("line", "muted", "accent", "wall", "glass", "free"),
    *("red", "green", "yellow", "grey", "blue", "orange", "violet"),
)
_STAND_INS = {name: f"#0100{index:02x}" for index, name in enumerate(_COLOURS)}  # for the theme's variables
_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.color": _STAND_INS["muted"] for axis in "xy"},
    "grid.color": _STAND_INS["line"],
}
_STRETCHES = 300  # of a line, in each of which its extremes are drawn
_MOST_POINTS = 4000  # of a track
_MOST_DOTS = 600
_LARGEST = 1e15  # what is beyond this is drawn as a gap

# In inches.
_WIDTH, _HEIGHT, _PLAN_SIZE, _ROW = 5.0, 2.1, (6.0, 5.0), 0.24
_LEFT, _NAMED_LEFT, _BOTTOM, _EDGE = 0.7, 1.95, 0.28, 0.15


class Plotter:
    """Every chart against time has the same span, in s."""

    def __init__(self, span: tuple[float, float]) -> None:
        self._span = span if span[1] > span[0] else (span[0], span[0] + 1.0)
        self._count = 0
        self._timeline: Axes | None = None  # kept, since making axes takes longer than drawing them

    def svg(self, chart: Chart) -> str:
        self._count += 1
        with matplotlib.style.context({**_STYLE, "svg.hashsalt": str(self._count)}, after_reset=True):
            axes = self._axes_for(chart)
            _draw(axes, chart)
            if chart.is_plan:
                axes.set_aspect("equal", "datalim")
            else:
                axes.set_xlim(self._span)
            text = io.StringIO()
            axes.figure.canvas.print_figure(text, format="svg", facecolor="none")
        return _for_page(text.getvalue())

    def _axes_for(self, chart: Chart) -> Axes:
        if chart.is_plan:
            return _axes(*_PLAN_SIZE, _LEFT)
        if chart.rows:
            axes = _axes(_WIDTH, _ROW * len(chart.rows) + _BOTTOM + _EDGE, _NAMED_LEFT)
            axes.set_yticks(-np.arange(len(chart.rows)), chart.rows)
            axes.set_ylim(0.5 - len(chart.rows), 0.5)
            return axes
        axes = self._timeline = self._timeline or _axes(_WIDTH, _HEIGHT, _LEFT)
        for artist in [*axes.lines, *axes.collections]:
            artist.remove()
        axes.relim()
        axes.set_autoscaley_on(True)
        return axes


def _axes(width: float, height: float, left: float) -> Axes:
    box = left / width, _BOTTOM / height, 1 - (left + _EDGE) / width, 1 - (_BOTTOM + _EDGE) / height
    axes = Figure((width, height)).add_axes(box, facecolor="none")
    for axis, inches in ((axes.xaxis, width / 0.8), (axes.yaxis, height / 0.45)):
        axis.set_major_locator(MaxNLocator(min(round(inches), 7), steps=[1, 2, 5, 10]))
    return axes


def _draw(axes: Axes, chart: Chart) -> None:
    for area in chart.areas:
        corners = _drawable(area.quadrilaterals)
        outline = Path.make_compound_path_from_polys(corners[np.isfinite(corners).all(axis=(1, 2))])
        colour, edge = _STAND_INS[area.colour], 0.4 if area.opacity == 1.0 else 0.0  # an edge hides the seams
        axes.add_artist(PathPatch(outline, color=colour, alpha=area.opacity, linewidth=edge, snap=False))
        axes.update_datalim(outline.vertices)
    for band in chart.bands:
        axes.update_datalim(_usual_edges(band))
    for line in chart.lines:
        x, y = _drawable(line.x), _drawable(line.y)
        colour = _STAND_INS[line.colour]
        if line.is_dots or len(x) == 1:  # an even sample, and the outliers
            kept = np.union1d(_spread(len(x), _MOST_DOTS), extremes(y, _MOST_DOTS // 20))
            axes.plot(x[kept], y[kept], "o", color=colour, markersize=2.4 if len(x) > 1 else 8, markeredgewidth=0)
        else:
            kept = with_gaps(_spread(len(x), _MOST_POINTS), x + y) if chart.is_plan else extremes(y, _STRETCHES)
            width, opacity = (2.8, 0.55) if line.is_reference else (1.1, 1.0)
            axes.plot(x[kept], y[kept], color=colour, linewidth=width, alpha=opacity)
    axes.autoscale_view()
    axes.set_autoscaley_on(not chart.bands)
    for band in chart.bands:
        low, high = _drawable(band.low), _drawable(band.high)
        kept = np.union1d(extremes(low, _STRETCHES // 3), extremes(high, _STRETCHES // 3))
        axes.fill_between(band.x[kept], low[kept], high[kept], color=_STAND_INS[band.colour], alpha=0.2, linewidth=0)


def _usual_edges(band: Band) -> Numbers:
    """The points that set the scale: all but a spike, where it is over twice as wide as in nine rows of ten."""
    low, high = _drawable(band.low), _drawable(band.high)
    widths = high - low
    finite = widths[np.isfinite(widths)]
    is_usual = widths <= (2.0 * np.percentile(finite, 90) if len(finite) else 0.0)
    return np.column_stack([np.tile(band.x[is_usual], 2), np.r_[low[is_usual], high[is_usual]]])


def _spread(count: int, most: int) -> NDArray[np.int64]:
    return np.arange(0, count, count // most + 1)


def _drawable(values: Numbers) -> Numbers:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _for_page(svg: str) -> str:
    """Without what only a file of its own needs, and with fewer digits."""
    size = re.findall(r'viewBox="[^"]*"', svg)[0]
    body = svg.partition("</defs>")[2]  # the first holds a style sheet
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"font-family: [^;]*; |font: [^;]*; |font-size: [^;]*; ", "", body)
    body = re.sub(r'\bd="[^"]*"', lambda path: re.sub(r"(\.\d)\d+", r"\1", path[0]), body)
    body = re.sub(r"#0100([0-9a-f]{2})\b", lambda stand_in: f"var(--{_COLOURS[int(stand_in[1], 16)]})", body)
    return f'<svg {size} aria-hidden="true">' + re.sub(r"\s+", " ", body.replace("xlink:href", "href"))

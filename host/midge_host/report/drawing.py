"""Draws a chart as SVG, in colours that follow the page's theme."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.ulog.flight_log import Numbers
from midge_host.report.charts import Area, Band, Chart, Line
from midge_host.report.thinning import extremes, with_gaps

_STRETCHES = 300  # of a line, in each of which its extremes are drawn
_MOST_POINTS = 4000  # of a track
_MOST_DOTS = 600
_LARGEST = 1e15  # what is beyond this is drawn as a gap
_MARGIN = 0.05  # of the data's range, on either side
_FINEST = 1e-5  # of a number's size: the narrowest range that its labels have room to tell apart

# In the SVG's units.
_SIZE, _PLAN_SIZE, _ROW = (360, 152), (432, 360), 17
_LEFT, _NAMED_LEFT, _BOTTOM, _EDGE, _LABEL_GAP = 50, 140, 20, 10, 4
_LONGEST_ROW_NAME = 24  # characters


@dataclass(frozen=True)
class _Axis:
    """From the data's `low` and `high` to those places in the plot."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: Numbers) -> Numbers:
        return self.start + (values - self.low) * ((self.end - self.start) / (self.high - self.low))

    def marks(self, most: int) -> list[tuple[float, str]]:
        """The places and labels of round numbers, with no more than that many steps between the ends."""
        least = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))
        numbers = (
            np.arange(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1, dtype=float) * step
        )
        return list(zip(self(numbers), (f"{x:.7g}".replace("-", "−") for x in numbers), strict=True))


def svg(chart: Chart, span: tuple[float, float]) -> str:
    """span: the s that every chart against time covers."""
    width, height = _PLAN_SIZE if chart.is_plan else _SIZE
    left = _NAMED_LEFT if chart.rows else _LEFT
    height = _ROW * len(chart.rows) + _BOTTOM + _EDGE if chart.rows else height
    across, down = width - left - _EDGE, height - _BOTTOM - _EDGE
    x, y = _axes(chart, span, across, down)
    columns = x.marks(4 if chart.rows else 7)
    rows = [(_ROW * (i + 0.5), _shortened(name)) for i, name in enumerate(chart.rows)]
    rows = rows or y.marks(7 if chart.is_plan else 6)
    grid = [*(f"M{at:.1f} 0v{down}" for at, _ in columns), *(f"M0 {at:.1f}h{across}" for at, _ in rows)]
    parts = [
        f'<svg viewBox="{-left} {-_EDGE} {width} {height}" aria-hidden="true">',
        f'<path class="grid" d="{"".join(grid)}"/><g text-anchor="middle">',
        *(f'<text x="{at:.1f}" y="{down + _LABEL_GAP}" dy=".8em">{label}</text>' for at, label in columns),
        '</g><g text-anchor="end">',
        *(f'<text x="{-_LABEL_GAP}" y="{at:.1f}" dy=".35em">{escape(label)}</text>' for at, label in rows),
        f'</g><svg width="{across}" height="{down}">',  # which clips what is in it
        *(_area(area, x, y) for area in chart.areas),
        *(_band(band, x, y, 0.2 / len(chart.bands)) for band in chart.bands),
        *(_line(line, x, y, chart.is_plan) for line in chart.lines),
        "</svg></svg>",
    ]
    return "".join(parts)


def _axes(chart: Chart, span: tuple[float, float], across: int, down: int) -> tuple[_Axis, _Axis]:
    points = [np.column_stack([line.x, line.y]) for line in chart.lines]
    points += [*(area.quadrilaterals.reshape(-1, 2) for area in chart.areas), *map(_usual_edges, chart.bands)]
    xs, ys = _drawable(np.vstack([np.zeros((0, 2)), *points])).T
    bottom, top = (0.5 - len(chart.rows), 0.5) if chart.rows else _range(ys)
    first, last = span if span[1] > span[0] else (span[0], span[0] + max(1.0, _FINEST * abs(span[0])))
    if chart.is_plan:  # the same scale both ways
        first, last = _range(xs)
        half = max((last - first) / across, (top - bottom) / down) / 2
        x, y = (first + last) / 2, (bottom + top) / 2
        first, last, bottom, top = x - half * across, x + half * across, y - half * down, y + half * down
    return _Axis(first, last, 0, across), _Axis(bottom, top, down, 0)


def _range(values: Numbers) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    is_level = high - low < max(_FINEST * abs(high), 1 / _LARGEST)
    margin = _MARGIN * (max(abs(high), 1.0) if is_level else high - low)
    return low - margin, high + margin


def _usual_edges(band: Band) -> Numbers:
    """The points that set the scale: all but a spike, where it is over twice as wide as in nine rows of ten."""
    low, high = _drawable(band.low), _drawable(band.high)
    widths = high - low
    finite = np.sort(widths[np.isfinite(widths)])
    is_usual = widths <= (2.0 * finite[len(finite) * 9 // 10] if len(finite) else 0.0)
    return np.column_stack([np.tile(band.x[is_usual], 2), np.r_[low[is_usual], high[is_usual]]])


def _area(area: Area, x: _Axis, y: _Axis) -> str:
    corners = _drawable(area.quadrilaterals)
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    places = np.stack([x(corners[..., 0]), y(corners[..., 1])], axis=-1)
    edge = f"stroke:var(--{area.colour});stroke-width:.4" if area.opacity == 1.0 else f"opacity:{area.opacity}"
    return _path("".join(f"M{_pairs(one)}z" for one in places), f"fill:var(--{area.colour});{edge}")  # with no seams


def _band(band: Band, x: _Axis, y: _Axis, opacity: float) -> str:
    low, high = _drawable(band.low), _drawable(band.high)
    kept = np.union1d(extremes(low, _STRETCHES // 3), extremes(high, _STRETCHES // 3))
    edges = np.clip([y(low), y(high)], -y.start, 2 * y.start)  # a spike need only leave the chart
    runs = _runs(np.column_stack([x(band.x), *edges])[kept])
    outlines = (f"M{_pairs(run[:, :2])} {_pairs(run[::-1, ::2])}z" for run in runs)
    return _path("".join(outlines), f"fill:var(--{band.colour});opacity:{opacity}")


def _line(line: Line, x: _Axis, y: _Axis, is_track: bool) -> str:
    xs, ys = _drawable(line.x), _drawable(line.y)
    places, style = np.column_stack([x(xs), y(ys)]), f"stroke:var(--{line.colour});stroke-width:"
    if line.is_dots or len(xs) == 1:  # an even sample, and the outliers
        kept = np.union1d(_spread(len(xs), _MOST_DOTS), extremes(ys, _MOST_DOTS // 20))
        dots = "".join(f"M{across:.1f} {down:.1f}h0" for run in _runs(places[kept]) for across, down in run.tolist())
        return _path(dots, style + ("2.4" if len(xs) > 1 else "8"))
    kept = with_gaps(_spread(len(xs), _MOST_POINTS), xs + ys) if is_track else extremes(ys, _STRETCHES)
    strokes = "".join(f"M{_pairs(run)}h0" for run in _runs(places[kept]))
    return _path(strokes, style + ("2.8;opacity:.55" if line.is_reference else "1.1"))


def _path(steps: str, style: str) -> str:
    return f'<path d="{steps}" style="{style}"/>' if steps else ""


def _runs(rows: Numbers) -> Iterator[Numbers]:
    """The stretches between the rows that have a NaN."""
    edges = np.flatnonzero(np.diff(np.isfinite(rows).all(axis=1), prepend=False, append=False))
    return (rows[first:end] for first, end in edges.reshape(-1, 2))


def _pairs(places: Numbers) -> str:
    return " ".join(f"{number:.1f}" for number in places.ravel().tolist())


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_ROW_NAME else name[: _LONGEST_ROW_NAME - 1] + "…"


def _spread(count: int, most: int) -> NDArray[np.int64]:
    return np.arange(0, count, count // most + 1)


def _drawable(values: Numbers) -> Numbers:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)

"""Lays two flights' charts over each other. Each flight has one colour, in every chart."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from midge_host.formats.ulog.flight_log import Series
from midge_host.report.charts import Area, Chart, Section
from midge_host.report.subject import Subject

COLOURS = {"A": "blue", "B": "orange"}  # of each flight, by its letter

_Item = TypeVar("_Item")


def comparable(subjects: Sequence[Subject]) -> list[Subject]:
    """Each one's time counts from its first sample. A room's axes serve only if both flights have them."""
    have_rooms = all(subject.indoors for subject in subjects)
    return [_from_first_sample(one if have_rooms else replace(one, indoors=None)) for one in subjects]


def overlaid(flights: Iterable[list[Section]]) -> list[Section]:
    """What only one flight has is kept."""
    return [_section(pair) for pair in _paired(flights, lambda section: section.title)]


def _from_first_sample(subject: Subject) -> Subject:
    if subject.indoors:  # its tracks are on the log's own clock
        return subject
    log, start = subject.log, min(int(one.times[0]) for one in subject.log.series.values())
    series = {name: Series(one.times - start, one.values) for name, one in log.series.items()}
    messages = [replace(message, time=message.time - start) for message in log.messages]
    return replace(subject, log=replace(log, series=series, messages=messages))


def _paired(flights: Iterable[Iterable[_Item]], key: Callable[[_Item], object]) -> list[dict[str, _Item]]:
    """For each key, the item of each flight that has one, by its letter. Both flights' orders are kept."""
    order: list[object] = []
    pairs: dict[object, dict[str, _Item]] = {}
    for letter, items in zip(COLOURS, flights, strict=True):
        place = -1
        for item in items:
            if key(item) not in pairs:
                order.insert(place + 1, key(item))
            place = order.index(key(item))
            pairs.setdefault(key(item), {})[letter] = item
    return [pairs[one] for one in order]


def _section(pair: dict[str, Section]) -> Section:
    flights = [[part for chart in pair[one].charts for part in _split(chart)] if one in pair else [] for one in COLOURS]
    texts = {letter: section.text for letter, section in pair.items() if section.text}
    is_alike = len({section.text for section in pair.values()}) == 1
    text = pair[min(pair)].text if is_alike else " ".join(f"{letter}: {text}" for letter, text in texts.items())
    charts = [_chart(charts) for charts in _paired(flights, lambda chart: (chart.title, chart.unit))]
    return Section(pair[min(pair)].title, text, charts)


def _split(chart: Chart) -> list[Chart]:
    """A flight's one colour cannot tell its motors or axes apart, so each gets a chart."""
    if chart.is_plan or sum(not line.is_reference for line in chart.lines) < 2:
        return [chart]
    return [
        replace(chart, title=f"{chart.title}: {line.label}", lines=[replace(line, label="")], remark="")
        for line in chart.lines
    ]


def _chart(pair: dict[str, Chart]) -> Chart:
    lines = [
        replace(line, label=f"{letter}: {line.label}".removesuffix(": "), colour=COLOURS[letter])
        for letter, chart in pair.items()
        for line in chart.lines
    ]
    bands = [
        replace(band, label=f"{letter}: {band.label}", colour=COLOURS[letter])
        for letter, chart in pair.items()
        for band in chart.bands
    ]
    first = pair[min(pair)]
    rows, areas = _rows(pair) if first.rows else ((), _rooms(pair))
    remark = "\n".join(f"{letter}: {chart.remark}" for letter, chart in pair.items() if chart.remark)
    lines.sort(key=lambda line: not line.is_reference)  # which are wide, and so go underneath
    return replace(first, lines=lines, bands=bands, areas=areas, rows=rows, remark=remark)


def _rows(pair: dict[str, Chart]) -> tuple[tuple[str, ...], list[Area]]:
    """In each row of a chart of flags, A's bars are the upper half and B's the lower."""
    flights = [zip(pair[one].rows, pair[one].areas, strict=True) if one in pair else () for one in COLOURS]
    rows, areas = _paired(flights, lambda row: row[0]), []
    for number, row in enumerate(rows):
        for letter, (_, area) in row.items():
            corners = area.quadrilaterals.copy()
            corners[..., 1] = np.array([0.03, 0.03, 0.35, 0.35]) * (1 if letter == "A" else -1) - number
            areas.append(Area(letter, COLOURS[letter], corners))
    return tuple(row[min(row)][0] for row in rows), areas


def _rooms(pair: dict[str, Chart]) -> list[Area]:
    """The true walls and windows, in grey. Two maps would hide each other."""
    areas = (area for chart in pair.values() for area in chart.areas if area.label.startswith("True"))
    distinct = {area.quadrilaterals.tobytes(): area for area in areas}.values()
    return [replace(area, colour="grey" if area.colour == "red" else "glass") for area in distinct]

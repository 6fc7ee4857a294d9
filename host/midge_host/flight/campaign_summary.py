"""What a campaign's flights add up to."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np

from midge import signals
from midge_host.flight.sortie import Sortie
from midge_host.flight.suspects import Chosen, extremes, suspects

Summary = dict[str, Any]

_SENSORS = {
    "magnetometer": signals.MAGNETOMETER,
    "barometer": signals.BAROMETER,
    "gps": signals.GPS,
    "flow": signals.FLOW,
}
_MOST_HINTED = 5  # flights with one cause. With more, the rank test would find a value that mattered much


def summarise(flights: Iterable[Summary], sortie: Sortie) -> Summary:
    """The settings, the spread of each figure, the causes, and a row for each flight."""
    rows = []
    for flight in flights:
        settings = dict(flight["settings"])
        figures = {name: figure for name, figure in flight.items() if name not in ("settings", "score", "room")}
        rows.append({"seed": settings.pop("seed"), **figures, **flight.get("score", {})})
    columns = {name: [row[name] for row in rows if row.get(name) is not None] for name in rows[0]}
    return {
        "settings": settings,
        "outcomes": {outcome: columns["outcome"].count(outcome) for outcome in sorted(set(columns["outcome"]))},
        "landed": sum(columns["landed"]),
        "crashed": sum(columns["crashed"]),
        "failed": sum(columns["failed"]),
        **_by_cause(rows, sortie),
        "figures": {
            name: {"least": min(values), "mean": round(fmean(values), 4), "most": max(values)}
            for name, values in columns.items()
            if name != "seed" and values and type(values[0]) in (int, float)
        },
        "flights": rows,
    }


def _by_cause(rows: list[Summary], sortie: Sortie) -> Summary:
    """The commonest first. One weakness may show as several causes, so all failures are also tested as one."""
    drawn = {key: np.array([row["drawn"][key] for row in rows]) for key in _felt(rows[0].get("drawn", ()), sortie)}
    mild_when_low = [key for key, span in sortie.conditions.ranges.items() if span.low == 0.0]
    failed, causes = np.array([row["failed"] for row in rows]), np.array([row["cause"] or "" for row in rows], object)
    sound = causes == ""

    def group(cause: str, chosen: Chosen) -> Summary:
        numbers, values = np.flatnonzero(chosen).tolist(), suspects(drawn, chosen, sound)
        hinted = numbers if not values and len(numbers) <= _MOST_HINTED and not chosen.all() else []
        hints = [{"seed": rows[i]["seed"], **hint} for i in hinted for hint in extremes(drawn, i, mild_when_low)]
        seeds = [rows[i]["seed"] for i in numbers]
        return {"cause": cause, "count": len(seeds), "seeds": seeds, "values": values, "hints": hints}

    def groups(among: Chosen) -> list[Summary]:
        found = [group(cause, among & (causes == cause)) for cause in sorted(set(causes[among]))]
        return sorted(found, key=lambda one: -one["count"])

    return {
        "failures": groups(failed),
        "values_of_all_failures": suspects(drawn, failed, sound),
        "unfinished": groups(~failed & ~sound),
    }


def _felt(keys: Iterable[str], sortie: Sortie) -> list[str]:
    """Without the keys of sensors that the craft lacks, of the air indoors, and of the lasers outdoors."""
    fitted = sortie.flown_board.fitted
    unfelt = ["air" if sortie.room else "lasers", *(table for table, flag in _SENSORS.items() if not fitted & flag)]
    return [key for key in keys if key.partition(".")[0] not in unfelt]

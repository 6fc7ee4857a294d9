"""A campaign's result, for people."""

from collections.abc import Iterator
from typing import Any

from midge_host.flight.campaign_summary import Summary

_MOST_LISTED = 10  # seeds, of those with one outcome or cause
_SIDES = {
    "low": "is low",
    "high": "is high",
    "middle": "is middling",
    "both ends": "is at either end",
    "arc": "is one way",
}


def describe_campaign(summary: Summary) -> str:
    return "\n".join([*_outcomes(summary), *_causes(summary)])


def _outcomes(summary: Summary) -> Iterator[str]:
    rows = summary["flights"]
    flown = "1 flight" if len(rows) == 1 else f"{len(rows)} flights"
    yield f"Of {flown}, {summary['landed']} landed and {summary['crashed']} crashed."
    for outcome in summary["outcomes"]:
        seeds = [row["seed"] for row in rows if row["outcome"] == outcome]
        yield f"  {len(seeds)} {outcome}{_listed(seeds) if len(seeds) <= min(_MOST_LISTED, len(rows) - 1) else ''}"
    for notice in dict.fromkeys(notice for row in rows for notice in row.get("notices", ())):
        yield f"{notice}."
    if refusals := dict.fromkeys(reason for row in rows for reason in row.get("refusals", ())):
        yield f"The craft would not arm: {'; '.join(refusals)}."


def _causes(summary: Summary) -> Iterator[str]:
    yield f"{summary['failed']} failed:" if summary["failed"] else "None failed."
    for group in summary["failures"]:
        yield from _group(group, summary["flights"])
    if len(summary["failures"]) > 1 and summary["values_of_all_failures"]:
        yield "  All the failures together"
        yield from map(_value, summary["values_of_all_failures"])
    if summary["unfinished"]:
        yield f"{sum(group['count'] for group in summary['unfinished'])} landed safely without finishing:"
    for group in summary["unfinished"]:
        yield from _group(group, summary["flights"])


def _group(group: dict[str, Any], rows: list[Summary]) -> Iterator[str]:
    yield f"  {group['count']} {group['cause']}{_listed(group['seeds'])}"
    yield from map(_value, group["values"])
    if hints := group["hints"]:
        yield "      Too few to be sure of a value. Their most extreme draws are only a hint:"
        for seed in dict.fromkeys(hint["seed"] for hint in hints):
            draws = (f"{hint['key']} {hint['value']:.3g} ({hint['side']})" for hint in hints if hint["seed"] == seed)
            yield f"        seed {seed}: {', '.join(draws)}"
    elif "drawn" in rows[0] and not group["values"]:
        is_all = group["count"] == len(rows)
        yield f"      {'There is no other flight to compare them with' if is_all else 'No drawn value stands out'}."


def _value(found: dict[str, Any]) -> str:
    ranges = " and ".join(f"{start:.3g} to {end:.3g}" for start, end in found["ranges"])
    median = "" if found["side"] == "both ends" else f", median {found['median']:.3g}"
    least, most = found["drawn"]
    chance = f"p = {found['p']:g}" if found["p"] >= 1e-6 else "p < 1e-06"
    return (
        f"      {found['key']} {_SIDES[found['side']]}: {ranges}{median} (drawn: {least:.3g} to {most:.3g}; {chance})"
    )


def _listed(seeds: list[int]) -> str:
    return f" (seeds: {', '.join(map(str, seeds[:_MOST_LISTED]))}{'...' * (len(seeds) > _MOST_LISTED)})"

"""Whether a flight failed, and what happened to it, in words that are the same for every flight that went that way."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from midge.navigation.explorer import EXPLORED
from midge.safety.states import FlightState
from midge_host.flight.flight import Flight
from midge_host.flight.outcomes import OUTCOMES
from midge_host.flight.records import Record
from midge_host.formats.maps.furniture import POLE, TABLE
from midge_host.formats.maps.room import BLOCK, GLASS, WALL, Room
from midge_host.simulator.ground import CRASH_SPEED, CRASH_TILT

LEAST_EXPLORED = 0.9  # of the walls

_FINISHED = ("flew ", "hovered ")  # start the outcomes of the outdoor flights that did all that they were told
_FAILSAFE = "Failsafe: "  # and its name, in an event
_ALOFT = 0.3  # m above the start; less is a hop
_TIPPING = 4  # samples on the ground before a crash, which was then not the touchdown's
_CEILING = 2.8  # m; a contact above this is with it


class Verdict(NamedTuple):
    failed: bool
    cause: str | None  # None for a flight that went as planned


def judge(
    flight: Flight, summary: Mapping[str, Any], room: Room | None = None, refusals: Sequence[str] = ()
) -> Verdict:
    """A flight that landed safely without finishing has not failed, and its outcome is its cause."""
    outcome = summary["outcome"]
    if cause := _failure(flight, summary, room, refusals):
        return Verdict(True, cause)
    return Verdict(False, None if outcome.startswith(_FINISHED) or outcome == OUTCOMES[EXPLORED] else outcome)


def _failure(flight: Flight, summary: Mapping[str, Any], room: Room | None, refusals: Sequence[str]) -> str | None:
    record, score = flight.record, summary.get("score")
    if record.truth.crashed.any():
        record = record[: int(record.truth.crashed.argmax()) + 1]
    failsafes = _failsafes(flight, record.t[-1])
    after = f" after: {failsafes[0]}" if failsafes else ""
    heights = record.truth.position[:, 2] - flight.start.truth.position[2]
    if not record.armed.any():
        if summary["crashed"]:
            return "blown over before it armed"
        return f"never armed: {refusals[0]}" if refusals else "never armed"
    if heights.max() < _ALOFT and not summary["crashed"]:
        return f"never took off{after}"
    if record.truth.contacts[-1] or (score and score["contacts"] and not summary["crashed"]):
        return f"{'crashed after it ' * summary['crashed']}touched {_touched(flight, record, room)}"
    if summary["crashed"]:
        return _crash(flight, record, heights, after)
    if not summary["landed"]:
        is_down = record.truth.on_ground[-1] and record.armed[-1]
        return f"{'came down but did not disarm' if is_down else summary['outcome']}{after}"
    if score and summary["outcome"] == OUTCOMES[EXPLORED] and score["walls_mapped"] < LEAST_EXPLORED:
        return f'said "explored" with under {LEAST_EXPLORED:.0%} of the walls mapped'
    return None


def _crash(flight: Flight, record: Record, heights: NDArray[np.float32], after: str) -> str:
    """Names the first link of the chain. The record ends with the crash."""
    ground, truth = flight.world.ground, record.truth
    if heights.max() < _ALOFT:
        return f"{'tipped over' if ground.steepest_tilt > CRASH_TILT else 'skidded along the ground'} at take-off"
    is_driven = record.armed & (record.state != FlightState.FALLING) if flight.stack else record.armed
    stop = int(np.flatnonzero(is_driven).max(initial=0)) + 1
    _, x, y, _ = truth.attitude[:stop].T
    is_overturned = (x**2 + y**2 > 0.5) & ~truth.on_ground[:stop]  # tilted past 90°
    if is_overturned.any():
        earlier = _failsafes(flight, record.t[is_overturned.argmax()])
        return f"turned over in the air{after if earlier else ''}"
    if stop < len(record) - 1 and not truth.on_ground[stop]:
        is_stopped = flight.stack and record.state[stop] == FlightState.STOPPED
        reasons = _failsafes(flight, record.t[stop]) if is_stopped else []
        return f"motors stopped in the air: {reasons[-1] if reasons else 'it disarmed'}"
    was_fast = ground.hardest_touchdown > CRASH_SPEED and not truth.on_ground[-_TIPPING:-1].all()
    return f"{'hit the ground at speed' if was_fast else 'tipped over on landing'}{after}"


def _touched(flight: Flight, record: Record, room: Room | None) -> str:
    """A person, if it touched any; or else what it touched first."""
    walls, truth = flight.world.walls, record.truth
    if walls.people_touched:
        return "a person"
    first = truth.contacts.astype(bool).argmax() if truth.contacts[-1] else truth.position[:, 2].argmax()
    x, y, z = truth.position[first].tolist()
    if z > _CEILING:
        return "the ceiling"
    if room and truth.contacts[-1]:
        reach = walls.radius + BLOCK
        kinds = {"a wall": WALL, "a window": GLASS, "a pole": POLE, "a table": TABLE}
        return min(kinds, key=lambda name: room.clearance(x, y, reach, kinds[name]))
    return "a wall"


def _failsafes(flight: Flight, until: float) -> list[str]:
    texts = (event.text for event in flight.events if event.time <= until)
    return [text.removeprefix(_FAILSAFE) for text in texts if text.startswith(_FAILSAFE)]

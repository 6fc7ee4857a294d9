"""Finds lift-off and touchdown in a board's log, which has no truth to give them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from midge import events
from midge.safety.states import FlightState
from midge_host.formats.ulog.flight_log import LIFT_OFF, TOUCHDOWN, FlightLog, Message, Times
from midge_host.report.traces import Traces

# The flight stack's events for its states, as logs store them.
_FLYING, _CUT, _DISARMED = "Flying", "Motors cut", "Disarmed"
_ALOFT = ("Returning", "Landing", _CUT)  # "Flying" after one of these is the same flight
_STATES = ("Armed", _FLYING, *_ALOFT, _DISARMED)

_MOVING = 0.15  # m/s, up or down
_UNSUPPORTED = 0.8  # of the pulses that carried the craft: with less, it falls unless it stands
_LATENESS = 3_000_000  # µs by which the board's judgement may lead a lift-off, or lag a touchdown
_SHORT_CUT = 1_000_000  # µs; the board disarms this soon after a cut only if it feels the ground
_NEVER = np.iinfo(np.int64).max


def lift_offs_and_touchdowns(log: FlightLog) -> Iterator[Message]:
    """The board's states say that they happened. Where there are samples of the climb, those say when."""
    traces = Traces(log)
    news = [message for message in log.messages if message.text in _STATES]
    steps = list(pairwise([Message(0, events.INFO, ""), *news]))
    starts = [new.time for old, new in steps if new.text == _FLYING and old.text not in _ALOFT]
    cuts = [
        new.time for old, new in steps if (old.text, new.text) == (_CUT, _DISARMED) and new.time - old.time < _SHORT_CUT
    ]
    climbing, sinking = _moving(traces, 1.0), _moving(traces, -1.0)
    grounded = np.sort(np.r_[_landed(traces), _standing(traces, sinking), np.array(cuts, np.int64)])
    for start in starts:
        rising = _between(climbing, start, start + _LATENESS)
        yield Message(int(rising[0]) if len(rising) else start, events.INFO, LIFT_OFF)
    for start, end in pairwise([0, *starts, _NEVER]):  # the first "Flying" may have been written over
        for down in _between(grounded, start, end)[:1].tolist():
            if len(descent := _between(sinking, max(start, down - _LATENESS), down)):
                down = min([down, *_between(traces["velocity"].times, descent[-1], down)[:1].tolist()])
            yield Message(down, events.INFO, TOUCHDOWN)


def _between(times: Times, start: int, end: int) -> Times:
    return times[(times > start) & (times < end)]


def _moving(traces: Traces, upward: float) -> Times:
    if "velocity" not in traces:
        return np.zeros(0, np.int64)
    return traces["velocity"].times[upward * traces["velocity"].values[:, 2] > _MOVING]


def _landed(traces: Traces) -> Times:
    """When the board went from the air to the ground, still armed."""
    if "state" not in traces:
        return np.zeros(0, np.int64)
    states = traces.bits("state")
    return np.asarray(
        traces["state"].times[1:][(states[:-1] > FlightState.ON_GROUND) & (states[1:] == FlightState.ON_GROUND)]
    )


def _standing(traces: Traces, sinking: Times) -> Times:
    """When, after a descent, it stayed still on too little thrust to hover. A landing may disarm it at once."""
    if not (len(sinking) and "motors" in traces):
        return np.zeros(0, np.int64)
    times, climbs = traces["velocity"].times, traces["velocity"].values[:, 2]
    pulses = traces["motors"].at(times).mean(axis=1) + 1.0
    is_held = (np.abs(climbs) < _MOVING) & (pulses < _UNSUPPORTED * np.median(pulses[np.abs(climbs) > _MOVING]))
    return np.asarray(times[1:][is_held[:-1] & is_held[1:] & (times[1:] > sinking[0])])

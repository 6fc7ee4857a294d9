"""How a flight ended, in words."""

import numpy as np

from midge.events import LONGEST_TEXT, put_text
from midge.navigation import explorer
from midge.safety.reasons import NAMES, Reason, first_name, loss_name
from midge.safety.states import FlightState
from midge.safety.status import Status
from midge_host.flight.flight import Flight

OUTCOMES = {
    explorer.UNDECIDED: "landed early",
    explorer.EXPLORED: "explored",
    explorer.PART_UNSEEN: "came home with a part unseen",
    explorer.EDGE_OF_MAP: "explored up to the map's edge",
    explorer.MAP_IN_DOUBT: "came home with its map in doubt",
    explorer.CALLED_HOME: "called home",
    explorer.OUT_OF_TIME: "came down as its time or battery ran out",
    explorer.LASER_FAILED: "came home with a failed laser",
    explorer.NO_WAY_HOME: "found no way home",
    explorer.SONAR_FAILED: "landed with a failed sonar",
    explorer.POSITION_LOST: "landed with its position lost",
}
_RESCUED = FlightState.STOPPED, FlightState.RETURNING, FlightState.LANDING
_FAILSAFE = "Failsafe: "  # and its name, in an event


def outcome_of(flight: Flight, ending: str, as_planned: str = "flew and landed") -> str:
    """ending: why the flight stops here, such as "the time was up"."""
    now, record = flight.now, flight.record
    if now.truth.crashed:
        return "crashed"
    if now.armed or not now.truth.on_ground:
        return f"{'armed on the ground' if now.truth.on_ground else 'still flying'} when {ending}"
    if not record.armed.any():
        return "never armed"
    has_flown = flight.world.ground.touchdowns > 0
    if flight.stack and np.isin(record.state, _RESCUED).any():
        names = {event.text.removeprefix(_FAILSAFE): 0 for event in flight.events if event.text.startswith(_FAILSAFE)}
        return f"{'landed' if has_flown else 'disarmed'} after a failsafe: {', '.join(names)}"
    return as_planned if has_flown else "never took off"


def names_of(reasons: int, status: Status) -> list[str]:
    """Of the status's refusals or failsafes, with each sensor that is missing."""
    numbers = [loss_name(part) for part in _bits(status.missing)] if reasons & Reason.DEAD_SENSOR else []
    numbers += [first_name(reason, status.missing) for reason in _bits(reasons)]
    text = bytearray(LONGEST_TEXT)
    return [text[: put_text(NAMES, number, text, 0, len(text))].decode() for number in dict.fromkeys(numbers)]


def _bits(flags: int) -> list[int]:
    return [1 << bit for bit in range(flags.bit_length()) if flags >> bit & 1]

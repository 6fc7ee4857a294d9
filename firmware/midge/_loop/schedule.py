"""Spreads the slow sensors over the ticks of a 20 ms cycle, once, at set-up."""

from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Slot = tuple[int | None, tuple[int, ...]]

TURNS = const(20)  # of the autopilot, in a cycle

_CYCLE_RATE = const(50)  # Hz
_SERIAL_RATE = const(250)  # Hz

# Roughly the µs that each takes on a Pico. Only their proportions matter.
_TURN_COSTS = (450, 540, 300, 300)  # for each of four turns
_I2C_COST = const(290)
_SERIAL_COST = const(130)
_PIN_COST = const(50)


def make_schedule(
    turns_in_tick: int, on_i2c: "Sequence[Any]", on_uarts: "Sequence[Any]", on_pins: "Sequence[Any]"
) -> "tuple[Slot, ...]":
    """For each tick, the one part that may block on I2C, and the others. Parts are numbered through the three lists."""
    ticks = range(TURNS // turns_in_tick)
    turns = [range(tick * turns_in_tick, (tick + 1) * turns_in_tick) for tick in ticks]
    loads = [sum(_TURN_COSTS[turn % 4] for turn in taken) for taken in turns]
    # The estimator's heavy turns are the first two of every four.
    open_to_i2c = [tick for tick in ticks if turns[tick][0] % 4 >= 2]
    blocking: list[int | None] = [None for _ in ticks]
    others: list[list[int]] = [[] for _ in ticks]

    for number, count in sorted(enumerate(_shares(on_i2c, len(open_to_i2c))), key=lambda pair: -pair[1]):
        for tick in _spread(count, open_to_i2c, loads):
            open_to_i2c.remove(tick)
            blocking[tick] = number
            loads[tick] += _I2C_COST
    number = len(on_i2c)
    for parts, cost in ((on_uarts, _SERIAL_COST), (on_pins, _PIN_COST)):
        for part in parts:
            for tick in _spread(getattr(part, "RATE", _SERIAL_RATE) // _CYCLE_RATE, list(ticks), loads):
                others[tick].append(number)
                loads[tick] += cost
            number += 1
    return tuple((blocking[tick], tuple(others[tick])) for tick in ticks)


def _shares(parts: "Sequence[Any]", room: int) -> list[int]:
    """The polls that each gets in a cycle. If there is too little room, the greediest get fewer than they ask."""
    if len(parts) > room:
        raise ValueError("too many parts on the I2C bus")
    counts = [part.RATE // _CYCLE_RATE for part in parts]
    while sum(counts) > room:
        counts[counts.index(max(counts))] -= 1
    return counts


def _spread(count: int, ticks: list[int], loads: list[int]) -> list[int]:
    """The least loaded tick in each of `count` stretches."""
    stretches = (ticks[i * len(ticks) // count : (i + 1) * len(ticks) // count] for i in range(count))
    return [min(stretch, key=lambda tick: loads[tick]) for stretch in stretches]

"""The jobs that turn the motors, with the propellers off."""

import math
from collections.abc import Iterator

import click

from midge.control.rotors import ANTICLOCKWISE, CLOCKWISE
from midge.safety.clock import WAKING_TIME
from midge_host.vehicle.setup import dialogue
from midge_host.vehicle.setup.bench import Bench
from midge_tools.errors import MidgeError

_PLACES = ("front", "front left", "left", "back left", "back", "back right", "right", "front right")
_SPINS = {CLOCKWISE: "clockwise", ANTICLOCKWISE: "anticlockwise"}
_SLOWLY = 0.12  # of a motor's range
_ARMING_TIME, _TURNING_TIME = WAKING_TIME / 1e6, 2.0  # s; the ESCs restart while each question waits
_FULL_TIME, _LEAST_TIME = 12.0, 6.0  # s, of an ESC's calibration
_NO_BATTERY = 3.0  # V


def rotor_names(rotors: list[tuple[float, float, int]]) -> list[str]:
    """As a builder would point at them, from above; with their numbers where that does not tell them apart."""
    places = [_PLACES[round(math.atan2(left, forward) / (math.pi / 4)) % 8] for forward, left, _ in rotors]
    return [f"{place} {i + 1}" if places.count(place) > 1 else place for i, place in enumerate(places)]


def check(bench: Bench) -> Iterator[str]:
    """Gives what is wrong."""
    dialogue.require_propellers_off()
    dialogue.answer("Connect the battery, and look at the craft from above.")
    names, stopped = rotor_names(bench.rotors), [0.0] * len(bench.rotors)
    spins = {name: _SPINS[spin] for name, (_, _, spin) in zip(names, bench.rotors, strict=True)}
    for number, name in enumerate(names, 1):
        shares, seen = [_SLOWLY * (other == name) for other in names], "again"
        while seen == "again":
            bench.drive((stopped, _ARMING_TIME), (shares, _TURNING_TIME))
            seen = dialogue.answer(f"Output {number}: which motor turned?", (*names, "none", "again"))
        if seen == "none":
            yield f"output {number} turns no motor. Check its wires, and that its ESC takes {bench.motors}"
            continue
        if seen != name:
            yield f"output {number} turns the {seen} motor, not the {name} one. Reorder pins.motors, or the wires"
        if dialogue.answer("Which way, seen from above?", tuple(_SPINS.values())) != spins[seen]:
            yield f"the {seen} motor must turn {spins[seen]}. Swap two of its wires, or reverse it in its ESC"
    dialogue.answer("Disconnect the battery. Lay each propeller beside its motor, with its lettering up.")
    for name, spin in spins.items():
        question = f"The {name} propeller: turning which way does each blade's higher edge lead?"
        if dialogue.answer(question, tuple(_SPINS.values())) != spin:
            yield f"the {name} propeller would push down. Fit one that is made to turn {spin}"


def calibrate_escs(bench: Bench) -> None:
    """An ESC that finds the longest pulse as it starts takes that, and the next, for its range."""
    if bench.motors != "servo":
        raise MidgeError(f"only ESCs that take servo pulses are calibrated, and this vehicle's are {bench.motors}")
    dialogue.require_propellers_off()
    dialogue.answer("Disconnect the battery, so that USB alone powers the board.")
    if "battery" in bench.sensors:
        bench.require("battery")
        bench.record(0.5)
        if not bench.latest()["battery"] < _NO_BATTERY:
            raise MidgeError("the battery is still connected, so the motors would run at full speed")
    click.echo(f"Connect the battery now, within {_FULL_TIME - 4:g} s. The ESCs beep, and beep again some time later.")
    bench.drive(([1.0] * len(bench.rotors), _FULL_TIME), ([0.0] * len(bench.rotors), _LEAST_TIME))
    if dialogue.answer("Did every ESC beep both times?", ("yes", "no")) != "yes":
        raise MidgeError("the ESCs may not be calibrated. Disconnect the battery, and try again")

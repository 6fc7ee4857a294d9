"""Finds which channel each stick and switch is on, and each stick's range."""

import numpy as np

from midge.signals import CHANNELS
from midge_host.vehicle.setup import dialogue
from midge_host.vehicle.setup.bench import Bench, Numbers
from midge_tools.errors import MidgeError

_STICKS = {
    "RC_ROLL": ("roll", "right", "left"),
    "RC_PITCH": ("pitch", "forward", "back"),
    "RC_YAW": ("yaw", "right", "left"),
}
_MOVED = 200  # µs
_ON, _OFF = 1700, 1300  # µs, as the flight stack reads a switch


def calibrate(bench: Bench) -> dict[str, float]:
    bench.require("receiver")
    rest = _channels(bench, "Switch the transmitter on. Centre the sticks, put the throttle down and all switches off.")
    found: dict[str, float] = {}
    for stem, (stick, high_end, low_end) in _STICKS.items():
        channel, high = _moved(bench, rest, f"Hold only the {stick} stick fully {high_end}.")
        other, low = _moved(bench, rest, f"Hold only the {stick} stick fully {low_end}.")
        if other != channel or (high - rest[channel]) * (low - rest[channel]) > 0:
            raise MidgeError(f"the {stick} stick did not move one channel both ways from its middle")
        found |= {f"{stem}_CHANNEL": channel + 1, f"{stem}_LOW": low, f"{stem}_HIGH": high}
        found[f"{stem}_MIDDLE"] = rest[channel]
    channel, high = _moved(bench, rest, "Put only the throttle fully up.")
    if abs(high - rest[channel]) < 3 * _MOVED:
        raise MidgeError("the throttle has too little travel; it must start fully down")
    found |= {"RC_THR_CHANNEL": channel + 1, "RC_THR_LOW": rest[channel], "RC_THR_HIGH": high}
    for switch in ("arm", "mode", "kill"):
        has_it = switch == "arm" or dialogue.answer(f"Do you have a {switch} switch?", ("yes", "no")) == "yes"
        found[f"RC_{switch.upper()}_CHANNEL"] = _switch(bench, rest, switch) if has_it else 0
    taken = [number for name, number in found.items() if name.endswith("_CHANNEL") and number]
    if shared := [number for number in taken if taken.count(number) > 1]:
        raise MidgeError(f"channel {shared[0]:g} was moved for two controls; give each its own")
    return found


def _switch(bench: Bench, rest: Numbers, name: str) -> int:
    channel, pulse = _moved(bench, rest, f"With the throttle down and the others off, put the {name} switch fully on.")
    if not (pulse > _ON and rest[channel] < _OFF):
        raise MidgeError(
            f"the {name} switch goes from {rest[channel]:g} to {pulse:g} µs, but off must be under {_OFF} and on over "
            f"{_ON}; reverse or widen channel {channel + 1} in the transmitter"
        )
    return channel + 1


def _moved(bench: Bench, rest: Numbers, instruction: str) -> tuple[int, float]:
    """The one channel that has moved, counted from 0, and its pulse."""
    pulses = _channels(bench, instruction)
    moved = np.flatnonzero(np.abs(pulses - rest) > _MOVED)
    if len(moved) != 1:
        what = f"channels {', '.join(str(one + 1) for one in moved)} all" if len(moved) else "no channel"
        raise MidgeError(f"{what} moved; move one control at a time, and put each back")
    return int(moved[0]), float(pulses[moved[0]])


def _channels(bench: Bench, instruction: str) -> Numbers:
    dialogue.answer(instruction)
    if not bench.record(0.3).heard & CHANNELS:
        raise MidgeError("the receiver gives no channels; check that the transmitter is on and bound to it")
    return np.array(bench.latest()["receiver"], float)

"""Runs on MicroPython: times each kernel's tick and its viper version, call included."""

from time import ticks_diff, ticks_us

import in_viper
import ticks
from inputs import ARGUMENTS


def timed(function, name, runs, batch):
    """The least time of a call, in µs; and its result and buffers."""
    best = None
    for _ in range(runs):
        calls = [ARGUMENTS[name]() for _ in range(batch)]
        start = ticks_us()
        for arguments in calls:
            result = function(*arguments)
        took = ticks_diff(ticks_us(), start) / batch
        best = took if best is None else min(best, took)
    return best, (result, arguments)


def compare(name, runs, batch):
    if hasattr(in_viper, name):
        (ours, made), (vipers, expected) = (timed(getattr(one, name), name, runs, batch) for one in (ticks, in_viper))
        assert made == expected, name
        print(ours, vipers)

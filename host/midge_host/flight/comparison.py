"""Finds where two flights part."""

import numpy as np

from midge_host.flight.flight import Flight
from midge_host.runtimes.crosscheck import state_difference


def first_difference(one: Flight, other: Flight) -> str | None:
    """In any bit of a recorded sample, or of the firmware's whole state now."""
    a, b = np.asarray(one.record.rows), np.asarray(other.record.rows)
    count = min(len(a), len(b))
    whole = f"V{a.itemsize}"
    for row in np.flatnonzero(a[:count].view(whole) != b[:count].view(whole))[:1]:
        names = [name for name in dir(one.now) if a[row][name].tobytes() != b[row][name].tobytes()]
        return f"at {a[row]['t']:.3f} s, in {', '.join(names)}"
    if one.time != other.time:
        return f"in length: {one.time:g} s and {other.time:g} s"
    found = state_difference(one.stack or one.autopilot, other.stack or other.autopilot, "firmware")
    return found and f"at the end, in {found[0]}: {found[1]} and {found[2]}"

"""Finds where two flights part."""

import numpy as np

from midge_host.flight.flight import Flight
from midge_host.runtimes.crosscheck import state_difference
from midge_tools.compiler.prebuilt.objects import fields_of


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
    found = _field_difference(one.stack or one.autopilot, other.stack or other.autopilot)
    return found and f"at the end, in {found[0]}: {found[1]} and {found[2]}"


def _field_difference(one: object, other: object) -> tuple[str, str, str] | None:
    """As `state_difference`, but it opens each pair of objects once: a stack's parts are reached by many paths."""
    seen, pending = set(), [("firmware", one, other)]
    for path, a, b in pending:  # which grows
        if (id(a), id(b)) in seen:
            continue
        seen.add((id(a), id(b)))
        if isinstance(a, tuple | list) and isinstance(b, tuple | list) and len(a) == len(b):
            pending += ((f"{path}[{i}]", *pair) for i, pair in enumerate(zip(a, b, strict=True)))
        elif (fields := fields_of(a)) and fields.keys() == (others := fields_of(b)).keys():
            pending += ((f"{path}.{name}", fields[name], others[name]) for name in fields)
        elif found := state_difference(a, b, path):
            return found
    return None

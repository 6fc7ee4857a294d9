"""Says which way a report's axes point. They are the estimator's, which finds north only by a compass or GPS."""

from midge import signals
from midge_host.report.traces import Traces, seconds

_NORTH = "x is east and y north"
_NOSE = "x is where the nose pointed at the start and y to its left"


def describe_axes(traces: Traces, has_room: bool) -> str:
    room = " Only the view from above is in the room's axes." if has_room else ""
    return f"Axes: {_world(traces)}; z is up. The body's are forward, left, up.{room}"


def _world(traces: Traces) -> str:
    if "known" not in traces:
        return f"{_NORTH}, but in a replay with no compass, {_NOSE}"
    known = traces.bits("known")
    has_north = known & signals.NORTH != 0
    if not has_north.any():
        return f"with nothing to give north, {_NOSE}"
    first = has_north.argmax()
    if known[:first].any():  # before anything is known, nothing is drawn
        return f"from {seconds(traces['known'])[first]:.1f} s, {_NORTH}, but before that {_NOSE}"
    return _NORTH

"""Holds the craft at its height, and off whatever the infrared rangers find below and above it."""

from math import inf

# In m.
_REACH = 0.8
_ROOM = 0.55  # kept to floor and ceiling; the rangers mislead under 0.14 m
_LOWEST = 0.4  # a ranger that has failed can push the craft no lower,
_MOST_RAISED = 0.5  # and no higher above its height
_STEP = 0.25  # ground that rises by more at once is furniture
_TALLEST = 1.0

_GAIN = 1.2  # 1/s
_FASTEST = 0.4  # m/s


class Gap:
    """The median of an infrared ranger's last three readings."""

    _latest: tuple[float, float, float]

    def __init__(self) -> None:
        self._latest = (inf, inf, inf)

    def add(self, reading: float) -> None:
        self._latest = (self._latest[1], self._latest[2], reading if 0.0 < reading < _REACH else inf)

    def median(self) -> float:
        a, b, c = self._latest
        return max(min(a, b), min(max(a, b), c))


class Floor:
    """Tells the floor from a table that the craft passes over."""

    _level: float  # m of altitude

    def __init__(self) -> None:
        self._level = inf

    def depth(self, ground: float) -> float:
        """The m from what is under the craft, at that altitude, down to the floor."""
        if ground < self._level + _STEP:
            self._level = ground
        return min(ground - self._level, _TALLEST)


def climb_rate(wanted: float, height: float, below: float, above: float) -> float:
    """Where there is too little room for both, the craft keeps to the middle."""
    room = min(_ROOM, 0.5 * (below + above))
    climb = min(max(wanted - height, room - below), above - room)
    climb = min(max(climb, min(_LOWEST, wanted) - height), wanted + _MOST_RAISED - height)
    return min(max(_GAIN * climb, -_FASTEST), _FASTEST)

"""Tells the pilot, once in a flight, of each trouble that the craft has coped with."""

from midge.autopilot.autopilot import Autopilot
from midge.estimation.health import BAROMETER_FAULT, GPS_FAULT, HEADING_CORRECTED, MAGNETOMETER_FAULT
from midge.events import WARNING, Events, packed
from midge.navigation.explorer import MAP_IN_DOUBT

_TEXTS = packed([
    b"Rate loop rings: gains lowered; tune it",
    b"No progress towards home: landing",
    b"GPS disagrees: not used",
    b"Barometer disagrees: not used",
    b"Compass disagrees: not used",
    b"Compass is wrong: heading from GPS",
    b"Too windy to take off",
    b"Cannot hold against the wind: going home",
    b"The map is in doubt",
])  # fmt: skip


class Notices:
    _told: int  # a bit for each text

    def __init__(self, autopilot: Autopilot, events: Events) -> None:
        self._autopilot, self._events, self._told, self._was_armed = autopilot, events, 0, False

    def update(self) -> None:
        autopilot, health = self._autopilot, self._autopilot.estimator.filter.health
        troubles = (
            autopilot.ringing.has_rung,
            autopilot.guidance.route.is_stranded,
            health & GPS_FAULT != 0,
            health & BAROMETER_FAULT != 0,
            health & MAGNETOMETER_FAULT != 0,
            health & HEADING_CORRECTED != 0,
            autopilot.guidance.route.vertical.is_blown_away,
            autopilot.guidance.was_carried_off,
            autopilot.explorer is not None and autopilot.explorer.outcome == MAP_IN_DOUBT,
        )
        was_armed, self._was_armed = self._was_armed, autopilot.armed
        if not was_armed:
            self._told = 0
            return
        for number, has_trouble in enumerate(troubles):
            if has_trouble and not self._told >> number & 1:
                self._told |= 1 << number
                self._events.add(WARNING, b"", _TEXTS, number)

"""What is known of a flight, wherever it came from, in midge's units and frames."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from midge.autopilot import modes
from midge.estimation.health import GYROSCOPE_BIAS_ERROR, MEASUREMENTS

Times = NDArray[np.int64]  # µs since power-up
Numbers = NDArray[np.float64]

RANGERS = ("front", "left", "right", "sonar", "down", "up", "flow")  # the columns of the series `ranges`
COUNTERS = ("overruns", "bus_errors")  # since power-up, less any whole wraps before the first sample
OWN = "own."  # starts the name of a series that the user's code logged
LIFT_OFF, TOUCHDOWN = "Lift-off", "Touchdown"  # messages
SALVAGED = "Salvaged: "  # starts the message that says what was wrong with a board's file
# The position filter's series and their widths. `midge.estimation.health` names the columns.
FILTER_SERIES = {
    "health": 1,
    "variances": GYROSCOPE_BIAS_ERROR,
    "innovations": MEASUREMENTS,
    "innovation_variances": MEASUREMENTS,
}
_STOCK_MODES = {
    number: name.lower().replace("_", " ")
    for name, number in vars(modes).items()
    if name.isupper() and not name.endswith("_OWN")
}


@dataclass(frozen=True)
class Series:
    times: Times
    values: Numbers  # a row for each time

    def at(self, times: Times) -> Numbers:
        """The latest row at each of those times; before the first, that one."""
        return self.values[np.maximum(np.searchsorted(self.times, times, "right") - 1, 0)]


@dataclass(frozen=True)
class Message:
    time: int  # µs
    level: int  # as in `midge.events`
    text: str


@dataclass(frozen=True)
class FlightLog:
    """The series have the names of the recorder's fields, and the simulator adds some. None of them is empty."""

    series: dict[str, Series]
    messages: list[Message]
    parameters: dict[str, float] = field(default_factory=dict)
    is_simulated: bool = False
    units: dict[str, str] = field(default_factory=dict)  # of the user's series, by their names
    own_modes: dict[int, str] = field(default_factory=dict)  # the names of those that are not stock, by their numbers

    @property
    def own_series(self) -> dict[str, tuple[Series, str]]:
        """Each with its unit, by the name that the user gave it."""
        own = {name: one for name, one in self.series.items() if name.startswith(OWN)}
        return {name.removeprefix(OWN): (one, self.units.get(name, "")) for name, one in own.items()}

    def mode_name(self, number: int) -> str:
        return _STOCK_MODES.get(number) or self.own_modes.get(number) or f"mode {number}"

"""A flashed vehicle on the end of its cable."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge_host.terminal import progress_bar
from midge_host.vehicle.setup.parameter_values import Known, descriptions
from midge_tools.device.connection import BoardError, Connection
from midge_tools.errors import MidgeError

Numbers = NDArray[np.float64]
Axes = tuple[int, int, int]

_ROWS_IN_SECOND = 25
_SET_UP_SECONDS = 120.0  # finding a GPS's baud rate takes the longest
_NOT_FINITE = re.compile(r"(?<=[\[ -])(nan|inf)(?=[,\]}])")  # as MicroPython writes them


@dataclass(frozen=True)
class Recording:
    """Uncalibrated, in the body axes that the board file gives, with a row for each 40 ms. NaN where there was none."""

    rows: Numbers

    @property
    def heard(self) -> int:
        """The flags of `Readings.fresh` that were ever set."""
        return int(np.bitwise_or.reduce(self.rows[:, 0].astype(int)))

    @property
    def gyroscope(self) -> Numbers:
        return self.rows[:, 1:4]

    @property
    def accelerometer(self) -> Numbers:
        return self.rows[:, 4:7]

    @property
    def magnetometer(self) -> Numbers:
        return self.rows[:, 7:10]

    @property
    def flow(self) -> Numbers:
        return self.rows[:, 10:12]


@dataclass(frozen=True)
class Stored:
    problem: str  # why the store is damaged, if it is
    values: dict[str, float]
    defaults: dict[str, float]


class Bench:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        try:
            connection.execute("import midge_board")
        except BoardError as error:
            if "no module named 'midge_board'" not in str(error):
                raise
            raise MidgeError(
                f"{connection.port}: the board holds no vehicle from this version of midge. Run `midge flash` with a "
                "board file that names its parts, such as pico-minimal"
            ) from None
        connection.execute((Path(__file__).parent / "on_board" / "bench.py").read_text("utf-8"))
        ((sensors, axes, rotors, motors),) = self._ask("describe()")
        self.sensors: list[str] = sensors  # their roles
        self.axes: dict[str, Axes] = {role: (x, y, z) for role, (x, y, z) in axes.items()}
        self.rotors: list[tuple[float, float, int]] = [(x, y, spin) for x, y, spin in rotors]  # m forward and left
        self.motors: str = motors  # the kind of output

    def fit(self, role: str) -> str:
        """Start that part's driver, and say what is wrong, if anything."""
        return str(self._ask(f"fit({role!r})", _SET_UP_SECONDS)[0])

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.sensors:
                raise MidgeError(f"the vehicle's board file has no [{role}]")
            if problem := self.fit(role):
                raise MidgeError(f"{role}: {problem}")

    def record(self, seconds: float) -> Recording:
        return Recording(np.array(self._ask(f"record({round(seconds * _ROWS_IN_SECOND)})"), float))

    def latest(self) -> dict[str, Any]:
        """By role, the last reading that was recorded."""
        return dict(self._ask("latest()")[0])

    def drive(self, *stages: tuple[Sequence[float], float]) -> None:
        """Each stage has every motor's share of its range, and lasts that many seconds. The board keeps the time."""
        self._ask(f"drive({[(list(shares), math.ceil(seconds * 1000)) for shares, seconds in stages]})")

    def parameters(self) -> Stored:
        with progress_bar("Reading the parameters"):
            problem, *rows = self._ask("read_parameters()")
        return Stored(problem, {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows})

    def descriptions(self) -> Known:
        """Of its parameters, with those that its own flight code declares."""
        return descriptions(SimpleNamespace(**one) for one in self._ask("declared()")[0])

    def store(self, values: Mapping[str, float | str]) -> None:
        """All of them or none. Read the parameters first. An angle may be text, with its unit."""
        plain = {name: value if isinstance(value, str) else float(value) for name, value in values.items()}
        if refusal := self._ask(f"write_parameters({plain})")[0]:
            raise MidgeError(f"{refusal}; nothing was changed")

    def reset_parameters(self) -> None:
        self.parameters()
        self._ask("parameters.reset()")

    def _ask(self, call: str, timeout: float = 60.0) -> list[Any]:
        printed = self._connection.execute(call, timeout)
        answers = "\n".join(re.findall("\x1e(.*)", printed))
        try:
            lines = _NOT_FINITE.sub(lambda found: "NaN" if found[0] == "nan" else "Infinity", answers).splitlines()
            return [json.loads(line.replace("-NaN", "NaN")) for line in lines]
        except ValueError:
            raise MidgeError(f"{self._connection.port}: the board's answer was garbled; check its cable") from None

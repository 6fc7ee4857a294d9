"""An attitude estimator, ours or the user's, as a thing that runs over samples on any runtime."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from midge.estimation import attitude, imu
from midge_host._logs import Samples
from midge_host._runtimes.job import Rows, numbers_in
from midge_host._runtimes.modules import HostModules, describe, place_of
from midge_host._workload import Subject, Workload
from midge_tools._compiler.sources import Sources
from midge_tools._errors import MidgeError

OURS = f"{attitude.__file__}:AttitudeEstimator"
TOLERANCE_DEGREES = 0.05  # between the attitudes of 64-bit and 32-bit floats

_OUTPUTS = {"attitude": 4, "gyroscope_bias": 3, "status": 1}  # and how many numbers; only the first is required
_CONTRACT = (
    "an estimator takes no arguments, and has `@tick def update(self, sample: ImuSample) -> None` "
    "and a field `attitude` of four numbers, w x y z"
)


@dataclass(frozen=True)
class Estimator:
    """A class that keeps the contract above."""

    file: Path
    name: str

    @staticmethod
    def parse(text: str) -> "Estimator":
        file, _, name = text.rpartition(":")
        if not file or not name.isidentifier():
            raise MidgeError(f"--estimator {text}: write the file and the class, as in my_filter.py:MyFilter")
        return Estimator(Path(file), name)

    def sources(self, *others: Path) -> Sources:
        return Sources([self.file, *others])

    def workload(self, modules: HostModules) -> Workload:
        """With no inputs yet: see `inputs_for`. Raises MidgeError unless the class keeps the contract."""
        module = modules.get(modules.sources.given[0].name)
        if not isinstance(cls := getattr(module, self.name, None), type):
            raise MidgeError(f"{self.file}: has no class {self.name}")
        try:
            example = cls()
        except Exception as error:
            place = place_of(error, modules.sources) or self.file
            raise MidgeError(f"{place}: {self.name}() raised {describe(error)}; {_CONTRACT}") from error
        code = getattr(getattr(example, "update", None), "__code__", None)
        outputs = [name for name, width in _OUTPUTS.items() if _width(example, name) == width]
        if code is None or code.co_argcount != 2 or "attitude" not in outputs:
            raise MidgeError(f"{self.file}: {self.name} is not an estimator: {_CONTRACT}")
        receiver, parameter = code.co_varnames[:2]
        return Workload(
            "attitude",
            lambda: Subject(cls().update, (imu.ImuSample(),)),
            {f"{parameter}.{field.name}": np.empty(0) for field in fields(Samples)},
            [f"{receiver}.{name}" for name in outputs],
            _angle_between,
            TOLERANCE_DEGREES,
            "°",
        )


def inputs_for(workload: Workload, samples: Samples) -> dict[str, Rows]:
    return {path: getattr(samples, path.partition(".")[2]) for path in workload.inputs}


def by_field(traces: Mapping[str, Rows]) -> dict[str, Rows]:
    return {path.partition(".")[2]: rows for path, rows in traces.items()}


def _width(estimator: Any, name: str) -> int:
    try:
        return len(numbers_in(getattr(estimator, name)))
    except (AttributeError, TypeError):
        return 0


def _angle_between(path: str, p: Rows, q: Rows) -> Rows:
    """In degrees. Only the attitude is compared: a flag may rise a tick sooner at one precision than at the other."""
    if not path.endswith(".attitude"):
        return np.zeros(len(p))
    with np.errstate(all="ignore"):
        p, q = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (p, q))
        chord = np.minimum(np.linalg.norm(p - q, axis=1), np.linalg.norm(p + q, axis=1))
        return np.asarray(np.degrees(4 * np.arcsin(np.minimum(chord / 2, 1))))

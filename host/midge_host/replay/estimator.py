"""An attitude estimator, ours or the user's, as a thing that runs over samples on any runtime."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from midge.estimation import attitude, imu
from midge_host.formats.recordings import Samples
from midge_host.formats.recordings.quaternions import angles, is_attitude, turns_between
from midge_host.runtimes.job import Rows
from midge_host.runtimes.modules import HostModules, describe, place_of
from midge_host.runtimes.workload import Subject, Workload
from midge_host.vehicle.contracts import fault_in_numbers
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError

OURS = f"{attitude.__file__}:AttitudeEstimator"
TOLERANCE_DEGREES = 0.05  # between the attitudes of 64-bit and 32-bit floats

_OUTPUTS = {"attitude": list("wxyz"), "gyroscope_bias": list("xyz"), "status": [""]}  # only the first is required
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
        faults = {name: fault_in_numbers(example, name, order, modules) for name, order in _OUTPUTS.items()}
        if fault := _fault_in_update(example) or faults["attitude"]:
            raise MidgeError(f"{self.file}: {self.name} is not an estimator, since {fault}; {_CONTRACT}")
        outputs = [name for name in _OUTPUTS if not faults[name]]
        receiver, parameter = example.update.__code__.co_varnames[:2]
        return Workload(
            "attitude",
            lambda: Subject(cls().update, (imu.ImuSample(),)),
            {f"{parameter}.{field.name}": np.empty(0) for field in fields(Samples)},
            [f"{receiver}.{name}" for name in outputs],
            angle_between,
            TOLERANCE_DEGREES,
            "°",
        )


def attitude_workload(estimator: str | None) -> tuple[HostModules, Workload]:
    return _load(estimator) if estimator else _load_once(OURS)


def _load(estimator: str) -> tuple[HostModules, Workload]:
    chosen = Estimator.parse(estimator)
    modules = HostModules(chosen.sources())
    return modules, chosen.workload(modules)


_load_once = cache(_load)


def inputs_for(workload: Workload, samples: Samples) -> dict[str, Rows]:
    return {path: getattr(samples, path.partition(".")[2]) for path in workload.inputs}


def by_field(traces: Mapping[str, Rows]) -> dict[str, Rows]:
    return {path.rpartition(".")[2]: rows for path, rows in traces.items()}


def _fault_in_update(estimator: Any) -> str | None:
    update = getattr(estimator, "update", None)
    if not inspect.ismethod(update):
        return "it has no method `update`"
    try:
        inspect.signature(update).bind(None)
    except TypeError:
        return "its `update` cannot be called with just a sample"
    return None


def angle_between(path: str, p: Rows, q: Rows) -> Rows:
    """In degrees. Only the attitude is compared: a flag may rise a tick sooner at one precision than at the other."""
    if not path.endswith(".attitude"):
        return np.zeros(len(p))
    with np.errstate(all="ignore"):
        turns = turns_between(p.astype(float), q.astype(float))
        return np.where(is_attitude(turns), np.degrees(angles(turns)), np.nan)

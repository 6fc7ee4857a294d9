"""An attitude estimator, ours or the user's, as a thing that runs over samples on any runtime."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np

from midge.estimation import attitude, imu
from midge_host.formats.recordings import Samples
from midge_host.formats.recordings.quaternions import angles, is_attitude, turns_between
from midge_host.runtimes.job import Rows
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_host.vehicle.contracts import ATTITUDE_FILTER, check, fault_in_numbers
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import ClassName

OURS = f"{attitude.__file__}:AttitudeEstimator"
TOLERANCE_DEGREES = 0.05  # between the attitudes of 64-bit and 32-bit floats

_OUTPUTS = {"attitude": list("wxyz"), "gyroscope_bias": list("xyz"), "status": [""]}  # only the first is required
_CONTRACT = (
    "a filter takes no arguments, and has `@tick def update(self, sample: ImuSample) -> None` "
    "and a field `attitude` of four numbers, w x y z"
)


def load_filter(text: str, *others: Path) -> tuple[HostModules, Workload]:
    """The class that `FILE:Class` names, in a program with the other files. It has no inputs yet: see `inputs_for`."""
    chosen = ClassName.parse(text)
    modules = HostModules(Sources([chosen.file, *others]))
    modules.get(modules.sources.given[0].name)  # a failure to import it is no breach of the contract
    try:
        example = check(chosen, modules, ATTITUDE_FILTER)
    except MidgeError as error:
        raise MidgeError(f"{error}; {_CONTRACT}") from error
    outputs = [name for name, order in _OUTPUTS.items() if not fault_in_numbers(example, name, order, modules)]
    receiver, parameter = example.update.__code__.co_varnames[:2]
    return modules, Workload(
        "attitude",
        lambda: Subject(type(example)().update, (imu.ImuSample(),)),
        {f"{parameter}.{field.name}": np.empty(0) for field in fields(Samples)},
        [f"{receiver}.{name}" for name in outputs],
        angle_between,
        TOLERANCE_DEGREES,
        "°",
    )


def attitude_workload(estimator: str | None) -> tuple[HostModules, Workload]:
    return load_filter(estimator) if estimator else _load_once(OURS)


_load_once = cache(load_filter)


def inputs_for(workload: Workload, samples: Samples) -> dict[str, Rows]:
    return {path: getattr(samples, path.partition(".")[2]) for path in workload.inputs}


def by_field(traces: Mapping[str, Rows]) -> dict[str, Rows]:
    return {path.rpartition(".")[2]: rows for path, rows in traces.items()}


def angle_between(path: str, p: Rows, q: Rows) -> Rows:
    """In degrees. Only the attitude is compared: a flag may rise a tick sooner at one precision than at the other."""
    if not path.endswith(".attitude"):
        return np.zeros(len(p))
    with np.errstate(all="ignore"):
        turns = turns_between(p.astype(float), q.astype(float))
        return np.where(is_attitude(turns), np.degrees(angles(turns)), np.nan)

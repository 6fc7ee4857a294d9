"""Finds the longest ticks of a long workload: each is estimated on the host, and the highest are then timed."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from midge_host.runtimes import backends
from midge_host.runtimes.cycle_estimate import Estimating
from midge_host.runtimes.job import Backend, Rows
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_tools.packaging.program import CheckedProgram

_BATCH = 10_000  # ticks
_NEAR = 0.5  # of the highest estimate; the estimates err by far less than this leaves out


@dataclass(frozen=True)
class Peak:
    leg: str
    tick: int  # from 0
    estimate: float  # µs
    workload: Workload  # of that tick alone, from the state that it met


def times(backend: Backend, workload: Workload) -> Iterator[Rows]:
    """The µs of each tick, a batch at a time."""
    subject = workload.make()
    for start in range(0, workload.count, _BATCH):
        job = workload.job(subject, slice(start, start + _BATCH))
        yield backend.run(replace(job, outputs=[])).measures["microseconds"]


def peaks(program: CheckedProgram, modules: HostModules, legs: Sequence[Workload], highest: int = 20) -> list[Peak]:
    """That many with the highest estimates, and the highest through each branch of the code, in falling order.

    The estimate errs alike for ticks that do alike, so one kind of work could otherwise hide all the others.
    """
    estimator, native = Estimating(program, modules), backends.native(program, modules)
    estimates = np.concatenate([batch for leg in legs for batch in times(estimator, leg)])
    chosen = estimator.longest_ticks() | set(np.argsort(estimates)[-highest:].tolist())
    ticks = sorted(tick for tick in chosen if estimates[tick] >= _NEAR * estimates.max())
    found, first = [], 0
    for leg in legs:
        subject, done = leg.make(), 0
        for tick in (tick - first for tick in ticks if first <= tick < first + leg.count):
            for start in range(done, tick, _BATCH):
                native.run(replace(leg.job(subject, slice(start, min(start + _BATCH, tick))), outputs=[]))
            found.append(Peak(leg.name, tick, estimates[first + tick], _alone(leg, copy.deepcopy(subject), tick)))
            done = tick
        first += leg.count
    return sorted(found, key=lambda peak: -peak.estimate)


def _alone(leg: Workload, state: Subject, tick: int) -> Workload:
    inputs = {path: rows[tick : tick + 1] for path, rows in leg.inputs.items()}
    return replace(leg, make=lambda: copy.deepcopy(state), inputs=inputs)

"""The `cpython` runtime: the source, interpreted, with 64-bit floats."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import cast

import numpy as np

from midge_host.runtimes.job import RESULT, Job, Outcome, Stay, numbers_in, refilled, with_row


class Interpreter:
    def run(self, job: Job) -> Outcome:
        call = inspect.BoundArguments(inspect.signature(job.function), job.arguments)
        inputs = [(path, *path.rpartition(".")[::2], rows.tolist()) for path, rows in job.inputs.items()]
        outputs: dict[str, list[list[float]]] = {path: [] for path in job.outputs}
        result = None
        for row in range(job.count):
            for path, owner, name, rows in inputs:
                value = refilled(job.at(path), iter(rows[row]))
                if owner:
                    setattr(job.at(owner), name, value)
                else:
                    job.arguments[name] = value
            try:
                result = job.function(*call.args, **call.kwargs)
            except Exception as error:
                with_row(error, row, job)
                raise
            for path, trace in outputs.items():
                trace.append(numbers_in(result if path == RESULT else job.at(path)))
        return Outcome(result, {path: np.array(trace) for path, trace in outputs.items()})

    def hold(self, job: Job) -> Stay:
        return _InPlace(partial(job.function, *job.mailboxes()))

    def close(self) -> None:
        pass


class _InPlace:
    def __init__(self, step: Callable[[], object]) -> None:
        self._step = step

    def stepping(self) -> AbstractContextManager[Callable[[], None]]:
        return nullcontext(cast(Callable[[], None], self._step))

    def end(self) -> None:
        pass

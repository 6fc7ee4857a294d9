"""A tick with inputs to run it on: what a replay runs, a cross-check compares and a benchmark times."""

from array import array
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from midge_host.runtimes.job import Backend, Job, Outcome, Rows, make_job
from midge_host.runtimes.modules import describe, place_of
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError


@dataclass(frozen=True)
class Subject:
    tick: Callable[..., object]  # bound to its object
    arguments: tuple[object, ...]


def largest_difference(path: str, a: Rows, b: Rows) -> Rows:
    return np.asarray(np.abs(a.astype(float) - b.astype(float)).max(axis=1))


@dataclass(frozen=True)
class Workload:
    name: str
    make: Callable[[], Subject]
    inputs: Mapping[str, Rows]
    outputs: Sequence[str]
    distance: Callable[[str, Rows, Rows], Rows] = largest_difference  # between two runs' rows of one output
    tolerance: float = 0.0  # of that distance, between 64-bit and 32-bit floats
    unit: str = ""
    timed: slice | None = None  # the rows that a benchmark times, after running those before; all, if None
    is_repeatable: bool = True  # whether a row costs the same when it is fed again and again
    searched: "Callable[[], Sequence[Workload]] | None" = None  # longer runs, in which a benchmark seeks the worst tick

    @property
    def count(self) -> int:
        return len(next(iter(self.inputs.values())))

    def job(self, subject: Subject, rows: slice = slice(None), repeat: int = 0) -> Job:
        inputs = {path: values[rows] for path, values in self.inputs.items()}
        return make_job(subject.tick, subject.arguments, {}, inputs, self.outputs, repeat)


def run_reporting(backend: Backend, job: Job, sources: Sources, first_tick: int = 0) -> Outcome:
    """Run the job for a command, which gives one message instead of the traceback of a user's tick."""
    try:
        return backend.run(job)
    except MidgeError:
        raise
    except Exception as error:
        place = place_of(error, sources)
        when = f" on tick {first_tick + vars(error)['row'] + 1}" if "row" in vars(error) else ""
        name = job.function.__qualname__
        raise MidgeError(f"{place or sources.given[0].path}: {name} raised {describe(error)}{when}") from error


def leaves(
    item: object, path: str, whole: Container[str] = (), within: tuple[int, ...] = ()
) -> Iterator[tuple[str, object]]:
    """Each number and buffer that the object holds, at any depth, with its path. `whole` names classes not to open."""
    if item is None or isinstance(item, int | float | array | bytearray) or type(item).__name__ in whole:
        yield path, item
    elif isinstance(item, tuple):
        for index, part in enumerate(item):
            yield from leaves(part, f"{path}[{index}]", whole, within)
    elif id(item) not in within and not isinstance(item, type | ModuleType):
        for name, part in getattr(item, "__dict__", {}).items():
            yield from leaves(part, f"{path}.{name}", whole, (*within, id(item)))

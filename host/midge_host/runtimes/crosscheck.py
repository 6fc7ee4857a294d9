"""Runs one workload on several runtimes, and finds the first tick and field at which they differ."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from midge_host.runtimes.job import Backend, Rows, numbers_in
from midge_host.runtimes.workload import Subject, Workload, leaves, run_reporting
from midge_tools.compiler.sources import Sources

INTERPRETER = "cpython"


@dataclass(frozen=True)
class Difference:
    tick: int  # from 1
    field: str
    values: dict[str, str]  # by runtime

    def __str__(self) -> str:
        values = ", ".join(f"{runtime} has {value}" for runtime, value in self.values.items())
        return f"first differs at tick {self.tick}, in {self.field.partition('.')[2] or self.field}: {values}"


class Crosscheck:
    """Compiled runtimes must agree in every bit of the outputs at each tick, and of the whole state after each batch.

    The interpreter's outputs must stay within the workload's tolerance of theirs.
    """

    def __init__(self, backends: Mapping[str, Backend], sources: Sources, workload: Workload) -> None:
        self.ticks = 0
        self.largest = 0.0  # distance of the interpreter from compiled code
        self.difference: Difference | None = None
        self._has_no_distance = False
        self._backends = backends
        self._sources = sources
        self._workload = workload
        self._subjects = {name: workload.make() for name in backends}
        self._reference, *self._other_compiled = (name for name in backends if name != INTERPRETER)

    def feed(self, inputs: Mapping[str, Rows]) -> None:
        """Run the next batch of ticks, unless a difference has been found."""
        if self.difference:
            return
        batch = replace(self._workload, inputs=inputs)
        start = copy.deepcopy(self._subjects[self._reference]) if self._other_compiled else None
        traces = {name: self._run(name, batch, subject) for name, subject in self._subjects.items()}
        found = list(self._against_interpreter(traces))
        for name in self._other_compiled:
            rows = [_first_unequal_row(traces[self._reference][path], traces[name][path]) for path in batch.outputs]
            shown = min((row for row in rows if row is not None), default=None)
            if start and (shown is not None or self._state_difference(self._subjects, name)):
                found.append(self._locate(batch, start, name, batch.count if shown is None else shown + 1))
        self.difference = min(found, key=lambda difference: difference.tick, default=None)
        self.ticks += batch.count

    def summary(self) -> str:
        workload = self._workload
        if self.difference:
            return f"{workload.name}: {self.difference}"
        findings = []
        if self._other_compiled:
            findings.append(f"{' and '.join([self._reference, *self._other_compiled])} agree bit for bit")
        if INTERPRETER in self._backends:
            largest, limit = (f"{value:.2g}{workload.unit}" for value in (self.largest, workload.tolerance))
            findings.append(f"{INTERPRETER} is within {largest} (limit {limit})")
        if self._has_no_distance:
            findings.append("but on some ticks an output is not finite, or is the zero quaternion")
        return f"{workload.name}: over {self.ticks} ticks {'; '.join(findings)}"

    def _run(self, name: str, batch: Workload, subject: Subject, rows: slice = slice(None)) -> dict[str, Rows]:
        return run_reporting(self._backends[name], batch.job(subject, rows), self._sources, self.ticks).outputs

    def _against_interpreter(self, traces: dict[str, dict[str, Rows]]) -> Iterator[Difference]:
        for path, interpreted in traces.get(INTERPRETER, {}).items():
            compiled = traces[self._reference][path]
            distances = self._workload.distance(path, compiled, interpreted)
            alike_in_failing = same_bits(compiled, interpreted).all(axis=1) & ~np.isfinite(distances)
            distances[alike_in_failing] = 0.0
            self._has_no_distance = self._has_no_distance or bool(alike_in_failing.any())
            self.largest = max(self.largest, float(np.nanmax(distances, initial=0.0)))
            for row in np.flatnonzero(~(distances <= self._workload.tolerance))[:1]:
                values = {self._reference: _show(compiled[row]), INTERPRETER: _show(interpreted[row])}
                values[INTERPRETER] += f", {distances[row]:.2g}{self._workload.unit} away"
                yield Difference(self.ticks + int(row) + 1, path, values)

    def _locate(self, batch: Workload, start: Subject, name: str, count: int) -> Difference:
        """Bisect for the tick after which the two states differ, given that they do after `count` ticks."""

        def after(ticks: int) -> Difference | None:
            subjects = {runtime: copy.deepcopy(start) for runtime in (self._reference, name)}
            for runtime, subject in subjects.items():
                self._run(runtime, batch, subject, slice(ticks))
            found = self._state_difference(subjects, name)
            return found and replace(found, tick=self.ticks + ticks)

        agreeing, found = 0, after(count)
        while found and found.tick - self.ticks - agreeing > 1:
            middle = (agreeing + found.tick - self.ticks) // 2
            if earlier := after(middle):
                found = earlier
            else:
                agreeing = middle
        return found or Difference(self.ticks + count, "the outputs", {name: "a result that does not repeat"})

    def _state_difference(self, subjects: Mapping[str, Subject], name: str) -> Difference | None:
        ours, theirs = (getattr(subjects[runtime].tick, "__self__", None) for runtime in (self._reference, name))
        found = state_difference(ours, theirs, "self")
        return found and Difference(0, found[0], {self._reference: found[1], name: found[2]})


def state_difference(one: object, other: object, root: str) -> tuple[str, str, str] | None:
    """The path of the first field, at any depth, whose bits differ, and the two values as text."""
    ours, theirs = dict(leaves(one, root)), dict(leaves(other, root))
    for path in {**ours, **theirs}:
        a, b = (np.array([] if state.get(path) is None else numbers_in(state[path])) for state in (ours, theirs))
        if a.shape != b.shape or not same_bits(a, b).all():
            return path, _show(a), _show(b)
    return None


def same_bits(a: Rows, b: Rows) -> Rows:
    """All NaNs are alike, and subnormals count as zero, since the RP2040 flushes them."""
    if a.dtype.kind != "f" and b.dtype.kind != "f":
        return np.asarray(a == b)
    with np.errstate(all="ignore"):
        x, y = a.astype(np.float32), b.astype(np.float32)
    are_tiny = np.maximum(abs(x), abs(y)) < np.finfo(np.float32).smallest_normal
    return np.asarray((x == y) | are_tiny | (np.isnan(x) & np.isnan(y)))


def _first_unequal_row(a: Rows, b: Rows) -> int | None:
    rows = np.flatnonzero(~same_bits(a, b).all(axis=1))
    return int(rows[0]) if len(rows) else None


def _show(numbers: Rows) -> str:
    return " ".join(f"{number:.9g}" for number in numbers[:12].tolist()) + " ..." * (len(numbers) > 12) or "None"

"""Runs a tick's calls on several runtimes, and finds the first call and field in which they differ."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from midge_host.bench.user_ticks.calls import Call, Series
from midge_host.bench.user_ticks.limit import Endless, line_limit
from midge_host.bench.user_ticks.state import contents
from midge_host.runtimes.crosscheck import INTERPRETER, same_bits
from midge_host.runtimes.job import RESULT, Backend, Rows
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.modules import describe
from midge_host.runtimes.ports import EMULATOR, is_port
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.errors import MidgeError

_INPUT_SHARE = 0.01  # of the largest float that a call starts with: a difference of those has their rounding errors
_SPARE_LINES = 100_000


@dataclass(frozen=True)
class Verdict:
    text: str
    is_compared: bool = True
    differs: bool = False


@dataclass(frozen=True)
class _Ending:
    raised: str | None  # the exception's class
    text: str
    leaves: dict[str, Any]


class Comparison:
    """Every runtime starts each call from the same state, so that rounding errors do not add up from call to call.

    Compiled runtimes must agree in every bit. The interpreter, with its 64-bit floats, must be within `tolerance` of
    the largest value that the field takes. In a tick that uses floats, an int may also be rounded the other way.
    """

    def __init__(self, linkage: Linkage, backends: Mapping[str, Backend], series: Series, tolerance: float) -> None:
        self._linkage = linkage
        # A board has its own clock and its own devices, so it would not be given the same inputs.
        is_outside = series.uses_hardware or series.reads_clock or not series.suits_a_board
        self._left_out = [name for name in backends if is_outside and (name == EMULATOR or is_port(name))]
        self._backends = {name: backend for name, backend in backends.items() if name not in self._left_out}
        self._series = series
        self._tolerance = tolerance
        self._entry = linkage.code.entries[series.entry]
        self._reference, *self._others = sorted(self._backends, key=lambda name: name == INTERPRETER) or [""]
        nodes = (node for function in ir.reached(self._entry.function) for node in ir.walk(function.body))
        self._has_floats = any(getattr(node, "type", None) == t.FLOAT for node in nodes)
        self._scales: dict[str, float] = {}
        self._largest = 0.0  # of the interpreter's distances, as a share of the scale
        self._is_off_by_one = False

    def verdict(self) -> Verdict:
        name = self._series.name
        calls = {number: call for number, call in enumerate(self._series.calls, 1) if call.work is not None}
        left_out = " or ".join(self._left_out)
        skipped = f"; not run on {left_out}, since it uses hardware or the clock" if left_out else ""
        if not (calls and self._others):
            return Verdict(f"{name}: not compared{skipped}", is_compared=False)
        expected = {number: self._ending(self._reference, call) for number, call in calls.items()}
        for ending in expected.values():
            for path, leaf in ending.leaves.items():
                self._scales[path] = max(self._scales.get(path, 0.0), _magnitude(leaf))
        for number, call in calls.items():
            for runtime in self._others:
                for difference in self._differences(call, expected[number], runtime):
                    return Verdict(f"{name}: first differs at call {number}, {difference}", differs=True)
        compiled = [runtime for runtime in self._backends if runtime != INTERPRETER]
        findings = [f"{' and '.join(compiled)} agree bit for bit"] * (len(compiled) > 1)
        if INTERPRETER in self._backends:
            near = f"is within {self._largest:.2g} (limit {self._tolerance:g})" if self._largest else "gives the same"
            findings.append(
                f"{INTERPRETER} {near}" + ", but for ints that are rounded the other way" * self._is_off_by_one
            )
        return Verdict(f"{name}: over {len(calls)} call{'s' * (len(calls) != 1)} {'; '.join(findings)}{skipped}")

    def _roots(self, call: Call) -> dict[str, object]:
        slots = sorted(self._linkage.shared_by(self._entry), key=lambda slot: slot.name)
        shared = {slot.name.replace(":", "."): getattr(*self._linkage.global_place(slot), None) for slot in slots}
        return call.job.arguments | shared

    def _ending(self, runtime: str, call: Call) -> _Ending:
        """A loop that ends with 32-bit floats may not end with 64."""
        lines = 10 * (call.work or 0) + _SPARE_LINES
        try:
            with line_limit(self._linkage.modules.sources, lines) if runtime == INTERPRETER else nullcontext():
                result = self._backends[runtime].run(call.restarted()).result
        except MidgeError:
            raise
        except Endless:
            return _Ending("", "did not return", {})
        except Exception as error:
            kind = "ValueError" if type(error).__module__ == "struct" else type(error).__name__  # as in MicroPython
            return _Ending(kind, f"raised {describe(error)}", contents(self._roots(call)))
        return _Ending(None, "returned", contents({RESULT: result} | self._roots(call)))

    def _differences(self, call: Call, ours: _Ending, runtime: str) -> Iterator[str]:
        call.start.restore()
        starts = contents(self._roots(call))
        floor = _INPUT_SHARE * max((_magnitude(leaf) for leaf in starts.values() if _is_float(leaf)), default=0.0)
        theirs = self._ending(runtime, call)
        if ours.raised != theirs.raised:
            yield f"where {self._reference} {ours.text}, but {runtime} {theirs.text}"
        for path in ours.leaves | theirs.leaves:
            a, b = (ending.leaves.get(path, "nothing") for ending in (ours, theirs))
            place = "its result" + path.removeprefix(RESULT) if path.startswith(RESULT) else path
            if a == b:
                continue
            if isinstance(a, str) or isinstance(b, str) or np.shape(a) != np.shape(b):
                yield f"in {place}: {self._reference} has {_shown(a)}, {runtime} has {_shown(b)}"
                continue
            x, y = np.atleast_1d(a), np.atleast_1d(b)
            if runtime != INTERPRETER:
                agree, advice = same_bits(x, y), ""
            else:
                scale = max(self._scales.get(path, 0.0), _magnitude(starts.get(path, 0)))
                agree = self._are_near(x, y, max(scale, floor) if _is_float(a) else scale)
                advice = f" (its floats have 64 bits; the tolerance is {self._tolerance:g})" * self._has_floats
            for at in np.flatnonzero(~agree):
                item = f"{place}[{at}]" if isinstance(a, list) else place
                yield f"in {item}: {self._reference} has {_shown(x[at])}, {runtime} has {_shown(y[at])}{advice}"

    def _are_near(self, compiled: Rows, interpreted: Rows, scale: float) -> Rows:
        if compiled.dtype.kind == "b" or not (self._has_floats or compiled.dtype.kind == "f"):
            return np.asarray(compiled == interpreted)
        x, y = compiled.astype(float), interpreted.astype(float)
        with np.errstate(all="ignore"):
            shares = np.where((x == y) | (np.isnan(x) & np.isnan(y)), 0.0, abs(x - y) / scale)
            are_near = shares <= self._tolerance
            are_rounded = ~are_near & (abs(x - y) <= (1 if compiled.dtype.kind in "iu" else np.finfo("f").tiny))
        self._largest = max(self._largest, float(shares[are_near].max(initial=0.0)))
        self._is_off_by_one |= compiled.dtype.kind in "iu" and bool(are_rounded.any())
        return np.asarray(are_near | are_rounded)


def _is_float(leaf: object) -> bool:
    return any(isinstance(number, float) for number in (leaf if isinstance(leaf, list) else [leaf]))


def _magnitude(leaf: object) -> float:
    sizes = abs(np.atleast_1d(np.array(0 if isinstance(leaf, str) else leaf, float)))
    return float(sizes[np.isfinite(sizes)].max(initial=0.0))


def _shown(leaf: object) -> str:
    if isinstance(leaf, list):
        return f"{len(leaf)} numbers"
    return f"{leaf:.9g}" if isinstance(leaf, float) else str(leaf)

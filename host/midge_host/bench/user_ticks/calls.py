"""A call of a tick that can be run again on any runtime, and the metered library on which each is tried first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from inspect import getattr_static

import numpy as np

from midge_host.bench.user_ticks.state import Place, State
from midge_host.runtimes.direct import Direct
from midge_host.runtimes.job import Job
from midge_host.runtimes.linkage import HOST_LAYOUT, Linkage
from midge_host.runtimes.machines import HostLibrary
from midge_host.runtimes.meter import ANY_FLOAT_METER, metered
from midge_host.runtimes.modules import HostModules, describe
from midge_host.runtimes.stand_ins.machine_module import chip_state
from midge_host.runtimes.wire import attribute
from midge_tools.compiler.outside import reach
from midge_tools.errors import MidgeError
from midge_tools.packaging.program import CheckedProgram

KEPT_OFF_BOARDS = "Not run on a board, since made-up values must not reach hardware; give it inputs with --inputs."
WITHOUT_INTERPRETER = "Its time leaves out what the clock and the interpreter's objects take."

_EVEN_WORK = 0.1  # how far the work of a repeated call may stray from the first one's
_REPEATED_WORK = 1_000_000  # enough to time on this computer


@dataclass(frozen=True)
class Call:
    job: Job
    start: State
    branches: frozenset[int] = frozenset()
    work: int | None = None  # in the meter's units, which are roughly instructions; None if it did not end
    error: str | None = None  # what it raised
    repeats: int = 1  # how often it can be called in a row, at the same cost

    @property
    def returns(self) -> bool:
        return self.work is not None and self.error is None

    def restarted(self, repeat: int = 0) -> Job:
        """Put its objects back as they were before the call, and give the job to run."""
        self.start.restore()
        return replace(self.job, repeat=min(repeat, self.repeats))


@dataclass(frozen=True)
class Series:
    """The calls of one tick."""

    name: str
    entry: int
    calls: Sequence[Call] = ()
    is_made_up: bool = True
    origins: Sequence[str] = ("no calls",)  # what the calls are, or why there are none
    remarks: Sequence[str] = ()
    uses_hardware: bool = False  # or any other of the interpreter's objects
    holds_hardware: bool = False  # in its arguments' fields or at module level, which a board would have to make
    reads_clock: bool = False

    @property
    def suits_a_board(self) -> bool:
        """Hardware is never driven with made-up values, nor made with them."""
        return not (self.is_made_up and (self.uses_hardware or self.holds_hardware))

    @property
    def returning(self) -> list[Call]:
        return [call for call in self.calls if call.returns]

    def sample(self, most: int) -> list[tuple[Call, int]]:
        """Calls that stand for all that return, each with how many. The one that does the most work is among them."""
        *calls, heaviest = sorted(self.returning, key=lambda call: call.work or 0)
        work = np.array([call.work for call in calls], int)
        cuts = np.sort(np.argsort(-np.diff(work), kind="stable")[: most - 2] + 1)  # at the widest gaps
        groups = [group for group in np.split(np.arange(len(calls)), cuts) if len(group)]
        typical = [(calls[group[abs(work[group] - work[group].mean()).argmin()]], len(group)) for group in groups]
        return [*typical, (heaviest, 1)]

    def account(self, *caveats: str) -> str:
        """What was used, and what went wrong with it."""
        lines = list(self.remarks)
        raising = [(number, call) for number, call in enumerate(self.calls, 1) if call.error]
        endless = [number for number, call in enumerate(self.calls, 1) if call.work is None]
        if self.is_made_up and not self.returning:
            if raising:
                lines.append(f"It could only be made to raise {raising[0][1].error}.")
            elif endless:
                lines.append("It never returned.")
            lines.append("Give it inputs with --inputs.")
        else:
            if raising:
                lines.append(f"{len(raising)} of them raised, first call {raising[0][0]}: {raising[0][1].error}.")
            if endless:
                lines.append(f"Call {endless[0]} never returned.")
        return "\n  ".join([f"{self.name}: {self.origins[0]}", *self.origins[1:], *lines, *caveats])


def tick_name(program: CheckedProgram, index: int) -> str:
    """With its module, where two ticks would otherwise have one name."""
    source = program.code.entries[index].function.source
    is_shared = sum(other.function.source.name == source.name for other in program.code.entries) > 1
    return f"{source.module.name}.{source.name}" if is_shared else source.name


class Trials:
    """Runs calls on a copy of the host's library that counts their work, and stops one that does too much."""

    def __init__(self, program: CheckedProgram, modules: HostModules) -> None:
        self.program = program
        self.linkage = Linkage(program, modules, HOST_LAYOUT)
        self._meter = metered(program.code, HOST_LAYOUT, meter=ANY_FLOAT_METER)
        self._machine = HostLibrary(self._meter.library)
        self._backend = Direct(self.linkage, self._machine)
        self.reach = cache(reach)

    @cached_property
    def shared(self) -> list[Place]:
        """The module-level objects of every tick, since an interpreter is sent them all."""
        return [self.linkage.global_place(slot) for slot in self.program.code.records.get(None, [])]

    def size_of(self, branches: frozenset[int]) -> int:
        """The code in them, less the library's and that which only raises."""
        meter, given = self._meter, self.program.sources.given
        own = (
            one for one in branches - meter.refusals if not meter.homes[one].is_firmware or meter.homes[one] in given
        )
        return sum(meter.sizes[branch] for branch in own)

    def function(self, index: int) -> Callable[..., object]:
        """The tick on CPython, as a plain function, which takes its `self` or `cls` first."""
        source = self.program.code.entries[index].function.source
        if not source.owner:
            found = getattr(self.linkage.modules.get(source.module.name), source.name)
        else:
            owner = self.linkage.host_class(source.owner)
            found = getattr_static(owner, attribute(owner, source.node.name))
        parts = {"property": "fget", "setter": "fset", "staticmethod": "__func__", "classmethod": "__func__"}
        function: Callable[..., object] = getattr(found, parts[source.kind]) if source.kind in parts else found
        return function

    def untried(self, function: Callable[..., object], arguments: Mapping[str, object]) -> Call:
        """The call, from the state that its objects are in now."""
        job = Job(function, dict(arguments), {}, [], 1)
        chip = chip_state() if self.reach(self.linkage.entry(job)) else ()
        return Call(job, State([*arguments.values(), *chip], self.shared))

    def tried(self, call: Call, most_work: int, times: int = 1) -> Call:
        """Its objects are left as the call leaves them."""
        call.start.restore()
        self._meter.start(self._machine, most_work)
        error = None
        try:
            self._backend.run(replace(call.job, count=times))
        except MidgeError:
            raise
        except Exception as raised:
            error = describe(raised)
        reading = self._meter.reading(self._machine, most_work)
        return replace(call, branches=reading[0], work=reading[1], error=error) if reading else call

    def with_repeats(self, series: Series, most: int) -> Series:
        """A clock that counts microseconds needs many short calls in a row, but one may change what the next does."""
        return replace(series, calls=[self._with_repeats(call, most) for call in series.calls])

    def _with_repeats(self, call: Call, most: int) -> Call:
        times = min(most, _REPEATED_WORK // call.work) if call.returns and call.work else 1
        if times <= 1 or not call.work:
            return call
        again = self.tried(replace(call, work=None), int(call.work * times * (1 + _EVEN_WORK)), times)
        is_even = again.returns and (again.work or 0) >= call.work * times * (1 - _EVEN_WORK)
        return replace(call, repeats=times) if is_even else call

"""The calls of each of a user's ticks: those that a script makes, and made-up ones for the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from midge_host.bench.user_ticks.calls import Series, Trials, tick_name
from midge_host.bench.user_ticks.device import HARDWARE
from midge_host.bench.user_ticks.limit import Endless, line_limit
from midge_host.bench.user_ticks.made_up import made_up
from midge_host.bench.user_ticks.recorded import recorded
from midge_host.bench.user_ticks.state import State
from midge_host.runtimes import backends
from midge_host.runtimes.linkage import HOST_LAYOUT, Linkage
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.stand_ins.machine_module import chip_state, clock, simulated_clock
from midge_tools.compiler import types as t
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.packaging.program import CheckedProgram

_IMPORT_LINES = 5_000_000
_CALL_COST = 4  # or a main loop that sleeps or polls a pin would take many seconds to reach that


@dataclass(frozen=True)
class Inputs:
    program: CheckedProgram
    modules: HostModules
    series: list[Series]

    @cached_property
    def linkage(self) -> Linkage:
        return Linkage(self.program, self.modules, HOST_LAYOUT)


def gather(files: Sequence[Path], script: Path | None, with_calls: bool = True) -> Inputs:
    """The ticks of the library that the files import are left out, unless the script calls them or they are given."""
    modules = HostModules(sources := Sources(files))
    program = backends.checked(sources)
    homes = [entry.function.source.module for entry in program.code.entries]
    own = [index for index, home in enumerate(homes) if not home.is_firmware or home in sources.given]
    if not own and not (homes and script):
        raise MidgeError(f"{', '.join(map(str, files))}: nothing is marked @tick")
    if not with_calls:
        return Inputs(program, modules, [Series(tick_name(program, index), index) for index in own])
    modules.renew()
    trials = Trials(program, modules)
    with simulated_time(), _hurried():
        try:
            with line_limit(sources, _IMPORT_LINES, _CALL_COST):
                for index in own:
                    modules.get(homes[index].name)
        except Endless as place:
            raise MidgeError(
                f"{place}: importing the module does not end; put its main loop under if __name__ == '__main__'"
            ) from None
        found = recorded(trials, script) if script else {}
        found |= {index: made_up(trials, index) for index in own if index not in found}
    return Inputs(program, modules, [_with_reach(trials, found[index]) for index in sorted(found)])


@contextmanager
def simulated_time() -> Iterator[None]:
    """For as long as calls are gathered or run. Each then reads the same clock on every runtime but a board."""
    before = State(chip_state(), ())
    try:
        with simulated_clock():
            yield
    finally:
        before.restore()


@contextmanager
def _hurried() -> Iterator[None]:
    """A constructor that sleeps or prints may be tried hundreds of times."""
    with patch("time.sleep", clock().sleep), redirect_stdout(StringIO()):
        yield


def _with_reach(trials: Trials, series: Series) -> Series:
    code = trials.program.code
    entry = code.entries[series.entry]
    classes = [part.cls for part in t.parts(entry.frame) if isinstance(part, t.Instance)]
    held: list[t.Type] = []
    for cls in classes:  # which grows
        held += (part for slot in code.records[cls] for part in t.parts(slot.type))
        classes += {part.cls for part in held if isinstance(part, t.Instance)}.difference(classes)
    holds = any(isinstance(part, t.Foreign) for part in held) or State((), trials.shared).has_stand_ins
    reached = trials.reach(entry)
    return replace(series, uses_hardware=bool(reached & HARDWARE), holds_hardware=holds, reads_clock="clock" in reached)

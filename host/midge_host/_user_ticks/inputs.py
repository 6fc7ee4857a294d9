"""The calls of each of a user's ticks: those that a script makes, and made-up ones for the rest."""

import struct
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path

from midge_host._runtimes import backends
from midge_host._runtimes.linkage import Linkage
from midge_host._runtimes.modules import HostModules
from midge_host._user_ticks.calls import Series, Trials, tick_name
from midge_host._user_ticks.limit import Endless, line_limit
from midge_host._user_ticks.made_up import made_up
from midge_host._user_ticks.recorded import recorded
from midge_tools._compiler.layout import Layout
from midge_tools._compiler.sources import Sources
from midge_tools._errors import MidgeError
from midge_tools._program import CheckedProgram

_IMPORT_LINES = 5_000_000


@dataclass(frozen=True)
class Inputs:
    program: CheckedProgram
    modules: HostModules
    series: list[Series]

    @cached_property
    def linkage(self) -> Linkage:
        return Linkage(self.program, self.modules, Layout(struct.calcsize("P")))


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
    with redirect_stdout(StringIO()):  # a constructor that prints may be tried hundreds of times
        try:
            with line_limit(sources, _IMPORT_LINES):
                for index in own:
                    modules.get(homes[index].name)
        except Endless as place:
            raise MidgeError(
                f"{place}: importing the module does not end; put its main loop under if __name__ == '__main__'"
            ) from None
        trials = Trials(program, modules)
        found = recorded(trials, script) if script else {}
        found |= {index: made_up(trials, index) for index in own if index not in found}
    return Inputs(program, modules, [found[index] for index in sorted(found)])

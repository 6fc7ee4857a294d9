"""Compiles the simulator's subset code for this computer, with 64-bit floats."""

from collections.abc import Container
from functools import cache
from pathlib import Path

from midge_host.runtimes import backends
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.job import Backend
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import Runtime
from midge_tools.packaging.program import CheckedProgram

WORLD = Path(__file__).with_name("world.py")
_FLOAT_SIZE = 8  # bytes


@cache
def simulator_program(*files: Path) -> CheckedProgram:
    """The world, or else those files, which may import any of the simulator's subset modules."""
    return backends.checked(HostSources([*files, WORLD.with_name("clock.py")] if files else [WORLD]))


@cache
def _modules(*files: Path) -> HostModules:
    return HostModules(simulator_program(*files).sources)


def start_simulator(*files: Path, exempt: Container[str] = ()) -> Backend:
    """exempt: the modules whose constants, functions and classes may be replaced, for other code's sake."""
    return backends.native(simulator_program(*files), _modules(*files), _FLOAT_SIZE, exempt)


class SimulatorRuntime(Runtime):
    """Runs the ticks of `simulator_program(*files)`."""

    def __init__(self, *files: Path) -> None:
        self._modules, self._backend = _modules(*files), start_simulator(*files)

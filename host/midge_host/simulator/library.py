"""Compiles the simulator's subset code for this computer, with 64-bit floats."""

from functools import cache
from pathlib import Path

from midge_host.runtimes import backends
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import Runtime
from midge_tools.packaging.program import CheckedProgram

WORLD = Path(__file__).with_name("world.py")
FLOAT_SIZE = 8  # bytes


@cache
def simulator_program(*files: Path) -> CheckedProgram:
    """The world, or else those files, which may import any of the simulator's subset modules."""
    return backends.checked(HostSources([*files, WORLD.with_name("clock.py")] if files else [WORLD]))


class SimulatorRuntime(Runtime):
    """Runs the ticks of `simulator_program(*files)`."""

    def __init__(self, *files: Path) -> None:
        program = simulator_program(*files)
        self._modules = HostModules(program.sources)
        self._backend = backends.native(program, self._modules, FLOAT_SIZE)

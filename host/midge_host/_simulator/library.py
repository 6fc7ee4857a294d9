"""Compiles the simulator's subset code for this computer, with 64-bit floats."""

from functools import cache
from pathlib import Path

from midge_host._runtimes import backends
from midge_host._runtimes.modules import HostModules
from midge_host._runtimes.runtime import Runtime
from midge_tools._compiler.sources import Module, Sources, empty_package
from midge_tools._program import CheckedProgram, check

WORLD = Path(__file__).with_name("world.py")
FLOAT_SIZE = 8  # bytes


class _HostSources(Sources):
    """Subset modules inside midge_host, without the package's own __init__.py, which is not subset code."""

    def find(self, name: str) -> Module | None:
        if name != "midge_host":
            return super().find(name)
        return self.modules.setdefault(name, empty_package(name, WORLD.parents[1]))


@cache
def simulator_program(*files: Path) -> CheckedProgram:
    """The world, or else those files, which may import any of the simulator's subset modules."""
    return check(_HostSources([*files, WORLD.with_name("clock.py")] if files else [WORLD]))


class SimulatorRuntime(Runtime):
    """Runs the ticks of `simulator_program(*files)`."""

    def __init__(self, *files: Path) -> None:
        program = simulator_program(*files)
        self._modules = HostModules(program.sources)
        self._backend = backends.native(program, self._modules, FLOAT_SIZE)

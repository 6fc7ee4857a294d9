"""The one interface to every runtime."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, ParamSpec, Self, TypeVar, cast

from numpy.typing import ArrayLike, NDArray

from midge_host.runtimes import backends
from midge_host.runtimes.interpreter import Interpreter
from midge_host.runtimes.job import Backend, make_job
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.ports import EMULATOR, is_port
from midge_tools.compiler.flight_stack import flight_stack_files
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.packaging.program import CheckedProgram

_COMPILED: dict[str, Callable[[CheckedProgram, HostModules], Backend]] = {
    "native": backends.native,
    "micropython": partial(backends.micropython, chip=backends.UNIX),
    EMULATOR: partial(backends.on_port, port=EMULATOR),
}
RUNTIMES = ("cpython", *_COMPILED)

Starter = Callable[[HostModules], Backend]  # a runtime of midge's own, which has no name
On = str | PathLike[str] | Starter

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def require_runtime(name: str) -> str:
    if name not in RUNTIMES and not is_port(name):
        raise MidgeError(
            f"unknown runtime {name!r}; choose {', '.join(RUNTIMES)}, or a serial port such as /dev/ttyACM0 or COM3"
        )
    return name


def start(name: On, modules: HostModules) -> Backend:
    if callable(name):
        return name(modules)
    name = str(name)
    if require_runtime(name) == "cpython":
        return Interpreter()
    return _COMPILED.get(name, partial(backends.on_port, port=name))(backends.checked(modules.sources), modules)


class Runtime:
    """Runs the ticks of some source files, or of the flight stack if none is given, on one of `RUNTIMES` or a port.

    Make objects as usual, in CPython. `call` and `run` tick them on the runtime, and leave them as it left them.
    Use it in a `with` block, or call `close`.
    """

    def __init__(self, name: str | PathLike[str], *files: str | PathLike[str] | ModuleType) -> None:
        paths = [Path(file.__file__ or "") if isinstance(file, ModuleType) else Path(file) for file in files]
        self._modules = HostModules(Sources(paths or flight_stack_files()))
        self._modules.renew()
        self._backend = start(str(name), self._modules)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._backend.close()

    def module(self, name: str) -> ModuleType:
        """Import one of the program's modules into CPython, wherever its file is."""
        return self._modules.get(name)

    def call(
        self, tick: Callable[_Parameters, _Result], /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs
    ) -> _Result:
        """Call a tick once. It returns or raises here what it returned or raised there."""
        return cast(_Result, self._backend.run(make_job(tick, arguments, keywords, {}, [])).result)

    def run(
        self,
        tick: Callable[..., object],
        /,
        *arguments: object,
        inputs: Mapping[str, ArrayLike],
        outputs: Sequence[str] = (),
    ) -> dict[str, NDArray[Any]]:
        """Call a tick once for each row of the inputs, and give a row of each output for each call.

        Inputs and outputs are named by a parameter and the fields under it: `dt`, `sample.gyroscope`,
        `self.attitude`; the output `return` is the result. Each is a number, a buffer, or a tuple or @value of numbers.
        """
        traces = self._backend.run(make_job(tick, arguments, {}, inputs, outputs)).outputs
        return {path: rows[:, 0] if rows.shape[1] == 1 else rows for path, rows in traces.items()}

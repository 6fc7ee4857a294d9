"""Steps a flight stack or an autopilot on a real or an emulated board, where it fits only if it is prebuilt.

The interpreter cannot reach prebuilt objects. So the host's library takes each step too, with the same bits, and a
fetch gives its objects. If they are then changed, as by a command, the board is given a new build of them.
"""

from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from midge_host.flight.harness import on_board
from midge_host.flight.harness.autopilot import AutopilotHarness
from midge_host.flight.harness.stack import StackHarness
from midge_host.runtimes import backends
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.job import Backend, Job, Outcome, Stay
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.ports import PortConsole
from midge_host.runtimes.remote import exchange_as_text
from midge_host.vehicle.program import build_vehicle, check_objects
from midge_host.vehicle.stack import CORE_MODULE
from midge_tools.compiler.prebuilt.objects import contents, fields_of
from midge_tools.compiler.rewrite import IMAGE_MODULE
from midge_tools.errors import MidgeError

_ROOT = "stack"  # its folder on the board
_START = """
from micropython import heap_lock, heap_unlock
from {maker} import make
tick, inbox, outbox = make().step, bytearray({inbox}), bytearray({outbox})
def step(request):
    inbox[:] = request
    heap_lock()
    try:
        tick(inbox, outbox)
    finally:
        heap_unlock()
    return outbox
"""


def start_on_board(port: str, modules: HostModules, pulses: slice) -> Backend:
    """pulses: their place in the harness's outbox."""
    program = backends.checked(modules.sources)
    return backends.native(program, modules, around=lambda twin: _Board(port, twin, modules, pulses))


class _Board:
    """It is its own stay."""

    def __init__(self, port: str, twin: Backend, modules: HostModules, pulses: slice) -> None:
        self._twin, self._pulses = twin, pulses
        self._modules = modules.beside(
            HostSources([Path(on_board.__file__), *(one.file for one in modules.sources.given)])
        )
        self._state: list[object] | None = None  # of the objects on the board, while the twin's are fetched
        self._console, self._is_installed = PortConsole(port), False

    def run(self, job: Job) -> Outcome:
        return self._twin.run(job)

    def hold(self, job: Job) -> Stay:
        self._job = job
        if self._state != _state_of(job):
            self._install(*job.mailboxes())
        self._stay, self._is_in_step = self._twin.hold(job), True
        return self

    @contextmanager
    def stepping(self) -> Iterator[Callable[[], None]]:
        _, inbox, outbox = self._job.mailboxes()

        def step() -> None:
            self._is_in_step = False
            step_twin()
            reply = exchange_as_text(self._console, "step", inbox, len(outbox))
            if reply[self._pulses] != outbox[self._pulses]:
                raise MidgeError("the board gave other pulses than this computer; its build must not be trusted")
            outbox[:], self._is_in_step = reply, True

        with self._stay.stepping() as step_twin:
            yield step

    def end(self) -> None:
        self._stay.end()
        self._state = _state_of(self._job) if self._is_in_step else None

    def close(self) -> None:
        self._console.close()

    def _install(self, harness: object, inbox: bytearray, outbox: bytearray) -> None:
        console, root = self._console, on_board.Stepper(cast(StackHarness | AutopilotHarness, harness))
        program = check_objects(root, self._modules, frozenset([on_board.__name__]))
        if self._is_installed:
            console.restart()  # which frees the heap for the copying
        self._is_installed = True
        console.install(_ROOT, build_vehicle(program, console.chip).files)
        console.restart(_ROOT)
        console.execute(f"import {IMAGE_MODULE}")  # first, while the heap is in one piece
        console.execute(_START.format(maker=CORE_MODULE, inbox=len(inbox), outbox=len(outbox)))


def _state_of(job: Job) -> list[object]:
    """Every number and buffer that the harness leads to, but for the mailboxes."""
    harness, *mailboxes = job.mailboxes()
    state: list[object] = []
    seen, pending = set(map(id, mailboxes)), [harness]
    for holder in pending:  # which grows
        for item in contents(holder):
            if item is None or isinstance(item, int | float):
                state.append(repr(item))
            elif id(item) not in seen and not isinstance(item, tuple | list):
                seen.add(id(item))
                state.append(bytes(item) if isinstance(item, array | bytes | bytearray) else type(item))
                pending += fields_of(item).values()
    return state

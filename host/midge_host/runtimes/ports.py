"""A board on a serial port as a console. The emulated Pico is one too."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from midge_tools.compiler.rewrite import IMAGE_MODULE
from midge_tools.device.connection import BoardError, Connection
from midge_tools.device.identity import identify, require_match
from midge_tools.device.install import install
from midge_tools.device.survey import folders_of
from midge_tools.errors import MidgeError
from midge_tools.targets.chips import Chip

EMULATOR = "pico-emulator"
SCRATCH = "/.midge-run"  # on the board; all that a runtime writes there is under it

_PATIENCE_SECONDS = 600.0  # for one batch of ticks
_LOCATE = "print('', __import__('uctypes').addressof(data), len(data))"

# boot.py may have imported the flashed program, which has the same names.
_ENTER = """
import sys
sys.path[:0] = {roots!r}
for name in list(sys.modules):
    if name.split('.')[0] in {names!r}: del sys.modules[name]
"""
_FILL_BYTES = 48_000  # at once; a whole build is larger than the heap
_FILL = """
data = memoryview(data)
for path, size in {sizes!r}:
    with open(path, 'wb') as file: file.write(data[:size])
    data = data[size:]
"""


class OutOfMemoryError(MidgeError):
    """The board's heap is too small for the job."""


def is_port(name: str) -> bool:
    return "/" in name or "\\" in name or bool(re.fullmatch(r"COM\d+", name, re.IGNORECASE))


class PortConsole:
    """Opening it stops the board's program. Closing it soft-resets the board, and leaves the REPL."""

    def __init__(self, port: str, chip: Chip | None = None) -> None:
        """Refuses a board whose firmware cannot run a build, or whose chip is not the one given."""
        self._port = port
        self._modules = {IMAGE_MODULE}
        self._roots: tuple[str, ...] = ()
        with ExitStack() as resources:
            self._connection = resources.enter_context(_EmulatedConnection() if port == EMULATOR else Connection(port))
            self.identity = identify(self._connection)
            self.chip = require_match(self.identity, chip)
            self._resources = resources.pop_all()

    def install(self, name: str, files: dict[str, bytes]) -> None:
        """Keep the files as an import root of that name, copying only those that the board does not have there."""
        connection, root = self._connection, f"{SCRATCH}/{name}"
        with _explaining():
            if isinstance(connection, _EmulatedConnection):
                connection.fill(files, root)
            else:
                install(connection, files, root)
        self._modules |= {path.partition("/")[0].removesuffix(".mpy") for path in files}

    def restart(self, *roots: str) -> None:
        """Start afresh, with those roots, or else the last ones, ahead of the board's own files."""
        roots = self._roots = roots or self._roots
        self._connection.soft_reset()  # for a heap in one piece; nothing else frees an ESP32's executable RAM
        self.execute(_ENTER.format(roots=[f"{SCRATCH}/{name}" for name in roots], names=sorted(self._modules)))

    def execute(self, code: str) -> str:
        with _explaining():
            return self._connection.execute(code, _PATIENCE_SECONDS)

    def put(self, data: bytes) -> None:
        with _explaining():
            self._connection.put(data)

    def get(self, expression: str) -> bytes:
        self.execute(f"data = {expression}")
        with _explaining():
            return self._connection.get("data")

    def close(self) -> None:
        is_interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        with self._resources, suppress(MidgeError):
            if self._port != EMULATOR and not is_interrupted:
                self._connection.soft_reset()
        if self._port != EMULATOR and is_interrupted:  # a request may be unanswered, so that only a new start will do
            with suppress(MidgeError):
                Connection(self._port).close()


class _EmulatedConnection(Connection):
    """Bulk data goes straight to and from the chip's memory, as through a debug probe; USB is several times slower."""

    def __init__(self) -> None:
        from midge_tools.emulator.board import EmulatedPico  # slow to import

        self._folders: set[str] = set()
        self._power = ExitStack()  # for `close`, which a connection that fails to open calls
        with ExitStack() as power:
            self._pico = power.enter_context(EmulatedPico())
            super().__init__(self._pico.port)
            self._power = power.pop_all()
        self.port = EMULATOR

    def execute(self, code: str, timeout: float | None = None) -> str:
        """There is no time limit, since the emulator's speed depends on what else the computer does."""
        try:
            return super().execute(code, None)
        except BoardError:
            raise
        except MidgeError:
            self._pico.check()
            raise

    def put(self, data: bytes) -> None:
        address = self.execute(f"data = None\ndata = bytearray({len(data)})\n{_LOCATE}").split()[-2]
        if data:
            self._pico.write_memory(int(address), data)

    def get(self, expression: str) -> bytes:
        *_, address, size = self.execute(f"data = {expression}\n{_LOCATE}").split()
        return self._pico.read_memory(int(address), int(size)) if int(size) else b""

    def fill(self, files: dict[str, bytes], root: str) -> None:
        """Its storage starts empty and is never kept, so the care that `install` takes would only cost time."""
        paths = {f"{root}/{name}": content for name, content in files.items()}
        folders = sorted(folders_of(paths) - self._folders)
        self._folders.update(folders)
        self.execute(f"import os\nfor path in {folders!r}: os.mkdir(path)")
        waiting = sorted(paths, key=lambda path: len(paths[path]))  # the largest goes first, into a heap in one piece
        while waiting:
            batch = [waiting.pop()]
            while waiting and sum(len(paths[path]) for path in [*batch, waiting[-1]]) <= _FILL_BYTES:
                batch.append(waiting.pop())
            self.put(b"".join(paths[path] for path in batch))
            self.execute(_FILL.format(sizes=[(path, len(paths[path])) for path in batch]))

    def close(self) -> None:
        with self._power:
            super().close()


@contextmanager
def _explaining() -> Iterator[None]:
    """Give remedies that suit a command other than `midge flash`."""
    try:
        yield
    except MidgeError as error:
        message = str(error).replace("flash again", "try again").replace("Flash again", "Try again")
        if "raised MemoryError" in message:
            raise OutOfMemoryError(
                f"{message}. The program and its objects do not fit in the board's free memory: "
                "make them smaller, or stop what boot.py starts, such as Wi-Fi"
            ) from None
        raise MidgeError(message) from None

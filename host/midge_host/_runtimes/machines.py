"""The two machines that run ticks directly: a library inside CPython, and the bare emulated RP2040 core."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from midge_tools._compiler.emit import entry_symbol
from midge_tools._compiler.layout import round_up
from midge_tools._errors import MidgeError
from midge_tools._image import Image

if TYPE_CHECKING:
    from midge_tools._emulator._machine import Machine

CYCLES_PER_MICROSECOND = 125


class HostLibrary:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.PyDLL(str(path))  # keeps the interpreter's lock, which the library relies on
        self._library.mg_call.restype = ctypes.c_char_p
        self._blocks: list[object] = []
        self.view = cache(_view)  # a job meets the same few places on every row
        self.watch_for_interrupt: Callable[[bool], None] = self._library.mg_watch_for_interrupt

    @contextmanager
    def working(self) -> Iterator[None]:
        self.view.cache_clear()
        self._blocks = []
        self.watch_for_interrupt(True)
        try:
            yield
        finally:
            self.watch_for_interrupt(False)

    def allocate(self, size: int) -> int:
        block = (ctypes.c_uint64 * (size // 8 + 1))()
        self._blocks.append(block)
        return ctypes.addressof(block)

    def address_of(self, variable: str) -> int:
        return ctypes.addressof(ctypes.c_char.in_dll(self._library, variable))

    def read(self, address: int, size: int) -> bytes:
        return self.view(address, size).tobytes()

    def write(self, address: int, data: bytes) -> None:
        self.view(address, len(data))[:] = data

    def caller(self, entry: int, frame: int, globals_: int) -> Callable[[], bytes | None]:
        function = ctypes.cast(self._library[entry_symbol(entry)], ctypes.c_void_p)
        return partial(self._library.mg_call, function, ctypes.c_void_p(frame), ctypes.c_void_p(globals_))

    def measures(self) -> dict[str, list[float]]:
        return {}


def _view(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address) if size else bytearray()).cast("B")


class EmulatedCore:
    """Runs the very image that a Pico imports, from its tick entries inward, and counts cycles."""

    def __init__(self, image: Image, machine: "Machine | None" = None) -> None:
        from midge_tools._emulator.core import PicoCore  # the emulator is slow to import

        self._image = image
        self._core = PicoCore(image, machine=machine)
        self.read, self.write = self._core.read, self._core.write
        self._used = 0
        self._measures: dict[str, list[float]] = {}

    @contextmanager
    def working(self) -> Iterator[None]:
        self._used = 0
        self._measures = {"microseconds": [], "stack_bytes": []}
        yield

    def allocate(self, size: int) -> int:
        address = self._core.data_address + self._used
        self._used += round_up(size + 1, 8)
        if self._used > self._core.data_size:
            raise MidgeError("the tick's objects do not fit in the RP2040's memory")
        return address

    def caller(self, entry: int, frame: int, globals_: int) -> Callable[[], bytes | None]:
        if globals_:
            self.write(self._core.address_of("mg_globals"), globals_.to_bytes(4, "little"))
        stop_at = "mg_raise" if "mg_raise" in self._image.symbols else None

        def call() -> bytes | None:
            outcome = self._core.call(entry_symbol(entry), frame, stop_at=stop_at)
            self._measures["microseconds"].append(outcome.cycles / CYCLES_PER_MICROSECOND)
            self._measures["stack_bytes"].append(outcome.stack_bytes)
            if not outcome.stopped:
                return None
            return self.read(outcome.result, self._core.data_address - outcome.result).partition(b"\0")[0]

        return call

    def measures(self) -> dict[str, list[float]]:
        return self._measures

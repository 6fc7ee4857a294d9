"""The two machines that run ticks directly: a library inside CPython, and the bare emulated RP2040 core."""

import ctypes
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from midge_host.runtimes.slots import Slots
from midge_tools.compiler.emit import entry_symbol
from midge_tools.compiler.layout import round_up
from midge_tools.errors import MidgeError
from midge_tools.targets.image import Image

if TYPE_CHECKING:
    from midge_tools.emulator.machine import Machine

CYCLES_PER_MICROSECOND = 125

_Host = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_size_t))  # `mg_host` in c/library_outside.h
_ANSWERED, _RAISED = 1, 2
_one_at_a_time = threading.RLock()  # a tick that calls Python lets other threads run, which may share its library


class HostLibrary:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.PyDLL(str(path))  # keeps the interpreter's lock, which the library relies on
        self._blocks: list[object] = []
        self._is_working = False
        self._slots: Slots | None = None
        self.view = cache(_view)  # a job meets the same few places on every row
        self.watch_for_interrupt: Callable[[bool], None] = self._library.mg_watch_for_interrupt

    @contextmanager
    def working(self) -> Iterator[None]:
        if self._is_working:
            raise MidgeError("this runtime is in the middle of a tick; from a callback, call the other tick directly")
        self.view.cache_clear()
        self._blocks, self._is_working = [], True
        self.watch_for_interrupt(True)
        try:
            yield
        finally:
            self._is_working = False
            self.watch_for_interrupt(False)

    def serve(self, slots: Slots) -> None:
        self._slots = slots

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
        arguments = function, ctypes.c_void_p(frame), ctypes.c_void_p(globals_)
        return self._served(arguments, self._slots) if self._slots else self._bound("mg_call", *arguments)

    def _bound(self, name: str, *arguments: ctypes.c_void_p) -> Callable[[], bytes | None]:
        function = self._library[name]
        function.restype = ctypes.c_char_p
        return partial(function, *arguments)

    def _served(self, arguments: tuple[ctypes.c_void_p, ...], slots: Slots) -> Callable[[], bytes | None]:
        uncaught = ctypes.c_size_t.in_dll(self._library, "mg_uncaught")

        def answer(words: "ctypes._Pointer[ctypes.c_size_t]") -> int:
            try:
                words[0] = slots.answer(*words[:5])
            except BaseException as error:
                words[0] = slots.word(error)
                return _RAISED
            return _ANSWERED

        host = ctypes.cast(_Host(answer), ctypes.c_void_p)  # which keeps the function alive
        call = self._bound("mg_call_with_host", *arguments, host)

        def served() -> bytes | None:
            with _one_at_a_time:
                text = call()
                if text == b"":
                    raise slots.value(uncaught.value)
            return text

        return served

    def measures(self) -> dict[str, list[float]]:
        return {}


def _view(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address) if size else bytearray()).cast("B")


class EmulatedCore:
    """Runs the very image that a Pico imports, from its tick entries inward, and counts cycles."""

    def __init__(self, image: Image, machine: "Machine | None" = None) -> None:
        from midge_tools.emulator.core import PicoCore  # the emulator is slow to import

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

    def address_of(self, variable: str) -> int:
        return self._core.address_of(variable)

    def serve(self, slots: Slots) -> None:
        """The interpreter's work takes no cycles here."""
        from midge_tools.emulator.function_table import SIZE, FunctionTable

        table, names = self.allocate(SIZE), self.allocate(2 * slots.name_count)
        self.write(names, struct.pack(f"<{slots.name_count}H", *range(slots.name_count)))
        for variable, address in ("mg_fun_table", table), ("mg_qstr_table", names):
            self.write(self.address_of(variable), address.to_bytes(4, "little"))
        self._core.function_table = FunctionTable(table, self.write, slots.answer, slots.word)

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

"""Calls the functions of an RP2040 image on the bare emulated core, counting cycles. Needs no firmware."""

import struct
from dataclasses import dataclass

from midge_tools.emulator.function_table import FunctionTable
from midge_tools.emulator.machine import Machine
from midge_tools.emulator.memory_map import RAM_ADDRESS, RAM_SIZE, ram_span
from midge_tools.errors import MidgeError
from midge_tools.targets.image import ALIGNMENT, Image

CYCLE_LIMIT = 125_000_000  # for one call: a second on the board

# RAM holds the stack, a breakpoint to return to, the image, then the caller's data.
# The stack is lowest, so that overflowing it is a fault.
_STACK_SIZE = 16 * 1024
_RETURN_ADDRESS = RAM_ADDRESS + _STACK_SIZE
IMAGE_ADDRESS = _RETURN_ADDRESS + ALIGNMENT

_BREAKPOINT = b"\x00\xbe"  # bkpt 0
BREAKPOINT_CYCLES = 1
_PAINT = b"\xa5"
_PAINTED_BLOCK = _PAINT * 512
_REGISTER_ARGUMENTS = 4


@dataclass(frozen=True)
class Call:
    """What one call did."""

    result: int  # r0, unsigned: the value returned, or the first argument of `stop_at`
    cycles: int  # from the function's first instruction to its return
    stack_bytes: int  # down to the deepest word written
    stopped: bool  # whether it reached `stop_at` instead of returning


class _FaultLogger:
    """rp2040py only logs what a real core faults on: unaligned reads, unmapped addresses, unknown instructions."""

    def debug(self, component: str, message: str) -> None:
        pass

    def warning(self, component: str, message: str) -> None:
        raise _Fault(message)

    info = debug
    error = warning


class _Fault(Exception):
    pass


class PicoCore:
    """An image loaded into an RP2040's RAM and initialised. Memory persists from call to call."""

    def __init__(self, image: Image, cycle_limit: int = CYCLE_LIMIT, machine: Machine | None = None) -> None:
        if image.chip.name != "rp2040":
            raise MidgeError(f"the emulated core runs rp2040 images, not {image.chip.name}")
        self.cycle_limit = cycle_limit
        self.function_table: FunctionTable | None = None
        self.data_address = IMAGE_ADDRESS + len(image.code) + -len(image.code) % ALIGNMENT
        self.data_size = RAM_ADDRESS + RAM_SIZE - self.data_address
        if self.data_size < 0:
            raise MidgeError(f"an image of {len(image.code)} bytes does not fit the RP2040's RAM")
        self._image = image
        self._machine = machine or Machine()
        chip = self._machine.rp2040
        chip.logger = _FaultLogger()
        chip.on_break = self._on_break
        self._core = chip.core
        self._ram: memoryview = chip.sram
        self.write(RAM_ADDRESS, _PAINT * _STACK_SIZE)
        self.write(_RETURN_ADDRESS, _BREAKPOINT)
        self.write(IMAGE_ADDRESS, image.placed_at(IMAGE_ADDRESS))
        self.call("mg_chip_init")

    def address_of(self, symbol: str) -> int:
        """Where a symbol is in RAM; a function's address has its Thumb bit."""
        return IMAGE_ADDRESS + self._image.offset(symbol)

    def write(self, address: int, data: bytes) -> None:
        """Store bytes in RAM."""
        self._ram[ram_span(address, len(data))] = data

    def read(self, address: int, size: int) -> bytes:
        """Fetch bytes from RAM."""
        return bytes(self._ram[ram_span(address, size)])

    def call(self, symbol: str, *words: int, stop_at: str | None = None) -> Call:
        """Run a function with 32-bit arguments until it returns or enters the function `stop_at`."""
        core = self._core
        core.pc = self.address_of(symbol) & ~1
        core.lr = _RETURN_ADDRESS | 1
        core.sp = stack_top = self._pass_arguments([word & 0xFFFF_FFFF for word in words])
        stop = _RETURN_ADDRESS if stop_at is None else self.address_of(stop_at) & ~1
        instruction = self.read(stop, len(_BREAKPOINT))
        self.write(stop, _BREAKPOINT)
        try:
            cycles = self._run(symbol)
        finally:
            self.write(stop, instruction)
            deepest = self._repaint_stack()
        ended_at = core.pc - len(_BREAKPOINT)
        if ended_at not in (_RETURN_ADDRESS, stop):
            raise MidgeError(f"{symbol} trapped on the emulated core {self._place(ended_at)}")
        return Call(core.registers[0], cycles, max(0, stack_top - deepest), ended_at != _RETURN_ADDRESS)

    def _pass_arguments(self, words: list[int]) -> int:
        """Place them as the procedure call standard says, and return the stack pointer, a multiple of 8."""
        for register, word in enumerate(words[:_REGISTER_ARGUMENTS]):
            self._core.registers[register] = word
        rest = words[_REGISTER_ARGUMENTS:]
        stack_top = (RAM_ADDRESS + _STACK_SIZE - 4 * len(rest)) & ~7
        self.write(stack_top, struct.pack(f"<{len(rest)}I", *rest))
        return stack_top

    def _run(self, symbol: str) -> int:
        core = self._core
        start = core.cycles + BREAKPOINT_CYCLES
        core.waiting = False
        while True:
            try:
                self._machine.run()
            except _Fault as fault:
                raise MidgeError(f"{symbol} faulted on the emulated core {self._place(core.pc)}: {fault}") from None
            cycles: int = core.cycles - start
            if cycles > self.cycle_limit or core.waiting:  # no interrupt will ever wake a sleeping core
                raise MidgeError(
                    f"{symbol} did not return within {self.cycle_limit} cycles on the emulated core; "
                    f"it was {self._place(core.pc)}"
                )
            table = self.function_table
            if self._machine.stopped and not (table and table.serve(core, core.pc - len(_BREAKPOINT))):
                return cycles

    def _on_break(self, code: int) -> None:
        self._machine.stopped = True

    def _repaint_stack(self) -> int:
        """Return the address of the lowest word that had lost its paint."""
        stack = self.read(RAM_ADDRESS, _STACK_SIZE)
        clean = 0
        while stack.startswith(_PAINTED_BLOCK, clean):
            clean += len(_PAINTED_BLOCK)
        clean = (_STACK_SIZE - len(stack[clean:].lstrip(_PAINT))) & ~3
        self.write(RAM_ADDRESS + clean, _PAINT * (_STACK_SIZE - clean))
        return RAM_ADDRESS + clean

    def _place(self, address: int) -> str:
        offset = address - IMAGE_ADDRESS
        before = [(start & ~1, name) for name, start in self._image.symbols.items() if start & ~1 <= offset]
        return f"in {max(before)[1]}" if before and offset < len(self._image.code) else f"at {address:#x}"

"""rp2040py's chip with its boot ROM, and the fastest way to make it run.

Its loop is compiled, but looks up Python attributes at every instruction. Sparing it most of those changes no
result, and makes it about four times as fast.
"""

import operator
from typing import Any

from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.execute_batch import execute_batch
from rp2040py.rp2040 import RP2040

_BUS_METHODS = ("read_uint8", "read_uint16", "read_uint32", "write_uint8", "write_uint16", "write_uint32")


class _Chip(RP2040):
    """Can hide its PIO blocks from the loop, which fetches the list once and then polls each at every instruction."""

    hide_pio_once = False

    @property
    def pio(self) -> list[Any]:
        hidden, self.hide_pio_once = self.hide_pio_once, False
        return [] if hidden else self._pio_blocks

    @pio.setter
    def pio(self, blocks: list[Any]) -> None:
        self._pio_blocks = blocks


class _WatchedPio:
    """A PIO block's registers. Starting the block ends the current run, so that the next one steps it."""

    def __init__(self, block: Any, machine: "Machine") -> None:
        self._block = block
        self._machine = machine
        self.read_uint32 = block.read_uint32

    def write_uint32_atomic(self, offset: int, value: int, atomic_type: int) -> None:
        was_stopped = self._block.stopped
        self._block.write_uint32_atomic(offset, value, atomic_type)
        if was_stopped and not self._block.stopped:
            self._machine.stopped = True


class Machine:
    """Stands in for rp2040py's Simulator, whose event loop is not wanted. Its compiled loop reads these fields."""

    __slots__ = ("clock", "rp2040", "stopped")

    def __init__(self) -> None:
        chip: Any = _Chip()  # its type stubs leave out much of the native classes
        self.rp2040 = chip
        self.clock = chip.clock
        self.stopped = False
        chip.simulator = self
        chip.load_bootrom(BOOTROM_B1)
        chip.core.bl_taken = operator.is_  # a debugger's hook on every call; a built-in costs least
        for name in _BUS_METHODS:
            setattr(chip, name, getattr(chip, name))  # bound once, instead of at every access to memory
        for address, peripheral in chip.peripherals.items():
            if peripheral in chip.pio:
                chip.peripherals[address] = _WatchedPio(peripheral, self)

    def run(self, steps_pio: bool = True) -> None:
        """Execute until a callback sets `stopped`, or for about 5 ms of the host's time."""
        self.stopped = False
        self.rp2040.hide_pio_once = not steps_pio or all(block.stopped for block in self.rp2040.pio)
        simulator: Any = self
        execute_batch(simulator, 1)  # the clock follows every instruction

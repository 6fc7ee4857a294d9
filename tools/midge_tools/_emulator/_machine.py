"""rp2040py's chip with its boot ROM, and the fastest way to make it run."""

import operator
from typing import Any

from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.execute_batch import execute_batch
from rp2040py.rp2040 import RP2040

CLOCK_HZ = 125_000_000


class Machine:
    """Stands in for rp2040py's Simulator, whose event loop is not wanted. Its native loop reads these fields."""

    __slots__ = ("clock", "rp2040", "stopped")

    def __init__(self) -> None:
        chip: Any = RP2040()  # its type stubs leave out much of the native classes
        self.rp2040 = chip
        self.clock: Any = self.rp2040.clock
        self.stopped = False
        self.rp2040.load_bootrom(BOOTROM_B1)
        # A debugger's hook, called at every function call. A built-in that takes two arguments costs least.
        self.rp2040.core.bl_taken = operator.is_

    def run(self, instructions_per_clock_update: int = 1) -> None:
        """Execute until a callback sets `stopped`, or for about 5 ms of the host's time."""
        self.stopped = False
        simulator: Any = self
        execute_batch(simulator, instructions_per_clock_update)

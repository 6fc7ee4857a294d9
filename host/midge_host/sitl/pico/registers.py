"""What the emulated peripherals share: plain registers, and a way to pass over a loop that only waits."""

from typing import Any

from rp2040py.peripherals.peripheral import atomic_update

CYCLE_NS = 8
_LONGEST_ROUND = 200  # cycles, of a loop that is taken to be waiting


class Registers:
    """Each register keeps what is written to it. rp2040py's bus calls these two methods."""

    def __init__(self, chip: Any) -> None:
        self._chip, self._clock = chip, chip.clock
        self.words: dict[int, int] = {}

    def read_uint32(self, offset: int) -> int:
        return self.words.get(offset, 0)

    def write_uint32_atomic(self, offset: int, value: int, kind: int) -> None:
        self.words[offset] = value = atomic_update(self.words.get(offset, 0), kind, value) if kind else value
        self._written(offset, value)

    def _written(self, offset: int, value: int) -> None:
        pass


class Spin:
    """Emulating a loop that polls a register is slower than emulating real work, so its rounds are skipped.

    Only whole rounds are, and none past an interrupt, so the program sees the same times as if they had been run.
    """

    def __init__(self, chip: Any) -> None:
        self._core, self._clock = chip.core, chip.clock
        self._cycles = self._round = self._place = 0

    def is_spinning(self) -> bool:
        """Call it once a round. True when the same instruction has polled at two equal, short intervals."""
        cycles, place = self._core.cycles, self._core.pc
        length, is_same = cycles - self._cycles, place == self._place
        is_spinning: bool = is_same and length == self._round and length <= _LONGEST_ROUND
        self._cycles, self._round, self._place = cycles, length if is_same else 0, place
        return is_spinning

    def skip_towards(self, time_ns: float) -> None:
        """Stop a round or two short of it."""
        core, clock, round_ns = self._core, self._clock, self._round * CYCLE_NS
        while not core.pending_interrupts & core.enabled_interrupts:
            rounds = min((time_ns - clock.nanos) // round_ns - 1, clock.nanos_to_next_alarm // round_ns + 1)
            if rounds < 1:
                return
            clock.tick(rounds * round_ns)


def peripheral_clock(chip: Any) -> float:
    """Hz, of the UARTs and SPIs. MicroPython takes it from the USB's PLL."""
    source = chip.read_uint32(0x4000_8048) >> 5 & 7  # CLK_PERI_CTRL.AUXSRC
    return {0: 125e6, 1: 125e6, 2: 48e6}.get(source, 12e6)

"""A chip that runs one instruction at a time, and charges each one's cycles to whatever owns its address."""

from collections import Counter
from typing import Generic, TypeVar

from midge_tools.emulator.machine import Machine

_BATCH = 100_000  # instructions between looks at the cycle limit
_NANOSECONDS_PER_CYCLE = 8

_Owner = TypeVar("_Owner")


class SteppedMachine(Machine, Generic[_Owner]):
    """An address with no owner goes on the account of the last that had one."""

    def __init__(self, owner: _Owner) -> None:
        super().__init__()
        self.owner = owner
        self.owners: dict[int, _Owner] = {}
        self.cycles = Counter[_Owner]()

    def run(self, steps_pio: bool = True) -> None:
        self.stopped = False
        core, owner, cycles = self.rp2040.core, self.owner, self.cycles
        step, owner_of, pass_time = core.execute_instruction, self.owners.get, self.clock.tick
        for _ in range(_BATCH):
            owner, before = owner_of(core.pc, owner), core.cycles
            pass_time(step() * _NANOSECONDS_PER_CYCLE)
            cycles[owner] += core.cycles - before  # more than `step` gives, when it waits for the divider
            if self.stopped:
                break
        self.owner = owner

"""Makes one call of an explorer in each tick, so that the calls can be replayed and timed apart."""

from midge.navigation.explorer import Explorer
from midge.signals import Readings, State
from midge.subset import const, tick

SENSE = const(0)
WORK = const(1)
START = const(2)


class Rig:
    explorer: Explorer

    def __init__(self, explorer: Explorer) -> None:
        self.explorer = explorer

    @tick
    def call(self, which: int, readings: Readings, state: State) -> None:
        if which == SENSE:
            self.explorer.sense(readings, state)
        elif which == WORK:
            self.explorer.work(state)
        else:
            self.explorer.start(state)

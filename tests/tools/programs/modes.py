"""Enumerations, flags, and records with no constructor of their own."""

from midge.subset import Enum, Flag, tick, value


class Mode(Enum):
    IDLE = 0
    HOLD = 1
    LAND = 2

    @staticmethod
    def is_flying(mode: "Mode") -> bool:
        return mode in (Mode.HOLD, Mode.LAND)


class Known(Flag):
    NOTHING = 0
    HEIGHT = 1
    SPEED = 2
    BOTH = HEIGHT | SPEED
    PLACE = 1 << 31


@value
class Goal:
    """Where to go.

    height: not a field twice, though it is written as one
    """

    height: float  # m
    mode: Mode = Mode.HOLD
    limits: tuple[float, float] = (
        0.0,
        8.0,
    )
    MOST: int = 3

    def raised(self, by: float) -> "Goal":
        height: float = min(self.height + by, self.limits[1])
        return Goal(height, limits=self.limits)


GROUND = Goal(0.0, mode=Mode.LAND)
THRUSTS = (0.0, 0.5, 0.25)


class Pilot:
    known: Known
    trim = 0

    def __init__(self) -> None:
        self.mode = Mode.IDLE
        self.known = Known.NOTHING
        self.goal = GROUND

    @tick
    def step(self, wanted: int, gained: Known, lost: Known) -> float:
        self.mode = Mode(wanted)
        self.known = Known((self.known | gained) & ~lost)
        if Mode.is_flying(self.mode) and self.known & Known.HEIGHT:
            self.goal = self.goal.raised(5.0)
        return THRUSTS[self.mode] + self.trim

    @tick
    def toggle(self, bits: Known) -> Known:
        return self.known ^ bits

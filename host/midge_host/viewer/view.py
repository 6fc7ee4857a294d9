"""What the four views share: a simulation that runs, pauses, steps and resets, at a speed."""

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from midge_host.viewer.messages import Message
from midge_tools.errors import MidgeError

Answer = dict[str, object]
Command = Callable[[Message], Answer | None]  # it refuses by raising MidgeError
Seen = dict[str, int]  # for one tab: the edition that it has of each large part of a frame

SLOWEST, FASTEST = 0.05, 20.0  # times real time

# s of real time.
_LONGEST_TURN = 0.015  # of simulating, before messages are answered again
_LONGEST_DEBT = 0.25  # that a simulation tries to make up
_PACE_MEMORY = 1.0

new_edition = itertools.count(1).__next__


class View(ABC):
    PERIOD = 0.02  # s: the simulation advances by whole periods, so its speed does not change its result
    PERIODS_IN_STEP = 1

    def __init__(self, speed: float, is_running: bool) -> None:
        self.is_running = is_running
        self._speed = self._pace = speed  # as asked for, and as achieved
        self._owed = 0.0  # s of simulated time
        self._fault: str | None = None
        self.commands: dict[str, Command] = {
            "run": self._run,
            "step": self._step,
            "speed": self._set_speed,
            "reset": lambda message: self.start_again(),
        }

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _reset(self) -> None: ...

    @abstractmethod
    def _advance(self) -> None:
        """By one period."""

    @abstractmethod
    def _describe(self, seen: Seen) -> Answer: ...

    def frame(self, seen: Seen) -> Answer:
        playback = {"running": self.is_running, "speed": self._speed, "pace": self._pace, "fault": self._fault}
        return playback | self._describe(seen)

    def start_again(self) -> None:
        self._reset()
        self._owed, self._fault = 0.0, None

    def catch_up(self, elapsed: float) -> None:
        """That many s of real time have passed."""
        if not self.is_running:
            return
        self._owed = min(self._owed + elapsed * self._speed, _LONGEST_DEBT * self._speed + self.PERIOD)
        periods, deadline = 0, time.monotonic() + _LONGEST_TURN
        while self._owed >= self.PERIOD and self.is_running and time.monotonic() < deadline:
            self._take_period()
            self._owed -= self.PERIOD
            periods += 1
        self._pace += (periods * self.PERIOD - self._pace * elapsed) / max(_PACE_MEMORY, elapsed)

    @property
    def is_behind(self) -> bool:
        return self.is_running and self._owed >= self.PERIOD

    def _take_period(self) -> None:
        try:
            self._advance()
        except (MidgeError, ArithmeticError, IndexError, ValueError) as error:
            self.is_running, self._fault = False, f"A step failed ({type(error).__name__}: {error}). Reset to go on."

    def _run(self, message: Message) -> None:
        self.is_running = message.flag("on") and not self._fault

    def _step(self, message: Message) -> None:
        self.is_running = False
        for _ in range(self.PERIODS_IN_STEP):
            if not self._fault:
                self._take_period()

    def _set_speed(self, message: Message) -> None:
        self._speed = self._pace = message.number("speed", SLOWEST, FASTEST)
        self._owed = 0.0


def is_news(seen: Seen, part: str, edition: int) -> bool:
    """Whether the tab lacks that edition, which it is then taken to have."""
    had, seen[part] = seen.get(part), edition
    return had != edition

"""Closes the loop between a world and an autopilot. Only the readings cross one way, and only the pulses the other."""

import math
import struct
from collections import deque
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from midge.autopilot.autopilot import Autopilot
from midge.navigation.explorer import Explorer
from midge.signals import Sticks
from midge_host.flight import world_harness
from midge_host.flight.computer import FlightComputer, autopilot_modules
from midge_host.flight.readings_wire import READINGS_SIZE
from midge_host.flight.records import READINGS, TELEMETRY, TRUTH, Record, sample_type
from midge_host.runtimes import backends
from midge_host.runtimes.job import Backend
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import On
from midge_host.runtimes.session import Session
from midge_host.simulator.clock import RATE
from midge_host.simulator.library import FLOAT_SIZE, simulator_program
from midge_host.simulator.world import World
from midge_tools.errors import MidgeError

_WATCH_STEPS = 20  # between two tests of a condition
_TIME = struct.Struct("<d")


class Flight:
    """The world runs as a 64-bit library, and the autopilot on the runtime `on`. Use it in `with`, or call `close`.

    record_rate: samples a second, up to one for each step; 0 records nothing. keep: s of the latest samples to hold.
    """

    def __init__(
        self,
        world: World,
        autopilot: Autopilot,
        on: On = "native",
        *,
        record_rate: float = 50.0,
        keep: float = 3600.0,
    ) -> None:
        rotors = len(world.rotors)
        if len(autopilot.pulses) != rotors:
            raise MidgeError(f"the autopilot drives {len(autopilot.pulses)} motors, but the vehicle has {rotors}")
        if not (0.0 <= record_rate <= RATE and 0.0 <= keep < math.inf):
            raise MidgeError(f"record_rate must be from 0 to {RATE} a second, and keep a finite time")
        self._steps = world.steps
        self._sample_type = sample_type(rotors)
        self._record_steps = int(RATE / record_rate) if record_rate else 0
        self._samples: deque[bytes] = deque(
            maxlen=math.ceil(keep * RATE / self._record_steps) + 1 if record_rate else 0
        )
        self._harness = world_harness.WorldHarness(world)
        self._to_world = bytearray(world_harness.PULSES_OFFSET + 4 * rotors)
        self._from_world = bytearray(READINGS.itemsize + TRUTH.itemsize)
        self._harness.report(self._from_world)
        self._session = Session(_world_backend(on), self._harness.step, self._to_world, self._from_world)
        self._computer = self._make_computer(autopilot, on)
        self._samples.append(self._sample())

    def _make_computer(self, autopilot: Autopilot, on: On) -> FlightComputer:
        return FlightComputer(autopilot, on)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._session.close()
        finally:
            self._computer.close()

    @property
    def time(self) -> float:
        """s."""
        return self._steps / RATE

    @property
    def now(self) -> Record:
        """The sample after the last step."""
        return Record(np.frombuffer(self._sample(), self._sample_type)[0])

    @property
    def record(self) -> Record:
        """The samples that have been kept, as arrays."""
        return Record(np.frombuffer(b"".join(self._samples), self._sample_type))

    @property
    def world(self) -> World:
        """Fetches it, to be read or changed until the next step."""
        self._session.pause()
        return self._harness.world

    @property
    def autopilot(self) -> Autopilot:
        """Fetches it, to be read or commanded until the next step."""
        return self._computer.autopilot

    @property
    def explorer(self) -> Explorer | None:
        """Fetches it too."""
        return self.autopilot.explorer

    def set_sticks(self, sticks: Sticks) -> None:
        """From the next step on. It fetches nothing."""
        axes = sticks.roll, sticks.pitch, sticks.yaw, sticks.throttle
        struct.pack_into(world_harness.STICKS_FORMAT, self._to_world, 0, 1, *axes)

    def run(self, seconds: float, until: Callable[[Record], object] | None = None) -> bool:
        """Like `advance`, but then fetches the world and the autopilot, so that kept buffers are up to date."""
        was_met = self.advance(seconds, until)
        self._session.pause()
        self._computer._session.pause()
        return was_met

    def advance(self, seconds: float, until: Callable[[Record], object] | None = None) -> bool:
        """Fly that long, or until the condition holds of `now`, which is tested at 50 Hz. Returns whether it did.

        The world and the autopilot stay on their runtimes until they are next used.
        """
        if not 0.0 <= seconds < math.inf:
            raise MidgeError(f"a flight's time must be finite and not negative, not {seconds!r}")
        self._refresh()
        return self._fly(seconds, until)

    def _fly(self, seconds: float, until: Callable[[Record], object] | None = None) -> bool:
        end = self._steps + round(seconds * RATE)
        periods = [period for period in (self._record_steps, _WATCH_STEPS if until else 0) if period]
        while self._steps < end:
            self._step(min([end - self._steps, *(period - self._steps % period for period in periods)]))
            if self._record_steps and self._steps % self._record_steps == 0:
                self._samples.append(self._sample())
            if until and self._steps % _WATCH_STEPS == 0 and until(self.now):
                return True
        return False

    def _refresh(self) -> None:
        """Take in what has been assigned without a fetch: to a buffer, a @value or a class."""
        self._session.refresh()
        self._computer._session.refresh()

    def _step(self, count: int) -> None:
        computer, to_world = self._computer, self._to_world
        sensed, told = memoryview(self._from_world)[:READINGS_SIZE], memoryview(computer._inbox)[:READINGS_SIZE]
        commanded = memoryview(computer._outbox)[TELEMETRY.itemsize : computer._telemetry.itemsize]
        driven = memoryview(to_world)[world_harness.PULSES_OFFSET :]
        with self._session.stepping() as step_world, computer._session.stepping() as step_autopilot:
            for _ in range(count):
                driven[:] = commanded
                step_world()
                told[:] = sensed
                step_autopilot()
        self._steps += count
        to_world[0] = 0

    def _sample(self) -> bytes:
        return _TIME.pack(self.time) + self._from_world + self._computer._outbox[: self._computer._telemetry.itemsize]


@cache
def _world_modules() -> HostModules:
    return HostModules(simulator_program(Path(world_harness.__file__)).sources)


def _world_backend(on: On) -> Backend:
    """An interpreted autopilot sees what is replaced in its modules, though the world has some of them compiled in."""
    exempt = autopilot_modules().sources.modules if on == "cpython" else ()
    return backends.native(simulator_program(Path(world_harness.__file__)), _world_modules(), FLOAT_SIZE, exempt)

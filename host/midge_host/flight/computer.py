"""Firmware that stays on a runtime from step to step."""

import inspect
import struct
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from midge.autopilot.autopilot import Autopilot
from midge.events import LONGEST_TEXT
from midge.signals import Readings
from midge.stack import FlightStack
from midge_host.flight.harness.autopilot import AutopilotHarness
from midge_host.flight.harness.stack import MAIL_SIZE, StackHarness
from midge_host.flight.harness.wire import Wire, cross_readings
from midge_host.flight.records import Record, layout_of, span_of
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.job import Backend
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.ports import EMULATOR, is_port
from midge_host.runtimes.runtime import On, start
from midge_host.runtimes.session import Session
from midge_host.simulator.clock import ticks_in_step
from midge_host.vehicle.stack import stack_modules
from midge_tools.errors import MidgeError

_MOST_UNREAD = 8  # events, which is half of the firmware's ring
_REFRESH_EVERY = 64  # steps, since a look for changes costs as much as many


class Harness(Protocol):
    """Subset code around the firmware. `take` reads the inbox, which begins with the readings."""

    autopilot: Autopilot

    def step(self, inbox: bytearray, outbox: bytearray) -> None: ...

    def take(self, wire: Wire) -> None: ...

    def report(self, wire: Wire) -> None: ...


Firmware = FlightStack | Autopilot | Harness


class Event(NamedTuple):
    time: float  # s since power-up
    level: int  # one of `midge.events`
    text: str


class FlightComputer:
    """Steps a flight stack, or a bare autopilot, on one of `RUNTIMES` or a port. Use it in `with`, or call `close`."""

    def __init__(self, firmware: Firmware, on: On = "native") -> None:
        self.harness = harness = _harness_for(firmware)
        self.ticks_in_step = ticks_in_step(1_000_000 // harness.autopilot.scheduler.period)
        self._steps = 0
        self._stack: FlightStack | None = getattr(harness, "stack", None)
        self.told, self.telemetry = layout_of(harness.take), layout_of(harness.report)
        mail = MAIL_SIZE if self._stack and self._stack.link else 0
        self.inbox, self.outbox = bytearray(self.told.itemsize + mail), bytearray(self.telemetry.itemsize + mail)
        harness.take(Wire().writing(self.inbox))
        harness.report(Wire().writing(self.outbox))
        self.pulses = memoryview(self.outbox)[span_of(self.telemetry, "pulses")]
        self._events: list[Event] = []
        self._events_read = 0
        self._event_count = memoryview(self.outbox)[span_of(self.telemetry, "event_count")] if self._stack else b""
        file = Path(inspect.getfile(type(harness)))
        self.modules = stack_modules(self._stack, file) if self._stack else harness_modules(file)
        self.session = Session(self._start(on), harness.step, self.inbox, self.outbox)

    def _start(self, on: On) -> Backend:
        is_on_a_board = not callable(on) and (str(on) == EMULATOR or is_port(str(on)))
        if is_on_a_board and isinstance(self.harness, StackHarness | AutopilotHarness):
            from midge_host.flight.board_runtime import start_on_board  # which needs the compiler

            return start_on_board(str(on), self.modules, span_of(self.telemetry, "pulses"))
        return start(on, self.modules)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()

    @property
    def has_stack(self) -> bool:
        return self._stack is not None

    @property
    def stack(self) -> FlightStack | None:
        """Fetches it from the runtime, to be read or commanded until the next step. That takes milliseconds."""
        self.session.pause()
        return self._stack

    @property
    def autopilot(self) -> Autopilot:
        """Fetches it too."""
        self.session.pause()
        return self.harness.autopilot

    @property
    def events(self) -> list[Event]:
        """All that the stack has reported. This fetches it."""
        self._read_events()
        return list(self._events)

    @property
    def now(self) -> Record:
        """The mode, the estimate and so on after the last step. It costs microseconds."""
        return Record(np.frombuffer(bytes(self.outbox), self.telemetry, 1)[0])

    def step(self, readings: Readings) -> tuple[float, ...]:
        """Advance 1 ms, or at 2 kHz half of that, and give the pulses in µs."""
        try:
            cross_readings(Wire().writing(self.inbox), copy(readings))
        except (AttributeError, OverflowError, TypeError, struct.error) as error:
            raise MidgeError(
                f"the readings cannot be sent ({error}); give each vector as a Vector3, a latitude and a longitude "
                "as ints of 1e-7°, and numbers that fit in 32 bits"
            ) from None
        self._steps += 1
        if self._steps % _REFRESH_EVERY == 0:
            self.session.refresh()
        with self.session.stepping() as step:
            step()
        self.keep_events()
        return tuple(self.pulses.cast("f"))

    def keep_events(self) -> None:
        """Call it every few steps, so that the firmware's ring writes over none that has not been read."""
        if int.from_bytes(self._event_count, "little") - self._events_read >= _MOST_UNREAD:
            self._read_events()

    def _read_events(self) -> None:
        if stack := self.stack:
            text = bytearray(LONGEST_TEXT)
            for number in range(max(self._events_read, stack.events.dropped), stack.events.count):
                time, level, length = stack.events.read(number, text, 0)
                self._events.append(Event(time / 1000, level, text[:length].decode(errors="replace")))
            self._events_read = stack.events.count


def _harness_for(firmware: Firmware) -> Harness:
    if isinstance(firmware, FlightStack):
        return StackHarness(firmware)
    return AutopilotHarness(firmware) if isinstance(firmware, Autopilot) else firmware


@lru_cache(8)
def harness_modules(*files: Path) -> HostModules:
    return HostModules(HostSources(files))

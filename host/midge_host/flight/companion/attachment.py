"""The companion on board, wired to a flight whose bare autopilot plays a stock flight controller."""

import inspect
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from midge import signals
from midge.autopilot.companion import PERIOD, Companion
from midge.navigation.explorer import Explorer
from midge_host.flight.attachment import Attachment
from midge_host.flight.companion.stock_controller import FRAME, Model, StockController
from midge_host.flight.computer import harness_modules
from midge_host.flight.flight import Flight
from midge_host.flight.harness.companion import CompanionHarness
from midge_host.flight.harness.wire import Wire
from midge_host.flight.records import READINGS, Record, layout_of, span_of
from midge_host.runtimes.runtime import On, start
from midge_host.runtimes.session import Session
from midge_host.simulator.clock import RATE
from midge_host.simulator.setup import RANGE_SENSORS

_BELIEFS = ["estimate", "map_pose", "map_turn", "task"]  # of a sample: the companion's, not the controller's
_CONTROLLERS_OWN = ["variances", "innovations", "innovation_variances"]  # which say nothing of those beliefs
_COMPANION_STEPS = round(PERIOD * RATE)
_INT = struct.Struct("<i")


class CompanionMode(Attachment):
    """The companion runs on `on`, and alone has the rangers. The controller has the other sensors.

    Both measure the battery. Only the channels cross one way, and only the reports the other.
    A sample's estimate is the companion's.
    """

    period = round(FRAME * RATE)

    def __init__(self, companion: Companion, model: Model, on: On = "native") -> None:
        self._harness, self._model, self._on = CompanionHarness(companion), model, on
        self.told_type, self._said_type = layout_of(self._harness.take), layout_of(self._harness.report)
        self.told: list[bytes] | None = None  # give it a list, to have each step's inbox appended
        self._inbox, self._outbox = bytearray(self.told_type.itemsize), bytearray(self._said_type.itemsize)
        self._harness.report(Wire().writing(self._outbox))
        self._fields = np.frombuffer(self._inbox, self.told_type)[0]
        self._fields["readings"]["dt"] = PERIOD
        self._unread = 0  # the flags of its sensors that have read since its last step

    def attach(self, flight: Flight) -> None:
        super().attach(flight)
        self._controller = StockController(self._model, lambda: flight.autopilot)
        modules = harness_modules(Path(inspect.getfile(CompanionHarness)))
        self._session = Session(start(self._on, modules), self._harness.step, self._inbox, self._outbox)
        flight.sessions.append(self._session)
        own, ours, theirs = self.told_type["readings"], memoryview(self._inbox), memoryview(flight.computer.inbox)
        sensors = [name for name in own.names or () if name not in ("dt", "fresh")]
        self._wiring = [(ours[span_of(own, name)], theirs[span_of(READINGS, name)]) for name in sensors]
        self._fresh, self._sensed = ours[span_of(own, "fresh")], theirs[span_of(READINGS, "fresh")]
        self._has_report = ours[span_of(self.told_type, "report")][span_of(self.told_type["report"], "fresh")]

    def close(self) -> None:
        self._session.close()

    @property
    def companion(self) -> Companion:
        """Fetches it, to be read or commanded until the next step."""
        self._session.pause()
        return self._harness.companion

    @property
    def explorer(self) -> Explorer:
        return self.companion.explorer

    @property
    def said(self) -> Record:
        """The companion's channels, phase and so on after its last step. It fetches nothing."""
        return Record(np.frombuffer(bytes(self._outbox), self._said_type)[0])

    def before_span(self) -> None:
        flight = self._flight
        if flight.steps % self.period == 0:
            flight.set_sticks(self._controller.receive(self.said.channels.tolist()))
            if report := self._controller.report(flight.time, flight.computer.now):
                self._fields["report"] = True, report.attitude, report.velocity, report.height

    @contextmanager
    def tap(self) -> Iterator[Callable[[], None]]:
        steps = self._flight.steps

        def share_readings() -> None:
            nonlocal steps
            steps += 1
            (fresh,) = _INT.unpack(self._sensed)
            self._unread |= fresh & (RANGE_SENSORS | signals.BATTERY)
            _INT.pack_into(self._sensed, 0, fresh & ~RANGE_SENSORS)
            if steps % _COMPANION_STEPS == 0:
                _INT.pack_into(self._fresh, 0, self._unread)
                for ours, theirs in self._wiring:
                    ours[:] = theirs
                if self.told is not None:
                    self.told.append(bytes(self._inbox))
                step_companion()
                self._unread = self._has_report[0] = 0

        with self._session.stepping() as step_companion:
            yield share_readings

    def amend(self, sample: bytes) -> bytes:
        row = np.frombuffer(bytearray(sample), self._flight.sample_type)
        row[_BELIEFS] = np.frombuffer(self._outbox, self._said_type)[_BELIEFS]
        row[_CONTROLLERS_OWN] = np.nan
        return row.tobytes()

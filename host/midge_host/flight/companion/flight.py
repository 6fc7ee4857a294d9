"""Closes the loop between a world, a stock flight controller and a companion."""

import struct
from functools import cache
from pathlib import Path

import numpy as np

from midge import signals
from midge.autopilot.autopilot import Autopilot
from midge.autopilot.companion import PERIOD, Companion
from midge.navigation.explorer import Explorer
from midge_host.flight.companion import harness
from midge_host.flight.companion.stock_controller import FRAME, Model, StockController
from midge_host.flight.flight import Flight
from midge_host.flight.records import READINGS, TELEMETRY, Record
from midge_host.flight.world_harness import PULSES_OFFSET
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import On, start
from midge_host.runtimes.session import Session
from midge_host.simulator.clock import RATE
from midge_host.simulator.world import World

_RANGES = ("front", "left", "right", "sonar", "down", "up")
_RANGERS = signals.FRONT | signals.LEFT | signals.RIGHT | signals.SONAR | signals.DOWN | signals.UP
_BELIEFS = ["estimate", "map_pose", "map_turn", "task"]  # of a sample: the companion's, not the controller's
_CONTROLLERS_OWN = ["variances", "innovations", "innovation_variances"]  # which say nothing of those beliefs

# The harness's inbox and outbox.
TOLD = np.dtype(
    [
        ("readings", [("dt", "<f4"), ("fresh", "<i4"), *((name, "<f4") for name in _RANGES), ("battery", "<f4")]),
        ("report", [("fresh", "<i4"), ("attitude", "<4f4"), ("velocity", "<3f4"), ("height", "<f4")]),
    ]
)
SAID = np.dtype(
    [("channels", "<4f4"), ("phase", "<i4"), ("ready", "<i4"), *((name, TELEMETRY[name]) for name in _BELIEFS)]
)

_FRAME_STEPS, _COMPANION_STEPS = round(FRAME * RATE), round(PERIOD * RATE)
_INT, _CHANNELS, _REPORT = struct.Struct("<i"), struct.Struct("<4f"), struct.Struct("<i8f")
_OWN_READINGS = struct.Struct("<fi24s4s")
_REPORT_AT = _OWN_READINGS.size
_FRESH_AT, _RANGES_AT, _BATTERY_AT = (dict(READINGS.fields or {})[name][1] for name in ("fresh", "front", "battery"))


@cache
def _modules() -> HostModules:
    return HostModules(HostSources([Path(harness.__file__)]))


class CompanionFlight(Flight):
    """The companion runs on `on`, and alone has the rangers. The controller runs natively, and has the other sensors.

    Both measure the battery. Only the channels cross one way, and only the reports the other.
    A sample's estimate is the companion's.
    told: a list to which each step's `TOLD` is appended.
    """

    def __init__(
        self,
        world: World,
        autopilot: Autopilot,
        model: Model,
        companion: Companion,
        on: On = "native",
        *,
        keep: float = 3600.0,
        told: list[bytes] | None = None,
    ) -> None:
        self._companion = harness.CompanionHarness(companion)
        self._inbox, self._outbox = bytearray(TOLD.itemsize), bytearray(SAID.itemsize)
        self._companion.describe(self._outbox)
        super().__init__(world, autopilot, keep=keep)
        self._controller = StockController(model, lambda: self.autopilot)
        self._companion_session = Session(start(on, _modules()), self._companion.step, self._inbox, self._outbox)
        self._told = told
        self._unread = 0  # the flags of its sensors that have read since the companion's last step

    def close(self) -> None:
        super().close()
        self._companion_session.close()

    @property
    def companion(self) -> Companion:
        """Fetches it, to be read or commanded until the next step."""
        self._companion_session.pause()
        return self._companion.companion

    @property
    def explorer(self) -> Explorer:
        return self.companion.explorer

    @property
    def said(self) -> Record:
        """The companion's channels, phase and so on after its last step. It fetches nothing."""
        return Record(np.frombuffer(bytes(self._outbox), SAID)[0])

    def _refresh(self) -> None:
        super()._refresh()
        self._companion_session.refresh()

    def _step(self, count: int) -> None:
        while count:
            if self._steps % _FRAME_STEPS == 0:
                self._exchange()
            steps = min(count, _FRAME_STEPS - self._steps % _FRAME_STEPS)
            self._step_all(steps)
            count -= steps

    def _exchange(self) -> None:
        self.set_sticks(self._controller.receive(_CHANNELS.unpack_from(self._outbox)))
        own = Record(np.frombuffer(super()._sample(), self._sample_type)[0])
        if report := self._controller.report(own):
            _REPORT.pack_into(self._inbox, _REPORT_AT, True, *report.attitude, *report.velocity, report.height)

    def _step_all(self, count: int) -> None:
        computer, inbox = self._computer, self._inbox
        sensed, commanded = memoryview(self._from_world), memoryview(computer._outbox)[TELEMETRY.itemsize :]
        with (
            self._session.stepping() as step_world,
            computer._session.stepping() as step_controller,
            self._companion_session.stepping() as step_companion,
        ):
            for step in range(self._steps + 1, self._steps + count + 1):
                self._to_world[PULSES_OFFSET:] = commanded
                step_world()
                (fresh,) = _INT.unpack_from(sensed, _FRESH_AT)
                self._unread |= fresh & (_RANGERS | signals.BATTERY)
                computer._inbox[:] = sensed[: READINGS.itemsize]
                _INT.pack_into(computer._inbox, _FRESH_AT, fresh & ~_RANGERS)
                step_controller()
                if step % _COMPANION_STEPS == 0:
                    ranges, battery = self._from_world[_RANGES_AT:], self._from_world[_BATTERY_AT:]
                    _OWN_READINGS.pack_into(inbox, 0, PERIOD, self._unread, ranges, battery)
                    if self._told is not None:
                        self._told.append(bytes(inbox))
                    step_companion()
                    self._unread = inbox[_REPORT_AT] = 0
        self._steps += count
        self._to_world[0] = 0

    def _sample(self) -> bytes:
        sample = np.frombuffer(bytearray(super()._sample()), self._sample_type)
        sample[_BELIEFS] = np.frombuffer(self._outbox, SAID)[_BELIEFS]
        sample[_CONTROLLERS_OWN] = np.nan
        return sample.tobytes()

"""An autopilot that stays on a runtime from step to step."""

import struct
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from midge.autopilot.autopilot import Autopilot
from midge.signals import Readings
from midge_host.flight import autopilot_harness
from midge_host.flight.readings_wire import READINGS_SIZE, pack_readings
from midge_host.flight.records import TELEMETRY, Record, telemetry_type
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import On, start
from midge_host.runtimes.session import Session
from midge_tools.errors import MidgeError


@cache
def autopilot_modules() -> HostModules:
    return HostModules(HostSources([Path(autopilot_harness.__file__)]))


class FlightComputer:
    """Steps an autopilot on one of `RUNTIMES` or a port. Use it in a `with` block, or call `close`."""

    _MAIL_SIZE = 0  # bytes at the end of each mailbox, for a subclass's own use

    def __init__(self, autopilot: Autopilot, on: On = "native") -> None:
        self._harness = self._wrap(autopilot)
        self._telemetry = telemetry_type(len(autopilot.pulses))
        self._pulses = struct.Struct(f"<{len(autopilot.pulses)}f")
        self._inbox = bytearray(READINGS_SIZE + self._MAIL_SIZE)
        self._outbox = bytearray(self._telemetry.itemsize + self._MAIL_SIZE)
        self._harness.report(self._outbox)
        self._session = Session(start(on, self._modules()), self._harness.step, self._inbox, self._outbox)

    def _wrap(self, autopilot: Autopilot) -> autopilot_harness.AutopilotHarness:
        """A subclass may put more around the autopilot, and name the modules of that program in `_modules`."""
        return autopilot_harness.AutopilotHarness(autopilot)

    def _modules(self) -> HostModules:
        return autopilot_modules()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    @property
    def autopilot(self) -> Autopilot:
        """Fetches it from the runtime, to be read or commanded until the next step. That takes milliseconds."""
        self._session.pause()
        return self._harness.autopilot

    @property
    def now(self) -> Record:
        """The mode, the estimate and so on after the last step. It costs microseconds."""
        return Record(np.frombuffer(bytes(self._outbox), self._telemetry, 1)[0])

    def step(self, readings: Readings) -> tuple[float, ...]:
        """Advance one period, and give the pulses in µs."""
        try:
            pack_readings(readings, self._inbox)
        except (AttributeError, OverflowError, struct.error) as error:
            raise MidgeError(
                f"the readings cannot be sent ({error}); give each vector as a Vector3, a latitude and a longitude "
                "as ints of 1e-7°, and numbers that fit in 32 bits"
            ) from None
        with self._session.stepping() as step:
            step()
        return self._pulses.unpack_from(self._outbox, TELEMETRY.itemsize)

"""A flight that is commanded through MAVLink's bytes alone."""

from functools import cache
from pathlib import Path
from typing import cast

from midge.safety.supervisor import Supervisor

from midge.autopilot.autopilot import Autopilot
from midge.signals import LINK
from midge_host.flight.autopilot_harness import AutopilotHarness
from midge_host.flight.computer import FlightComputer
from midge_host.flight.flight import Flight
from midge_host.flight.mavlink import harness
from midge_host.flight.mavlink.harness import MAIL_SIZE, STEPS_IN_CALL, LinkHarness
from midge_host.flight.readings_wire import READINGS_SIZE
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import On
from midge_host.simulator.clock import RATE
from midge_host.simulator.world import World

_MOST_PENDING = 4096  # bytes, about a second's work for the link


@cache
def link_modules() -> HostModules:
    return HostModules(HostSources([Path(harness.__file__)]))


class _LinkedComputer(FlightComputer):
    _MAIL_SIZE = MAIL_SIZE

    def __init__(self, supervisor: Supervisor, on: On) -> None:
        self._supervisor = supervisor
        super().__init__(supervisor.autopilot, on)

    def _wrap(self, autopilot: Autopilot) -> AutopilotHarness:
        return cast(AutopilotHarness, LinkHarness(self._supervisor))

    def _modules(self) -> HostModules:
        return link_modules()


class LinkedFlight(Flight):
    """Advance it only by `exchange`. As on a board, an exception in the link disables it, and the craft flies on."""

    link_error: Exception | None = None

    def __init__(self, world: World, supervisor: Supervisor, on: On = "native", *, keep: float = 3600.0) -> None:
        self._supervisor = supervisor
        self._pending = bytearray()
        super().__init__(world, supervisor.autopilot, on, keep=keep)

    def _make_computer(self, autopilot: Autopilot, on: On) -> FlightComputer:
        return _LinkedComputer(self._supervisor, on)

    @property
    def supervisor(self) -> Supervisor:
        """Fetches it, to be read or changed until the next step."""
        self._computer._session.pause()
        return self._supervisor

    def deliver(self, data: bytes) -> None:
        """Queue bytes for the craft. As from a full UART, they are lost if too many are waiting."""
        if len(self._pending) < _MOST_PENDING:
            self._pending += data

    def exchange(self) -> bytes:
        """Fly until the link has worked once, which is 4 ms. Gives the frame that it wrote, if any."""
        inbox, outbox = self._computer._inbox, self._computer._outbox
        given = self._pending[: outbox[-MAIL_SIZE]]
        del self._pending[: len(given)]
        inbox[READINGS_SIZE : READINGS_SIZE + 1 + len(given)] = bytes([len(given)]) + given
        self.advance(STEPS_IN_CALL / RATE)
        return bytes(outbox[2 - MAIL_SIZE :][: outbox[1 - MAIL_SIZE]])

    def _step(self, count: int) -> None:
        try:
            super()._step(count)
        except Exception as error:
            supervisor, harness = self.supervisor, cast(LinkHarness, self._computer._harness)
            if not harness.is_linking:
                raise
            supervisor._senses.disable(LINK, supervisor.events)
            harness.is_linking, self.link_error = False, error
            self._computer._outbox[-MAIL_SIZE:] = bytes(MAIL_SIZE)
            self._steps += count  # the link works in the last of them

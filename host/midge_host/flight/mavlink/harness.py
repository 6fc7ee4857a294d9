"""The supervisor and the link between two buffers: an autopilot's, with the link's bytes at their ends. Subset code."""

from struct import pack_into

from midge.safety.supervisor import Supervisor

from midge.link.mavlink import Link
from midge.signals import LINK
from midge.subset import tick
from midge_host.flight.autopilot_harness import PULSES_OFFSET, AutopilotHarness
from midge_host.flight.readings_wire import READINGS_SIZE, unpack_readings

STEPS_IN_CALL = 4  # the link works in the last of each four
MAIL_SIZE = 96  # bytes. Inwards, a count and then that many; outwards, the link's room, a count and that many


class LinkHarness:
    plain: AutopilotHarness
    supervisor: Supervisor
    link: Link
    is_linking: bool  # so an exception from `step` is the link's, and all else was done
    _sent: int

    def __init__(self, supervisor: Supervisor) -> None:
        self.plain = AutopilotHarness(supervisor.autopilot)
        self.autopilot = supervisor.autopilot
        self.supervisor = supervisor
        self.link = Link(supervisor)
        self.is_linking, self._sent = False, 0

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        unpack_readings(inbox, self.plain._readings)
        self.supervisor.step(self.plain._readings)
        self.report(outbox)
        if self.supervisor.autopilot.turn % STEPS_IN_CALL == 0:
            at = len(outbox) - MAIL_SIZE
            outbox[at] = outbox[at + 1] = 0
            if not self.supervisor._senses.failed & LINK:
                self.is_linking = True
                self._exchange(inbox, outbox, at)
                self.is_linking = False

    def report(self, outbox: bytearray) -> None:
        self.plain.report(outbox)
        for index, pulse in enumerate(self.supervisor.pulses):
            pack_into("<f", outbox, PULSES_OFFSET + 4 * index, pulse)

    def _exchange(self, inbox: bytearray, outbox: bytearray, at: int) -> None:
        link, count = self.link, inbox[READINGS_SIZE]
        for i in range(count):
            link.incoming[i] = inbox[READINGS_SIZE + 1 + i]
        self._sent = max(link.work(self.plain._readings, count, self._sent), 0)
        outbox[at], outbox[at + 1] = link.room, self._sent
        for i in range(self._sent):
            outbox[at + 2 + i] = link.outgoing[i]

"""The companion between two buffers: ranges and a report in; its channels and its estimate out. Subset code."""

from math import nan
from struct import pack_into, unpack_from

from midge.autopilot.companion import Companion, Report
from midge.numerics.spatial import Quaternion, Vector2, Vector3
from midge.signals import Readings
from midge.subset import tick


class CompanionHarness:
    companion: Companion
    _readings: Readings
    _report: Report

    def __init__(self, companion: Companion) -> None:
        self.companion = companion
        self._readings = Readings()
        self._report = Report()

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        """The inbox is a `flight.TOLD`."""
        readings, report = self._readings, self._report
        readings.dt, readings.fresh = unpack_from("<fi", inbox, 0)
        readings.front, readings.left, readings.right = unpack_from("<3f", inbox, 8)
        readings.sonar, readings.down, readings.up = unpack_from("<3f", inbox, 20)
        readings.battery = unpack_from("<f", inbox, 32)[0]
        report.fresh = unpack_from("<i", inbox, 36)[0] != 0
        report.attitude = Quaternion(*unpack_from("<4f", inbox, 40))
        report.velocity = Vector3(*unpack_from("<3f", inbox, 56))
        report.height = unpack_from("<f", inbox, 68)[0]
        self.companion.step(readings, report)
        self.describe(outbox)

    def describe(self, outbox: bytearray) -> None:
        """As a `flight.SAID`. The companion has no estimate of the roll and pitch rates."""
        companion = self.companion
        state, localiser, channels = companion.state, companion.explorer.localiser, companion.channels
        turn = localiser.to_map(Vector2(1.0, 0.0))
        pack_into(
            "<4f2i", outbox, 0, channels[0], channels[1], channels[2], channels[3], companion.phase, companion.ready
        )
        pack_into("<7f", outbox, 24, *state.position.components(), *state.attitude.components())
        pack_into("<6f", outbox, 52, *state.velocity.components(), nan, nan, state.angular_velocity.z)
        pack_into("<5f", outbox, 76, localiser.x, localiser.y, localiser.heading, turn.x, turn.y)
        pack_into("<H", outbox, 96, companion.explorer.task)

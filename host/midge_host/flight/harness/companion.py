"""The companion between two buffers: its own sensors and a report in; its channels and its estimate out."""

from math import nan

from midge.autopilot.companion import Companion, Report
from midge.numerics.spatial import Vector3
from midge.signals import Readings
from midge.subset import tick
from midge_host.flight.harness.autopilot import report_estimate, report_explorer
from midge_host.flight.harness.wire import Wire


class CompanionHarness:
    companion: Companion
    _readings: Readings
    _report: Report
    _wire: Wire

    def __init__(self, companion: Companion) -> None:
        self.companion, self._readings, self._report, self._wire = companion, Readings(), Report(), Wire()

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        self.take(self._wire.reading(inbox))
        self.companion.step(self._readings, self._report)
        self.report(self._wire.writing(outbox))

    def take(self, wire: Wire) -> None:
        readings, report = self._readings, self._report
        readings.dt = wire.real(b"readings.dt", readings.dt)
        readings.fresh = wire.integer(b"readings.fresh", readings.fresh)
        readings.front = wire.real(b"readings.front", readings.front)
        readings.left = wire.real(b"readings.left", readings.left)
        readings.right = wire.real(b"readings.right", readings.right)
        readings.sonar = wire.real(b"readings.sonar", readings.sonar)
        readings.down = wire.real(b"readings.down", readings.down)
        readings.up = wire.real(b"readings.up", readings.up)
        readings.battery = wire.real(b"readings.battery", readings.battery)
        report.fresh = wire.flag(b"report.fresh", report.fresh)
        report.attitude = wire.quaternion(b"report.attitude", report.attitude)
        report.velocity = wire.vector(b"report.velocity", report.velocity)
        report.height = wire.real(b"report.height", report.height)

    def report(self, wire: Wire) -> None:
        """It has no estimate of the roll and pitch rates."""
        companion, state = self.companion, self.companion.state
        wire.reals(b"channels", companion.channels)
        wire.integer(b"phase", companion.phase)
        wire.flag(b"ready", companion.ready)
        report_estimate(wire, state, Vector3(nan, nan, state.angular_velocity.z))
        report_explorer(wire, companion.explorer)

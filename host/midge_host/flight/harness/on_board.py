"""All that a board's interpreter sees of a prebuilt harness. Importing the harness itself would fill its heap."""

from midge.subset import tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge_host.flight.harness.autopilot import AutopilotHarness
    from midge_host.flight.harness.stack import StackHarness


class Stepper:
    _harness: "StackHarness | AutopilotHarness"

    def __init__(self, harness: "StackHarness | AutopilotHarness") -> None:
        self._harness = harness

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        self._harness.step(inbox, outbox)

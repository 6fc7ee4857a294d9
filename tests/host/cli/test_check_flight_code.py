"""`midge check` on classes that have no tick, since the flight stack calls them."""

import pytest

from command_line import midge
from firmware.own.own_flights import EXAMPLES

pytestmark = pytest.mark.long


def test_a_controller_and_a_mode_are_checked_in_a_stack(tmp_path):
    result = midge("check", EXAMPLES / "indi.py", EXAMPLES / "figure_eight.py")
    assert (result.exit_code, result.output) == (0, "In the subset, and ready to fly: Indi, FigureEight.\n")
    lines = (EXAMPLES / "indi.py").read_text("utf-8").splitlines()
    at = next(number for number, line in enumerate(lines, 1) if "def track_rates" in line)
    lines.insert(at, "        self.seen = {setpoint.lift: 1}")
    (tmp_path / "spoilt.py").write_text("\n".join(lines), "utf-8")
    result = midge("check", tmp_path / "spoilt.py")
    assert result.exit_code == 1
    assert f"spoilt.py:{at + 1}:" in result.output


MODE = """
from midge.declare import Parameter

def ramp(time):
    return 2.0 * time

class Mine:
    needs = 0

    def __init__(self):
        self.gain, self.shape = Parameter("GAIN", 1.0), ramp

    def enter(self, state, setpoint):
        pass

    def update(self, state, sticks, setpoint, dt):
        {}
        return True
"""
FILTER = """
class Mine:
    def __init__(self):
        self.attitude = (1.0, 0.0, 0.0, 0.0)

    def update(self, sample):
        self.attitude = (1.0, sample.gyro.x, 0.0, 0.0)
"""
PARSER = """
class Mine:
    def parse(self, data, at, end, readings):
        readings.down = float(bytes(data[at:end]))
        return end
"""
POLLER = """
from midge.signals import DOWN
from midge.subset import tick

class Mine:
    @tick
    def poll(self, readings):
        readings.fresh |= DOWN
"""


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (MODE.format("setpoint.yaw = 1.0"), "Setpoint has no 'yaw'; it has acceleration,"),
        (MODE.format("setpoint.heading = self.gain * dt"), "use its fields, such as .value"),
        (MODE.format("setpoint.heading = state.position[2]"), "use its fields, such as .x"),
        (MODE.format("setpoint.heading = self.shape(dt)"), "Mine.shape cannot be prebuilt"),
        (FILTER, "ImuSample has no 'gyro'; it has accelerometer,"),
        (PARSER, "bytes() allocates"),
        (POLLER, "`readings: Readings`"),
    ],
    ids=["a misspelt field", "a parameter", "an index", "a function", "a filter", "a parser", "a driver"],
)
def test_a_slip_is_refused_with_advice_that_can_be_followed(tmp_path, source, advice):
    (tmp_path / "mine.py").write_text(source, "utf-8")
    result = midge("check", tmp_path / "mine.py")
    assert (result.exit_code, advice in result.output) == (1, True), result.output


@pytest.mark.parametrize(("name", "exit_code"), [("plots.py", 0), ("main.py", 1)])
def test_a_scripts_own_block_may_import_what_only_a_computer_has_unless_the_board_runs_it(tmp_path, name, exit_code):
    (tmp_path / name).write_text('if __name__ == "__main__":\n    import matplotlib\n', "utf-8")
    assert midge("check", tmp_path / name).exit_code == exit_code

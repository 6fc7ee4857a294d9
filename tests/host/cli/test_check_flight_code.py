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

"""A board's own log, against the truth of the test stand that flew it."""

import re

import pytest

from command_line import midge
from host.vehicle.piloting import ARM, LOW, THROTTLE, height, lift_off, unix_stand


@pytest.mark.long
def test_the_report_of_a_hop_has_it_as_long_as_it_was(tmp_path):
    with unix_stand("pico-outdoor") as stand:
        floor = height(stand)
        lift_off(stand, 0.1)
        rose = stand.time
        stand.channels[THROTTLE] = 1750
        stand.run(1.0)
        stand.channels[THROTTLE] = LOW
        assert stand.run(6.0, lambda _: height(stand) < floor + 0.01)
        aloft = stand.time - rose
        stand.run(0.5)
        stand.channels[ARM] = LOW
        assert stand.run(10.0, lambda _: "flight-0001.midge" in stand.files)
        stand.run(2.0)
        (tmp_path / "hop.midge").write_bytes(stand.files["flight-0001.midge"])
    assert midge("report", tmp_path / "hop.midge").exit_code == 0
    found = re.findall(r"([\d.]+) s</td><td>(Lift-off|Touchdown)<", (tmp_path / "hop.html").read_text("utf-8"))
    assert [text for _, text in found] == ["Lift-off", "Touchdown"]
    assert float(found[1][0]) - float(found[0][0]) == pytest.approx(aloft, abs=0.4)

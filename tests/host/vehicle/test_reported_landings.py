"""A board's own log, against the truth of the SITL bench that flew it."""

import re

import pytest

from command_line import midge
from host.vehicle.piloting import ARM, LOW, THROTTLE, height, lift_off, unix_bench


@pytest.mark.long
def test_the_report_of_a_hop_has_it_as_long_as_it_was(tmp_path):
    with unix_bench("pico-outdoor") as bench:
        floor = height(bench)
        lift_off(bench, 0.1)
        rose = bench.time
        bench.channels[THROTTLE] = 1750
        bench.run(1.0)
        bench.channels[THROTTLE] = LOW
        assert bench.run(6.0, lambda _: height(bench) < floor + 0.01)
        aloft = bench.time - rose
        bench.run(0.5)
        bench.channels[ARM] = LOW
        assert bench.run(10.0, lambda _: "flight-0001.midge" in bench.files)
        bench.run(2.0)
        (tmp_path / "hop.midge").write_bytes(bench.files["flight-0001.midge"])
    assert midge("report", tmp_path / "hop.midge").exit_code == 0
    found = re.findall(r"([\d.]+) s</td><td>(Lift-off|Touchdown)<", (tmp_path / "hop.html").read_text("utf-8"))
    assert [text for _, text in found] == ["Lift-off", "Touchdown"]
    assert float(found[1][0]) - float(found[0][0]) == pytest.approx(aloft, abs=0.4)

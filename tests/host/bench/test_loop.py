"""Which vehicles `midge bench` can fly. The Unix bench stands in for the firmware here."""

import pytest

from compiled import needs_unix_port
from host.vehicle.piloting import height
from midge_host.bench import loop
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import load_board
from tools.targets.test_board_parts import edited

pytestmark = pytest.mark.long

COMPASS = '[compass]\npart = "qmc5883"\nforward = "x"\nup = "z"'


@needs_unix_port
@pytest.mark.parametrize(
    ("name", "changes"),
    [("pico-minimal", ("[receiver]", "[barometer]\n[receiver]")), ("pico-outdoor", (COMPASS, ""))],
    ids=["no GPS", "no compass"],
)
def test_a_vehicle_with_a_barometer_and_no_gps_or_no_compass_lifts_off(tmp_path, monkeypatch, name, changes):
    monkeypatch.setitem(loop.BENCHES, "rp2040", UnixBench)
    monkeypatch.setattr(loop, "flashed_files", lambda board, _, parameters: flashed_files(board, "x64", parameters))
    with loop.bench_for(edited(tmp_path, name, *changes)) as bench:
        loop.piloting.arm(bench, loop.HIGH)
        loop.piloting.climb(bench)
        bench.run(2.0)
        assert 0.8 < height(bench) < 2.5


def test_a_vehicle_that_would_not_be_flashed_is_not_flown():
    with pytest.raises(MidgeError, match="bytes of heap, but pico-indoor allows 191,000"):
        loop.bench_for(load_board("pico-indoor", on="pico-w"))

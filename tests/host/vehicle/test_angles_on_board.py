"""Angles with units, through `midge param` and at the REPL of a flashed vehicle."""

import math

import pytest

from command_line import midge
from compiled import needs_unix_port
from host.vehicle.piloting import board_named
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_host.vehicle.setup import parameter_file
from midge_host.vehicle.setup.bench import Bench
from midge_tools.device.connection import Connection

pytestmark = needs_unix_port


def test_a_board_takes_degrees_and_refuses_a_bare_declination(tmp_path):
    board, saved = board_named("pico-minimal"), tmp_path / "quad.param"
    flashed = {path: data for path, data in flashed_files(board, "x64").items() if path != "main.py"}
    with UnixBench(board, flashed) as bench, bench.plugged_in(speed=50.0) as port:
        assert "write 3deg" in midge("param", "--port", port, "DECLINATION=3").stderr
        result = midge("param", "--port", port, "DECLINATION=-60deg", "MAX_TILT=70°", "--save", saved)
        assert "Warning: DECLINATION is -60°" in result.stderr
        assert parameter_file.read(saved) == pytest.approx({"MAX_TILT": math.radians(70), "DECLINATION": -math.pi / 3})
        with Connection(port) as connection:
            Bench(connection).parameters()
            connection.execute("parameters['DECLINATION'] = '3°'; parameters['MAX_TILT'] = '70deg'")
            assert float(connection.execute("print(parameters['DECLINATION'])")) == pytest.approx(math.pi / 60)
            assert "write 2deg" in connection.execute("write_parameters({'DECLINATION': 2})")

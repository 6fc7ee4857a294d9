"""The examples' controller, attitude filter and mode, from their board file."""

import ast

import numpy as np
import pytest

from firmware.own.own_flights import EXAMPLES, hovering
from midge.autopilot import modes
from midge_host.formats.ulog.recorded import read_flight
from midge_tools.targets.boards import load_board

BOARD = load_board(EXAMPLES / "own-code.toml")


@pytest.mark.parametrize("file", sorted(EXAMPLES.rglob("*.py")), ids=lambda file: file.name)
def test_no_example_imports_anything_private(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [getattr(node, "module", ""), *(alias.name for alias in node.names)]
            assert not [part for name in names for part in name.split(".") if part.startswith("_")]


def test_they_fly_a_lemniscate_of_the_size_that_is_set_and_log_it(tmp_path):
    with hovering(BOARD, parameters={"EIGHT_SIZE": 4.0}) as flight:
        start = flight.time
        assert flight.commander.set_mode(modes.FIRST_OWN)
        assert flight.advance(25.0, lambda now: now.mode == modes.GO_TO)
        east, north, _ = (path := flight.record.estimate.position[flight.record.t >= start]).T - path[0, :, None]
        assert (east.min(), east.max(), north.min(), north.max()) == pytest.approx((-4, 4, -2, 2), abs=0.35)
        phase = np.linspace(0.0, 2.0 * np.pi, 2000)[:, None]
        assert np.hypot(east - 4.0 * np.sin(phase), north - 2.0 * np.sin(2.0 * phase)).min(axis=0).max() < 0.4
        assert not flight.stack.status.failsafe
        flight.commander.disarm(True)
        with open(flight.stack.recorder.save(str(tmp_path)), "rb") as file:  # noqa: PTH123
            log, _ = read_flight(file.read(), "log")
    assert log.parameters["EIGHT_SIZE"] == 4.0
    assert log.series["own.eight_phase"].values[-1] == pytest.approx(2.0 * np.pi, abs=1e-3)

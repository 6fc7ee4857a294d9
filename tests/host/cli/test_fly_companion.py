"""`midge fly ROOM --companion`."""

import json
import runpy

import pytest
from click.testing import CliRunner

from midge_host.cli import main
from midge_host.formats.maps.room import DEMO_ROOM
from shared_data import DATA, needs_data


def fly(*arguments):
    return CliRunner().invoke(main, ["fly", *map(str, arguments)], catch_exceptions=False)


@needs_data
def test_it_maps_the_room_comes_home_and_disarms(tmp_path):
    assert fly("--companion", DEMO_ROOM, "--out", tmp_path, "--heading", 30, "--seed", 4).exit_code == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    score = runpy.run_path(DATA.parent / "score.py")["score_room"](DEMO_ROOM, tmp_path)
    assert (summary["outcome"], summary["landed"], summary["settings"]["companion"]) == ("explored", True, True)
    assert summary["distance_from_start_m"] < 0.5
    assert (score["contacts"], score["windows_mapped"]) == (0, score["windows"])
    assert min(score["walls_mapped"], score["floor_mapped"]) >= 0.9
    assert score["worst_drift_m"] <= 0.4
    assert "Explorer: returning" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--companion"], "in a room"), ([DEMO_ROOM, "--sticks", "velocity"], "with --companion")],
)
def test_a_flag_that_would_have_no_effect_is_refused(tmp_path, flags, words):
    result = fly("--out", tmp_path / "out", *flags)
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert words in result.stderr

"""The autopilot in another simulator, through the public interface alone."""

import re
import runpy
from pathlib import Path

import numpy as np

from midge_host import Vehicle

EXAMPLE = Path(__file__).parents[3] / "examples" / "mujoco_flight.py"


def test_the_autopilot_hovers_flies_a_square_and_lands_in_mujoco():
    assert not re.search(r"^(from|import) midge.*[. ]_", EXAMPLE.read_text("utf-8"), re.MULTILINE)
    hover, square = runpy.run_path(EXAMPLE)["fly"](Vehicle.load())
    assert np.linalg.norm(hover - (0.0, 0.0, 2.0), axis=1).max() < 0.8
    distances = [np.linalg.norm(square - (*corner, 2.0), axis=1) for corner in [(5, 0), (5, 5), (0, 5)]]
    assert max(map(np.min, distances)) < 0.8
    assert np.argmin(distances[0]) < np.argmin(distances[1]) < np.argmin(distances[2])
    assert np.linalg.norm(square[-1] - (0.0, 0.0, 0.05)) < 0.5
    assert len(square) < 40_000  # it disarmed itself

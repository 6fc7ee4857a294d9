"""What the set-up commands work out with no board."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from midge_host.vehicle.setup import fits
from midge_host.vehicle.setup.motors import rotor_names
from midge_tools.errors import MidgeError

FIELD = np.array([0.0, 22.0, -43.0])  # µT


@pytest.mark.parametrize(
    ("turns", "spoil", "message"),
    [
        (Rotation.from_euler("z", np.linspace(0, 20, 500)[:, None]), 1.0, "every way"),
        (Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.4, (500, 3))), 1.0, "every way"),
        (Rotation.random(500, rng=0), np.linspace(0.85, 1.15, 500)[:, None], "field changed"),
        (Rotation.random(500, rng=0), 3.0, "Earth's"),
    ],
)
def test_poor_compass_data_is_refused(turns, spoil, message):
    noise = np.random.default_rng(1).normal(0.0, 0.5, (500, 3))
    with pytest.raises(MidgeError, match=message):
        fits.compass(turns.apply(FIELD) * spoil + noise + 40.0)


def test_rotors_that_share_a_place_are_numbered():
    assert rotor_names([(1, 1, 1), (1, 1, -1), (-1, 0, 1)]) == ["front left 1", "front left 2", "back"]

"""The room generator keeps its promises, by the simulator's own reading of its rooms."""

import numpy as np
import pytest
from scipy import ndimage

from midge_host.formats.maps.room import parse_room
from rooms import KINDS, generate_room


@pytest.mark.parametrize("kind", KINDS)
def test_a_room_is_closed_and_a_metre_wide_square_reaches_all_its_floor(kind):
    texts = {generate_room(seed, kind) for seed in range(12)}
    assert len(texts) == 12
    for text in texts:
        room = parse_room(text)
        width = max(map(len, room.rows))
        assert 4.0 <= max(width, len(room.rows)) * 0.25 <= 14.0
        assert room.clearance(*room.start, 1.0) > 0.549

        is_open = np.pad([[block == " " for block in row.ljust(width)] for row in room.rows], 1, constant_values=True)
        regions, _ = ndimage.label(is_open, np.ones((3, 3)))
        floor = regions == regions[int(room.start[1] / 0.25) + 1, int(room.start[0] / 0.25) + 1]
        assert not floor[0, 0]
        places = np.lib.stride_tricks.sliding_window_view(floor, (4, 4)).all(axis=(2, 3))
        assert ndimage.label(places)[1] == 1
        covered = np.zeros_like(floor)
        for row, column in np.argwhere(places):
            covered[row : row + 4, column : column + 4] = True
        assert (covered == floor).all()


def test_a_seed_always_gives_the_same_room():
    assert generate_room(5) == generate_room(5, "slanted")

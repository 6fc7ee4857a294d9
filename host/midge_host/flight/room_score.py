"""Judges an indoor flight against the room's drawing: contacts, the map's quality and drift."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.maps.blocks import POLE_RADIUS, TABLE_HEIGHT, TABLE_THICKNESS
from midge_host.formats.maps.furniture import FURNITURE, POLE, TABLE, Furniture
from midge_host.formats.maps.room import BLOCK, GLASS, WALL, Room
from midge_host.simulator.walls import HEADROOM

Points = NDArray[np.float64]  # a row for each, in m in the room's frame
Blocks = NDArray[np.bool_]  # by column and row, within a margin

_GRAZE = 0.001  # m of overlap with a wall that is not yet a contact
_HIGHEST = 2.9  # m, above which it has touched the ceiling
_MATCH = 0.3  # m from the middle of a block's face to a cell that maps it
_SMALLEST_WINDOW = 3  # blocks
_AIRBORNE, _LANDED = 0.3, 0.1  # m
_SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))
_REACH = 3  # blocks each way, beyond which no distance matters to the map
_MARGIN = 2 * _REACH + 1


@dataclass(frozen=True)
class RoomScore:
    contacts: int
    walls_mapped: float  # of the wall blocks that face the reachable floor
    false_walls: float  # of the wall and window cells: more than a block from any wall, pole or table
    floor_mapped: float  # of the reachable floor that is more than a block from any of those
    false_free: float  # of the free cells: over half a block inside a wall
    windows: int
    windows_mapped: int  # along at least half of their length
    false_window_cells: int  # more than two blocks from any glass
    final_drift_m: float
    worst_drift_m: float
    flew_and_landed: int
    distance_from_start_m: float


def score_room(
    room: Room, path: Points, believed: Points, cells: Mapping[str, Points], radius: float = 0.25, people: int = 0
) -> RoomScore:
    """`path` is the true x, y, z, `believed` the estimate at the same times, and `cells` the map's, by kind.

    radius: m, the craft's. people: its contacts with them, which the drawing cannot tell.
    """
    wall, glass, drawn_floor = (_blocks_of(room, kind) for kind in (WALL, GLASS, " " + FURNITURE))
    solid, ground = wall | glass, path[:, :2]
    standing = solid | _blocks_of(room, POLE + TABLE)
    floor = _connected(drawn_floor, tuple(_block_at(ground[:1], solid)[0]))
    exposed = wall & np.any([_beside(floor, side) for side in _SIDES], axis=0)
    open_floor = floor.copy()
    open_floor[floor] = _distances((np.argwhere(floor) - _MARGIN + 0.5) * BLOCK, standing) > BLOCK
    panes = [pane for pane in _regions(glass) if pane.sum() >= _SMALLEST_WINDOW]

    free, marks = cells["free"], np.vstack([cells["wall"], cells["window"]])
    seen_glass = _faces_mapped(cells["window"], floor)
    touching = (_distances(ground, solid, math.ceil(radius / BLOCK)) < radius - _GRAZE) | (path[:, 2] > _HIGHEST)
    touching |= _touches_furniture(room.furniture, path, radius - _GRAZE)
    drift = np.hypot(*(believed[:, :2] - ground).T)
    return RoomScore(
        contacts=int((np.diff(touching.astype(int), prepend=0) > 0).sum()) + people,
        walls_mapped=_share(_faces_mapped(cells["wall"], floor)[exposed]),
        false_walls=_share(_distances(marks, standing) > BLOCK),
        floor_mapped=_share(_marked(free, floor, (0, 0), BLOCK)[open_floor]),
        false_free=_share((_distances(free, exposed) == 0) & (_distances(free, floor) > BLOCK / 2)),
        windows=len(panes),
        windows_mapped=sum(_share(seen_glass[pane]) >= 0.5 for pane in panes),
        false_window_cells=int((_distances(cells["window"], glass) > 2 * BLOCK).sum()),
        final_drift_m=float(drift[-1]),
        worst_drift_m=float(drift.max()),
        flew_and_landed=int(path[:, 2].max() > _AIRBORNE and path[-1, 2] < _LANDED),
        distance_from_start_m=float(np.hypot(*(ground[-1] - ground[0]))),
    )


def _touches_furniture(furniture: Furniture, path: Points, radius: float) -> Blocks:
    ground, height = path[:, :2], path[:, 2]
    touching: Blocks = np.zeros(len(path), bool)
    underside = TABLE_HEIGHT - TABLE_THICKNESS
    for places, tallest in ((furniture.poles, math.inf), (furniture.legs, underside)):
        for place in places:
            touching |= (np.hypot(*(ground - place).T) < radius + POLE_RADIUS) & (height < tallest)
    is_level = (underside - HEADROOM + _GRAZE < height) & (height < TABLE_HEIGHT + HEADROOM - _GRAZE)
    for edges in furniture.tops:
        touching |= (np.hypot(*(ground - np.clip(ground, edges[:2], edges[2:])).T) < radius) & is_level
    return touching


def _share(flags: Blocks) -> float:
    return float(flags.mean()) if flags.size else 0.0


def _blocks_of(room: Room, kinds: str) -> Blocks:
    width = max(map(len, room.rows))
    drawing = np.array([list(row.ljust(width, "?")) for row in room.rows]).T
    return np.pad(np.isin(drawing, list(kinds)), _MARGIN)


def _block_at(points: Points, blocks: Blocks) -> NDArray[np.int64]:
    """A point far outside the drawing is given the nearest block of the margin."""
    inside = np.clip(np.floor(points / BLOCK) + _MARGIN, 0, np.array(blocks.shape) - 1)
    return np.asarray(inside, np.int64)


def _neighbours(points: Points, blocks: Blocks, reach: int = _REACH) -> Iterator[tuple[NDArray[np.int64], Points]]:
    """For each offset within reach: that neighbour of each point's block, and its centre."""
    own = _block_at(points, blocks)
    for offset in product(range(-reach, reach + 1), repeat=2):
        index = np.clip(own + offset, 0, np.array(blocks.shape) - 1)
        yield index, (index - _MARGIN + 0.5) * BLOCK


def _distances(points: Points, blocks: Blocks, reach: int = _REACH) -> Points:
    """From each point to the nearest of the blocks; `inf` if none is within `reach` blocks."""
    nearest = np.full(len(points), np.inf)
    for index, centres in _neighbours(points, blocks, reach):
        gaps = np.hypot(*np.maximum(abs(points - centres) - BLOCK / 2, 0.0).T)
        np.minimum(nearest, gaps, out=nearest, where=blocks[tuple(index.T)])
    return nearest


def _marked(marks: Points, like: Blocks, side: tuple[int, int], radius: float) -> Blocks:
    """The blocks that have a mark near the middle of that side, or for (0, 0), near their centre."""
    found = np.zeros_like(like)
    for index, centres in _neighbours(marks, like):
        is_near = np.hypot(*(marks - (centres + np.array(side) * BLOCK / 2)).T) <= radius
        found[tuple(index[is_near].T)] = True
    return found


def _faces_mapped(marks: Points, floor: Blocks) -> Blocks:
    return np.asarray(np.any([_marked(marks, floor, side, _MATCH) & _beside(floor, side) for side in _SIDES], axis=0))


def _beside(blocks: Blocks, side: tuple[int, int]) -> Blocks:
    """Those that have one of the blocks on that side."""
    return np.roll(blocks, (-side[0], -side[1]), axis=(0, 1))


def _connected(blocks: Blocks, start: tuple[int, ...]) -> Blocks:
    region, pending = np.zeros_like(blocks), [start]
    region[start] = True
    while pending:
        column, row = pending.pop()
        for next_to in ((column + east, row + north) for east, north in _SIDES):
            if blocks[next_to] and not region[next_to]:
                region[next_to] = True
                pending.append(next_to)
    return region


def _regions(blocks: Blocks) -> Iterator[Blocks]:
    left = blocks.copy()
    for start in map(tuple, np.argwhere(blocks)):
        if left[start]:
            yield (region := _connected(blocks, start))
            left &= ~region

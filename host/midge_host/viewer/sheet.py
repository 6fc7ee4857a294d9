"""A room that can be redrawn. Places are in m, in the frame of the room as it was loaded."""

import math
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.maps.blocks import PERSON_RADIUS, POLE_RADIUS
from midge_host.formats.maps.furniture import FURNITURE
from midge_host.formats.maps.room import BLOCK, GLASS, MOST_BLOCKS, WALL, Room
from midge_host.simulator.space import CLEAR, OPAQUE
from midge_host.viewer.view import Answer, new_edition

Place = Sequence[float]

BRUSHES = {"floor": 0, "wall": OPAQUE, "window": CLEAR}

_MARGIN = 32  # blocks of floor around the room, to draw on
_MOST_STROKES = 100  # that can be undone
_SYMBOLS = {0: " ", OPAQUE: WALL, CLEAR: GLASS}


class Sheet:
    def __init__(self, room: Room, name: str, radius: float) -> None:
        """radius: m, the craft's."""
        width = max(map(len, room.rows))
        drawn = "".join(row.ljust(width) for row in room.rows).encode()
        across, along = (min(_MARGIN, (MOST_BLOCKS - side) // 2) for side in (width, len(room.rows)))
        symbols = np.pad(np.frombuffer(drawn, np.uint8).reshape(-1, width), [(along, along), (across, across)])
        self.blocks = np.select([symbols == ord(WALL), symbols == ord(GLASS)], [OPAQUE, CLEAR]).astype(np.uint8)
        self.furniture = room.furniture  # which cannot be redrawn
        self._furnished = symbols * np.isin(symbols, list(FURNITURE.encode()))  # its symbols, and elsewhere 0
        self.corner = np.array([across, along]) * -BLOCK  # of the sheet, which is the simulator's origin
        self.start = np.array(room.start)
        self.name, self._radius = name, radius
        self.edition = new_edition()
        self._identity = uuid.uuid4().hex  # a page frames each new room, also from a server that was started again
        self._strokes: deque[dict[tuple[int, int], int]] = deque(maxlen=_MOST_STROKES)  # what each one's blocks were
        self._stroke: dict[tuple[int, int], int] = {}  # the latest, which joins them once it changes a block

    def room(self) -> Room:
        """The whole sheet, for the simulator."""
        return self._part(0, 0, *self.blocks.shape)

    def drawn_part(self, reach: float = MOST_BLOCKS * BLOCK) -> Room:
        """The part that is drawn on, as far as `reach` m each way from the start."""
        (bottom, left, top, right), (column, row) = self._used(), self._block_at(self.start.tolist())
        most = round(reach / BLOCK)
        near = (
            max(bottom, row - most),
            max(left, column - most),
            min(top, row + most + 1),
            min(right, column + most + 1),
        )
        return self._part(*((bottom, left, top, right) if self.furniture.walks else near))  # a path cannot be cut

    def describe(self) -> Answer:
        bottom, left, top, right = self._used()
        return {
            "name": self.name,
            "identity": self._identity,
            "corner": self.corner,
            "size": BLOCK,
            "columns": self.blocks.shape[1],
            "cells": self.blocks.tobytes(),
            "furniture": {**asdict(self.furniture), "poleRadius": POLE_RADIUS, "personRadius": PERSON_RADIUS},
            "start": self.start,
            "strokes": len(self._strokes),
            "bounds": [self.corner + np.array(place) * BLOCK for place in ((left, bottom), (right, top))],
        }

    def is_solid(self, place: Place) -> bool:
        column, row = self._block_at(place)
        return self._contains(column, row) and bool(self.blocks[row, column])

    def centres(self, chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        return np.asarray(self.corner + (np.argwhere(chosen)[:, ::-1] + 0.5) * BLOCK)

    def begin_stroke(self) -> None:
        self._stroke = {}

    def paint(self, start: Place, end: Place, kind: int, craft: Place) -> str | None:
        """Nothing is built on the craft or its start. Says why, if some of the line was left out."""
        note = None
        for column, row in _line(self._block_at(start), self._block_at(end)):
            if not self._contains(column, row):
                note = "Walls can be drawn only on the grid." if kind else None
            elif self._furnished[row, column]:
                note = "Poles, tables and people's paths can be changed only in the room's file."
            elif self._is_in_the_way(column, row, kind, craft):
                note = "A wall cannot stand on the vehicle, or on its start."
            elif self.blocks[row, column] != kind:
                if not self._stroke:
                    self._strokes.append(self._stroke)
                self._stroke.setdefault((column, row), int(self.blocks[row, column]))
                self.blocks[row, column], self.edition = kind, new_edition()
        return note

    def why_no_undo(self, craft: Place) -> str | None:
        if not self._strokes:
            return "There is nothing to undo."
        if any(self._is_in_the_way(*block, kind, craft) for block, kind in self._strokes[-1].items()):
            return "The vehicle is where that wall stood. Move it, and undo again."
        return None

    def undo(self) -> None:
        for (column, row), kind in self._strokes.pop().items():
            self.blocks[row, column] = kind
        self._stroke, self.edition = {}, new_edition()

    def _is_in_the_way(self, column: int, row: int, kind: int, craft: Place) -> bool:
        if self.blocks[row, column] or not kind:
            return False
        low = self.corner + np.array([column, row]) * BLOCK
        places = np.array([craft, self.start])
        return bool(np.linalg.norm(places - np.clip(places, low, low + BLOCK), axis=1).min() < self._radius + 0.01)

    def _block_at(self, place: Place) -> tuple[int, int]:
        return math.floor((place[0] - self.corner[0]) / BLOCK), math.floor((place[1] - self.corner[1]) / BLOCK)

    def _contains(self, column: int, row: int) -> bool:
        return 0 <= row < self.blocks.shape[0] and 0 <= column < self.blocks.shape[1]

    def _used(self) -> tuple[int, int, int, int]:
        """The first row and column with a block or the start, and those after the last."""
        column, row = self._block_at(self.start.tolist())
        used = self.blocks | self._furnished
        rows, columns = ([at, *np.flatnonzero(used.any(axis)).tolist()] for at, axis in ((row, 1), (column, 0)))
        return min(rows), min(columns), max(rows) + 1, max(columns) + 1

    def _part(self, bottom: int, left: int, top: int, right: int) -> Room:
        drawn = self.blocks[bottom:top, left:right] | self._furnished[bottom:top, left:right]
        rows = tuple(row.tobytes().decode().translate(_SYMBOLS) for row in drawn)
        east, north = self.start - self.corner - np.array([left, bottom]) * BLOCK
        return Room(rows, (float(east), float(north)), self.name)


def _line(start: tuple[int, int], end: tuple[int, int]) -> Iterator[tuple[int, int]]:
    """Each block shares a side with the last, so that no ray slips between them."""
    (column, row), across, along = start, end[0] - start[0], end[1] - start[1]
    yield start
    while (column, row) != end:
        if (2 * abs(column - start[0]) + 1) * abs(along) < (2 * abs(row - start[1]) + 1) * abs(across):
            column += 1 if across > 0 else -1
        else:
            row += 1 if along > 0 else -1
        yield column, row

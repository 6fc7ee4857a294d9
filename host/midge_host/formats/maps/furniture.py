"""What a room's drawing holds besides walls: thin poles, tables, and people who walk. Places are in m."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

from midge_host.formats.maps.blocks import BLOCK

POLE = "|"
TABLE = "="
PERSON = "@"
PATH = ":"
FURNITURE = POLE + TABLE + PERSON + PATH

Place = tuple[float, float]
Block = tuple[int, int]  # column, and row from the south
Refusal = Callable[[Block, str], Exception]

_INSET = 0.05  # m from a table's edges to the middle of its leg
_SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))
_CORNERS = tuple(product((-1, 1), repeat=2))


@dataclass(frozen=True)
class Furniture:
    poles: tuple[Place, ...]
    tops: tuple[tuple[float, float, float, float], ...]  # west, south, east and north of each table's row of blocks
    legs: tuple[Place, ...]
    walks: tuple[tuple[Place, ...], ...]  # for each person, the centres of their blocks in order


def find_furniture(rows: Sequence[str], refusal: Refusal) -> Furniture:
    """`rows` run from the south. `refusal` makes the error for a problem at a block."""
    tables = _blocks(rows, TABLE)
    tops = (
        (run.start() * BLOCK, row * BLOCK, run.end() * BLOCK, (row + 1) * BLOCK)
        for row, line in enumerate(rows)
        for run in re.finditer(f"{TABLE}+", line)
    )
    legs = (
        _centre((column + east * (0.5 - _INSET / BLOCK), row + north * (0.5 - _INSET / BLOCK)))
        for (column, row), (east, north) in product(sorted(tables), _CORNERS)
        if not {(column + east, row), (column, row + north)} & tables
    )
    left = _blocks(rows, PATH)
    walks = tuple(_walk(person, left, refusal) for person in sorted(_blocks(rows, PERSON)))
    if left:
        first = min(left, key=lambda block: (-block[1], block[0]))
        raise refusal(first, f"nobody walks this path; put {PERSON!r} at one of its ends, or use a space for floor")
    return Furniture(tuple(map(_centre, sorted(_blocks(rows, POLE)))), tuple(tops), tuple(legs), walks)


def _blocks(rows: Sequence[str], kind: str) -> set[Block]:
    return {(found.start(), row) for row, line in enumerate(rows) for found in re.finditer(re.escape(kind), line)}


def _walk(block: Block, left: set[Block], refusal: Refusal) -> tuple[Place, ...]:
    """It takes the path's blocks out of `left`."""
    walk = [block]
    while ways := _beside(walk[-1], _SIDES) & left or _beside(walk[-1], _CORNERS) & left:
        if len(ways) > 1:
            raise refusal(walk[-1], f"the path forks here; draw one line of {PATH!r}, with {PERSON!r} at an end")
        left -= ways
        walk += ways
    return tuple(map(_centre, walk))


def _beside(block: Block, offsets: Sequence[tuple[int, ...]]) -> set[Block]:
    return {(block[0] + east, block[1] + north) for east, north in offsets}


def _centre(block: Place) -> Place:
    return (block[0] + 0.5) * BLOCK, (block[1] + 0.5) * BLOCK

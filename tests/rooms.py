"""Seeded, closed rooms in the text format. `python tests/rooms.py [--furnished] SEED...` prints some.

All of a room's floor can be reached by a square 1 m wide, and its start is at least 0.55 m from every wall.
Furniture leaves 1 m to each wall and to other furniture, but a person's path leads anywhere, also through doors.
"""

import sys
from random import Random

import numpy as np
from scipy import ndimage

BLOCK = 0.25  # m; every other length here is in blocks
DOOR = 4
NARROWEST, WIDEST = 16, 56  # across, the longer way
# So that a craft at 0.5 m/s can pass all the walls, and come back, in 300 s.
MOST_FLOOR = 1100  # 69 m²
MOST_WALL = 280  # 70 m of faces

SOLID, FLOOR, GLASS = 0, 1, 2
_SQUARE = np.ones((DOOR, DOOR), bool)


def generate_room(seed, kind=None, furnished=False):
    """The text of a room. Unless one of `KINDS` is named, successive seeds take them in turn.

    furnished: the same room with up to three poles, two tables and a person, where they fit.
    """
    kind = kind or KINDS[seed % len(KINDS)]
    random = Random(f"{kind} {seed}")
    while True:
        plan = _PLANS[kind](random)
        plan = np.rot90(plan[:: random.choice([1, -1])], random.randrange(4))
        plan = _without_crannies(np.pad(plan, 1))
        if _is_flyable(plan):
            drawing = _draw(plan)
            _add_windows(random, drawing, plan == FLOOR)
            _add_start(random, drawing, plan == FLOOR)
            if furnished:
                _furnish(random, drawing, plan == FLOOR)
            return "".join("".join(row).rstrip() + "\n" for row in drawing)


def write_room(folder, seed, kind=None, furnished=False):
    """Write a room into the folder, and give its path."""
    path = folder / f"{kind or KINDS[seed % len(KINDS)]}-{seed}.txt"
    path.write_text(generate_room(seed, kind, furnished), encoding="utf-8")
    return path


def _open_floor(random, shortest=14, longest=WIDEST - 2):
    return np.full((random.randint(shortest, 32), random.randint(shortest, longest)), FLOOR)


def _hall(random):
    plan = _open_floor(random)
    for _ in range(random.randint(1, 4)):
        random.choice([_add_pillar, _add_inner_wall])(random, plan)
    return plan


def _rooms(random, partition=SOLID):
    plan = _open_floor(random)
    parts = [plan]  # views
    for _ in range(random.randint(1, 4)):
        parts.sort(key=np.size)
        part = parts[-1] if parts[-1].shape[1] >= parts[-1].shape[0] else parts[-1].T
        if part.shape[1] < 17:
            break
        at, door = random.randint(8, part.shape[1] - 9), random.randint(0, len(part) - DOOR)
        part[:, at] = partition if len(parts) == 1 else random.choice([partition, SOLID])
        part[door : door + DOOR, at] = FLOOR
        parts[-1:] = [part[:, :at], part[:, at + 1 :]]
    return plan if len(parts) > 1 else _rooms(random, partition)


def _glass(random):
    return _rooms(random, GLASS)


def _ring(random):
    plan = _open_floor(random, shortest=18, longest=44)
    top, bottom, left, right = (random.randint(DOOR, 2 * DOOR) for _ in range(4))
    core = plan[top:-bottom, left:-right]
    core[:] = SOLID
    if min(core.shape) >= 10 and random.random() < 0.5:  # a room inside the ring
        core[1:-1, 1:-1] = FLOOR
        door = random.randint(1, core.shape[1] - 1 - DOOR)
        core[0, door : door + DOOR] = FLOOR
    return plan


def _ell(random):
    plan = np.full((random.randint(18, 44), random.randint(18, WIDEST - 2)), FLOOR)
    plan[random.randint(5, 14) :, random.randint(5, 14) :] = SOLID
    return plan


def _tee(random):
    plan = np.full((random.randint(18, 40), random.randint(24, WIDEST - 2)), FLOOR)
    bar, stem = random.randint(5, 14), random.randint(DOOR, 12)
    left = random.randint(5, plan.shape[1] - stem - 5)
    plan[bar:, :left] = plan[bar:, left + stem :] = SOLID
    return plan


def _slanted(random):
    """A hall with corners cut off, or a whole building askew."""
    if random.random() < 0.5:
        plan = random.choice([_open_floor, _ell])(random)
        plan = ndimage.rotate(np.pad(plan, 1), random.uniform(8.0, 45.0), order=0)
    else:
        plan = _open_floor(random)
        rows, columns = np.indices(plan.shape)
        for corner in random.sample([plan, plan[::-1], plan[:, ::-1], plan[::-1, ::-1]], random.randint(1, 3)):
            down, across = (random.uniform(0.25, 0.7) * side for side in plan.shape)
            corner[rows / down + columns / across < 1.0] = SOLID
    if random.random() < 0.4:
        _add_pillar(random, plan)
    return plan


def _add_pillar(random, plan):
    """Where it leaves 1 m all round, if such a place turns up."""
    for _ in range(20):
        height, width = random.randint(1, 4), random.randint(1, 4)
        row, column = (random.randint(DOOR, side - DOOR - 4) for side in plan.shape)
        if (plan[row - DOOR : row + height + DOOR, column - DOOR : column + width + DOOR] == FLOOR).all():
            plan[row : row + height, column : column + width] = SOLID
            return


def _add_inner_wall(random, plan):
    """It juts from an outer wall, or stands free."""
    plan = random.choice([plan, plan[::-1], plan.T, plan.T[::-1]])
    column, first = random.randint(DOOR, plan.shape[1] - DOOR - 1), random.choice([0, DOOR])
    end = random.randint(first + 4, len(plan) - DOOR)
    if (plan[: end + DOOR, column - DOOR : column + DOOR + 1] == FLOOR).all():
        plan[first:end, column] = SOLID


def _without_crannies(plan):
    """Fill the floor that is under 1 m wide, and trim the plan to one block round the rest."""
    roomy = ndimage.binary_opening(plan == FLOOR, _SQUARE)
    plan = np.where((plan == FLOOR) & ~roomy, SOLID, plan)
    rows, columns = np.nonzero(plan)
    return np.pad(plan[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1], 1)


def _is_flyable(plan):
    floor = plan == FLOOR
    faces = sum(np.diff(floor, axis=axis).sum() for axis in (0, 1))
    _, parts = ndimage.label(ndimage.binary_erosion(floor, _SQUARE))
    fits = NARROWEST <= max(plan.shape) <= WIDEST and floor.sum() <= MOST_FLOOR and faces <= MOST_WALL
    return fits and parts == 1 and _starts(floor).any()


def _starts(floor):
    return ndimage.binary_erosion(floor, np.ones((5, 5)))


def _draw(plan):
    inside = plan != SOLID
    built = ndimage.binary_fill_holes(ndimage.binary_dilation(inside, np.ones((3, 3))))
    return np.select([plan == GLASS, built & ~inside], ["&", "#"], " ")


def _add_windows(random, drawing, floor):
    """0.5 to 2 m wide, in straight walls one block thick, with wall at each end."""
    wanted = random.choice([0, 1, 2, 2, 3, 4])
    for _ in range(400):
        if not wanted:
            return
        turns = random.randrange(4)
        view, inside = np.rot90(drawing, turns), np.rot90(floor, turns)
        width = random.randint(2, 8)
        row = random.choice(np.flatnonzero(inside[1:].any(axis=1) & (inside[1:] > inside[:-1]).any(axis=1)).tolist())
        column = random.randint(1, view.shape[1] - width - 1)
        pane, framed = slice(column, column + width), slice(column - 1, column + width + 1)
        is_thin = row == 0 or (view[row - 1, framed] == " ").all()
        if is_thin and (view[row, framed] == "#").all() and inside[row + 1, framed].all():
            view[row, pane] = "&"
            wanted -= 1


def _add_start(random, drawing, floor):
    starts = _starts(floor)
    if not (starts[3, 3] and random.random() < 0.5):  # the default start is in that block
        drawing[tuple(random.choice(np.argwhere(starts).tolist()))] = "S"


def _furnish(random, drawing, floor):
    free, start = floor.copy(), tuple(np.argwhere(drawing == "S")[0]) if "S" in drawing else (3, 3)
    is_by_start = np.zeros_like(floor)
    is_by_start[start] = True
    is_by_start = ndimage.binary_dilation(is_by_start, np.ones((7, 7)))
    for symbol in "|=||=":
        shape = (1, 1) if symbol == "|" else random.choice([(3, 5), (5, 3), (3, 3)])
        fits = ndimage.binary_erosion(free, np.ones(np.add(shape, 2 * DOOR)))
        fits &= ~ndimage.binary_dilation(is_by_start, np.ones(shape))
        if fits.any():
            row, column = np.subtract(random.choice(np.argwhere(fits).tolist()), np.floor_divide(shape, 2))
            place = slice(row, row + shape[0]), slice(column, column + shape[1])
            drawing[place], free[place] = symbol, False
    _add_person(random, drawing, ndimage.binary_erosion(free, np.ones((3, 3))) & ~is_by_start)


def _add_person(random, drawing, walkable):
    """On a shortest way between two places, so that it never runs beside itself."""
    if not walkable.any():
        return
    pending = [tuple(random.choice(np.argwhere(walkable).tolist()))]
    before = {pending[0]: None}
    for row, column in pending:
        for block in ((row + 1, column), (row, column + 1), (row - 1, column), (row, column - 1)):
            if walkable[block] and block not in before:
                before[block] = row, column
                pending.append(block)
    block = random.choice(pending[len(pending) // 2 :])
    drawing[block] = "@"
    while block := before[block]:
        drawing[block] = ":"


_PLANS = {
    "rooms": _rooms,
    "hall": _hall,
    "ring": _ring,
    "glass": _glass,
    "ell": _ell,
    "slanted": _slanted,
    "tee": _tee,
}
KINDS = tuple(_PLANS)

if __name__ == "__main__":
    for argument in sys.argv[1:]:
        if argument != "--furnished":
            print(generate_room(int(argument), furnished="--furnished" in sys.argv))

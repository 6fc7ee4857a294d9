"""Makes the localiser's calls from a table, a row for each, so that a whole flight runs in compiled code."""

from midge.navigation.localiser import Localiser
from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import State
from midge.subset import Floats, tick

MOVE, OBSERVE, WORK = 0, 1, 2
# The columns. FIRST and SECOND are the call's numbers: `dt`, or `bearing` and `distance`.
KIND, FIRST, SECOND, KNOWN, X, Y, QW, QZ, COLUMNS = range(9)


@tick
def call(localiser: Localiser, state: State, kind: int, first: float, second: float) -> None:
    if kind == MOVE:
        localiser.move(state, first)
    elif kind == OBSERVE:
        localiser.observe(first, second)
    else:
        localiser.work()


@tick
def replay(localiser: Localiser, state: State, table: Floats) -> None:
    """Writes the localiser's x, y and heading over each row's X, Y and QZ."""
    for row in range(0, len(table), COLUMNS):
        state.known = int(table[row + KNOWN])
        state.position = Vector3(table[row + X], table[row + Y], 0.0)
        state.attitude = Quaternion(table[row + QW], 0.0, 0.0, table[row + QZ])
        call(localiser, state, int(table[row + KIND]), table[row + FIRST], table[row + SECOND])
        table[row + X], table[row + Y], table[row + QZ] = localiser.x, localiser.y, localiser.heading

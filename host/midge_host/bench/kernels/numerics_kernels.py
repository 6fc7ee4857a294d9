"""Ticks that `midge bench` times to show what the numerics cost. This runs on a board, as a user's module would."""

from midge.numerics.linalg import Cholesky, Matrix
from midge.numerics.spatial import SE3, ZERO, Twist, Vector3
from midge.subset import Floats, floats, tick


class Solver:
    """Factors a 6 × 6 positive definite matrix, and solves with it."""

    solution: Floats
    _matrix: Matrix
    _factors: Cholesky

    def __init__(self) -> None:
        self.solution = floats(6)
        self._matrix = Matrix.from_rows([[1.0 / (1 + i + j) + (i == j) for j in range(6)] for i in range(6)])
        self._factors = Cholesky(6)

    @tick
    def solve(self, b: Floats) -> int:
        self._factors.factor(self._matrix)
        return self._factors.solve(b, self.solution)


class Mover:
    """Moves a pose by a twist, and gives the result as a twist."""

    result: Twist
    _pose: SE3

    def __init__(self) -> None:
        self.result = Twist(ZERO, ZERO)
        self._pose = SE3.exp(Twist(Vector3(1.0, -2.0, 0.5), Vector3(0.3, 0.4, -0.5)))

    @tick
    def move(self, twist: Twist) -> None:
        self.result = (self._pose * SE3.exp(twist)).log()

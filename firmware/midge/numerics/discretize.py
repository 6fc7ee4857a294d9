"""Turns the continuous model dx/dt = A x + B u + w into steps of `dt`. Any number may be one of autodiff's."""

from midge.numerics._arguments import as_number
from midge.numerics._scalar import isfinite, real
from midge.numerics.errors import NonFiniteError, NumericsError, OrderError, ShapeError
from midge.numerics.linalg._lists import as_columns, as_square, as_symmetric, require, require_finite
from midge.numerics.linalg._matrix import Matrix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Rows = Iterable[Iterable[float]] | Matrix
    Table = list[list[float]]


def zero_order_hold(a: "Rows", b: "Rows | Iterable[float]", dt: float) -> "tuple[Table, list[Any]]":
    """F and G for x' = F x + G u, with u held over the step. A may be singular. If B is a vector, so is G."""
    system, dt = as_square(a, "A"), _not_negative(dt, "dt")
    size = system.rows
    inputs, is_vector = as_columns(b, size, "B")
    # An input that is held is a state that does not change: exp([[A, B], [0, 0]] dt) = [[F, G], [0, I]].
    block = Matrix(size + inputs.columns, size + inputs.columns, as_list=True)
    for i in range(size):
        for j in range(block.columns):
            block[i, j] = system[i, j] if j < size else inputs[i, j - size]
    rows = _exponential(block, dt).to_rows()[:size]
    return [row[:size] for row in rows], [row[size] if is_vector else row[size:] for row in rows]


def van_loan(a: "Rows", q: "Rows", dt: float) -> "tuple[Table, Table]":
    """F, and the covariance that one step gains from white noise w of spectral density Q (Van Loan, 1978)."""
    from midge.numerics.linalg._exponential import largest_row_sum

    system, density, dt = as_square(a, "A"), as_symmetric(q, name="Q"), _not_negative(dt, "dt")
    size = system.rows
    if density.rows != size:
        raise ShapeError(f"Q must be {size} by {size}, as A is, not {density.rows} by {density.rows}")

    # The method goes through exp(-A dt), which is huge for a fast, stable mode. So take a short step, and double it.
    speed, doublings = largest_row_sum(system), 0
    require_finite([speed * dt])
    while speed * real(dt) > 1.0:
        dt = dt * 0.5
        doublings += 1

    # exp([[-A, Q], [0, Aᵀ]] dt) = [[F⁻¹, F⁻¹ covariance], [0, Fᵀ]]
    block = Matrix(2 * size, 2 * size, as_list=True)
    for i in range(size):
        for j in range(size):
            block[i, j], block[i, size + j], block[size + i, size + j] = -system[i, j], density[i, j], system[j, i]
    block = _exponential(block, dt)
    transition, covariance, work, carried = (Matrix(size, size, as_list=True) for _ in range(4))
    for i in range(size):
        for j in range(size):
            transition[i, j], work[i, j] = block[size + j, size + i], block[i, size + j]
    transition.multiply(work, covariance)

    for _ in range(doublings):  # the first half's noise is carried through the second, which adds as much again
        transition.multiply(covariance, work)
        work.multiply_transposed(transition, carried)
        covariance.add(carried, covariance)
        dt = dt * 2.0
        transition = _exponential(system, dt)  # squaring it here would round the slow modes away
    covariance.symmetrize()
    require_finite(covariance.data)
    return transition.to_rows(), covariance.to_rows()


def discrete_white_noise(
    dim: int, dt: float = 1.0, variance: float = 1.0, block_size: int = 1, order_by_dim: bool = True
) -> "Table":
    """The process noise of a position and its derivatives, `dim` states in all, as FilterPy's Q_discrete_white_noise.

    `variance` is that of an acceleration held over the step if `dim` is 2, and of the last state's change if it is 3
    or 4. For `block_size` axes the states run x, x', y, y', or without `order_by_dim`, x, y, x', y'.
    """
    if dim not in (2, 3, 4):
        raise OrderError(f"dim must be 2, 3 or 4, not {dim}")
    if not (isinstance(block_size, int) and block_size > 0):
        raise ShapeError(f"block_size must be a positive int, not {block_size!r}")
    dt, variance = _not_negative(dt, "dt"), _not_negative(variance, "variance")
    gains = [dt * dt * dt / 6.0, dt * dt / 2.0, dt, 1.0]
    gains = gains[1:3] if dim == 2 else gains[1:] if dim == 3 else gains
    if order_by_dim:
        states = [(axis, gain) for axis in range(block_size) for gain in gains]
    else:
        states = [(axis, gain) for gain in gains for axis in range(block_size)]
    rows = [[gain * other * variance if axis == same else 0.0 for same, other in states] for axis, gain in states]
    require_finite(entry for row in rows for entry in row)
    return rows


def _not_negative(given: float, name: str) -> float:
    number: float = as_number(given, name)
    if not isfinite(number):
        raise NonFiniteError(f"{name} must be finite, not {real(number)}")
    if real(number) < 0.0:
        raise NumericsError(f"{name} cannot be negative, as {real(number)} is")
    return number


def _exponential(a: Matrix, dt: float) -> Matrix:
    from midge.numerics.linalg._exponential import Exponential

    result = Matrix(a.rows, a.rows, as_list=True)
    result.add(a, result, dt)
    require(Exponential(a.rows, as_list=True).compute(result, result))
    return result

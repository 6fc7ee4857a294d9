"""Two results that have derivatives where the factorisations behind them do not. Only duals load this."""

from midge.numerics._scalar import real
from midge.numerics.linalg._functions import lstsq, matmul, svd, transpose
from midge.numerics.linalg._matrix import Matrix


def singular_determinant(a: Matrix) -> float:
    """Elimination would divide by zero. This only multiplies and adds (Bird, 2011)."""
    size = a.rows
    power, upper = Matrix(size, size, as_list=True), Matrix(size, size, as_list=True)
    a.copy_to(power)
    for _ in range(size - 1):
        below = 0.0
        for i in range(size - 1, -1, -1):
            upper._row(i).part(i, size).copy_from(power._row(i).part(i, size))
            upper[i, i] = -below
            below = below + power[i, i]
        upper.multiply(a, power)
    return power[0, 0] if size % 2 else -power[0, 0]


def shortest_solution(a: Matrix, b: Matrix, rank: int) -> "list[list[float]]":
    """The least-squares solution within A's row space, which is smooth even where two singular values meet."""
    u, values, vt = svd([[real(entry) for entry in row] for row in a.to_rows()])
    # The rows of Σ⁻¹ Uᵀ A span that space. Their values are Vᵀ, so only their change need be multiplied out.
    change = matmul(transpose(u), [[entry - real(entry) for entry in row] for row in a.to_rows()])
    basis = transpose([[v + part / values[k] for v, part in zip(vt[k], change[k])] for k in range(rank)])
    return matmul(basis, lstsq(matmul(a, basis), b))

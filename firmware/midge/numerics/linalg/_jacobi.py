"""Plane rotations, which the singular value and symmetric eigenvalue decompositions share.

With duals, the sweeps first converge on values alone, by rotations that are plain constants. An entry whose value is
zero may still have derivatives, so further sweeps, with dual rotations, then clear those.
"""

from midge.numerics._scalar import real, sqrt
from midge.numerics.linalg._vectors import Line

MOST_SWEEPS = 60  # about ten are enough, as convergence is quadratic
DERIVATIVE_SWEEPS = 5  # each doubles the orders that are right, so these reach the 31st


def rotation(gap: float, coupling: float) -> tuple[float, float]:
    """The cosine and sine of the least turn that makes [[d, coupling], [coupling, d + gap]] diagonal."""
    unit = max(abs(real(gap)), abs(real(coupling)))
    half_gap, coupling = gap / unit * 0.5, coupling / unit
    radius = sqrt(half_gap * half_gap + coupling * coupling)
    tangent = coupling / (half_gap + radius if real(gap) >= 0.0 else half_gap - radius)
    cosine = 1.0 / sqrt(1.0 + tangent * tangent)
    return cosine, tangent * cosine


def rotate(first: Line, second: Line, cosine: float, sine: float) -> None:
    i, j = first.start, second.start
    for _ in range(first.count):
        x, y = first.data[i], second.data[j]
        first.data[i] = x * cosine - y * sine
        second.data[j] = x * sine + y * cosine
        i += first.step
        j += second.step


def normalize(entries: Line) -> float:
    """Divide by a power of two, which is exact, to bring the largest entry to between 1 and 256. Returns it."""
    largest, unit = entries.largest(), 1.0
    while largest / unit >= 256.0:
        unit *= 256.0
    while largest / unit < 1.0 and largest > 0.0 and unit / 256.0 > 0.0:
        unit /= 256.0
    entries.divide(unit)
    return unit


def underflow(epsilon: float) -> float:
    """After `normalize`, a number below this has lost digits, or its products will."""
    tiny = 1e-30
    if epsilon < 1e-10:  # 64 bits; written as 1e-270, the number would not compile for 32
        cubed = tiny * tiny * tiny
        return cubed * cubed * cubed
    return tiny

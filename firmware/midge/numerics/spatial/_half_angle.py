"""The functions of half an angle that every exp and log here is built on.

Near no rotation their closed forms divide zero by zero, and their derivatives cancel, so power series take over.
They take squares, since a length has no derivative at zero.
"""

from midge.numerics._scalar import atan2, cos, epsilon, real, sin, sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

SERIES_LIMIT = 0.01  # rad². Each series has the terms that 64-bit floats need up to this squared angle

_ARCTANGENT = (1.0, -1 / 3, 1 / 5, -1 / 7, 1 / 9, -1 / 11, 1 / 13)  # atan(t) / t, in t²


def series(x: float, coefficients: "Sequence[float]") -> float:
    """By Horner's rule. The constant term comes first."""
    total = coefficients[-1]
    for power in range(len(coefficients) - 2, -1, -1):
        total = x * total + coefficients[power]
    return total


def half_angle_terms(squared: float) -> tuple[float, float]:
    """cos(θ/2) and sin(θ/2) / θ, from θ²."""
    if real(squared) < SERIES_LIMIT:
        cosine_tail, sine_tail = 1 / 384, 1 / 3840
        if epsilon() < 1e-10:  # 32-bit floats would round these away, so a board's code leaves them out
            cosine_tail -= squared * (1 / 46080 - squared * (1 / 10321920))
            sine_tail -= squared * (1 / 645120 - squared * (1 / 185794560))
        return 1.0 - squared * (1 / 8 - squared * cosine_tail), 0.5 - squared * (1 / 48 - squared * sine_tail)
    angle = sqrt(squared)
    return cos(0.5 * angle), sin(0.5 * angle) / angle


def half_angle_scale(w: float, squared: float) -> float:
    """θ/2 over the length of a quaternion's vector part, from its scalar part and that length's square."""
    if real(w) > 0.0 and real(squared) < 0.25 * SERIES_LIMIT * real(w) * real(w):
        return series(squared / (w * w), _ARCTANGENT) / w
    length = sqrt(squared)
    return atan2(length, w) / length

"""Averages over uneven time steps."""

from midge.numerics.spatial import ZERO, Vector3


def plus(vector: Vector3, other: Vector3, scale: float) -> Vector3:
    """One copy of this sum is far less native code than one at each use."""
    return vector + other * scale


def smoothing(time_constant: float, dt: float) -> float:
    """The share of the gap that a first-order low-pass closes in one step. Backward Euler: it never overshoots."""
    return dt / (time_constant + dt)


def smoothed(mean: float, reading: float, time_constant: float, dt: float) -> float:
    """One step of that low-pass."""
    return mean + (reading - mean) * smoothing(time_constant, dt)


def smoothed_vector(mean: Vector3, reading: Vector3, time_constant: float, dt: float) -> Vector3:
    return plus(mean, reading - mean, smoothing(time_constant, dt))


class Mean:
    """The weighted mean of the readings since it was last taken."""

    weight: float
    _sum: Vector3

    def __init__(self) -> None:
        self.weight = 0.0
        self._sum = ZERO

    def add(self, reading: Vector3, weight: float) -> None:
        self._sum = self._sum + reading * weight
        self.weight += weight

    def ready(self) -> bool:
        return self.weight > 1e-9

    def take(self) -> Vector3:
        """The mean, which must be ready. The next starts from nothing."""
        mean = self._sum * (1.0 / self.weight)
        self.weight = 0.0
        self._sum = ZERO
        return mean

"""Explains the tilt filter's innovation: as a multirotor's speed where it can, and else as the gyroscope's error.

Thrust has no part in the rotors' plane, so there a multirotor's accelerometer reads only drag, which grows with the
speed. Recursive least squares finds how much speed goes with that force. On anything else it finds none.
"""

from midge.estimation.averaging import plus, smoothed, smoothed_vector, smoothing
from midge.numerics.spatial import ZERO, Vector3

_SMOOTHING_TIME = 0.85  # s; vibration in the force would make the fit too small
_FIT_TIME = 11.0  # s
_MISFIT_TIME = 4.0  # s
_LONGEST = 8.0  # s, the most speed for each unit of force
_SHORTEST = 2.5  # s, the least in flight, where the control loop holds the estimate still and so spoils the fit
_CHANCE = 0.1  # s; a fit this small is chance, as in the hand

_SPEED_BY_FORCE = 12.0  # s²: the squared speed that a changing force may well come with
_LEAST_SPEED = 0.05**2  # (m/s)²


class DragSpeed:
    """Vectors are horizontal, in the level frame, and have been through the tilt filter as its innovation has."""

    time_constant: float  # s; speed = −time_constant · force
    misfit: float  # (m/s)², the innovation that is left
    blame: float  # 0 to 1: how surely that is the gyroscope's doing, since the force has hardly changed
    _force: Vector3  # m/s²
    _innovation: Vector3  # m/s

    def __init__(self) -> None:
        self.time_constant = self.misfit = self.blame = 0.0
        self._force = self._innovation = ZERO
        self._mean_force = 0.0  # (m/s²)²
        self._mean_misfit = 0.0  # (m/s)²

    def update(self, force: Vector3, innovation: Vector3, is_flying: bool, dt: float) -> float:
        """Returns the change in `time_constant`."""
        self._force = smoothed_vector(self._force, force, _SMOOTHING_TIME, dt)
        self._innovation = smoothed_vector(self._innovation, innovation, _SMOOTHING_TIME, dt)
        squared, self.misfit = self._force.squared_norm(), self._innovation.squared_norm()
        self._mean_force = smoothed(self._mean_force, squared, _FIT_TIME, dt)
        self._mean_misfit = smoothed(self._mean_misfit, self.misfit, _MISFIT_TIME, dt)
        spread = self._mean_misfit + _SPEED_BY_FORCE * self._mean_force + _LEAST_SPEED
        blame = self._mean_misfit / spread
        self.blame = blame * blame

        slope = self._force.dot(self._innovation) + _CHANCE * squared
        fit = self.time_constant - slope * smoothing(_FIT_TIME, dt) * _SPEED_BY_FORCE / spread
        change = max(_SHORTEST if is_flying else 0.0, min(fit, _LONGEST)) - self.time_constant
        self.time_constant += change
        self._innovation = plus(self._innovation, self._force, change)
        return change

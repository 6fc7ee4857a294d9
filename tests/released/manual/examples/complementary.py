"""An attitude filter of your own: midge replay LOG --estimator examples/complementary.py:Complementary --out a.csv"""

from midge.estimation.imu import ImuSample
from midge.numerics.spatial import IDENTITY, Quaternion, Vector3
from midge.subset import tick

UP = Vector3(0.0, 0.0, 1.0)


class Complementary:
    """Follows the gyroscope, and leans toward the accelerometer's idea of up. Its heading drifts."""

    attitude: Quaternion  # body to world
    _gain: float  # 1/s

    def __init__(self, gain: float = 0.5) -> None:
        self.attitude = IDENTITY
        self._gain = gain

    @tick
    def update(self, sample: ImuSample) -> None:
        rate = sample.gyroscope
        force = sample.accelerometer.norm()
        if force > 0.0:
            predicted = self.attitude.conjugate().rotate(UP)
            rate = rate + sample.accelerometer.cross(predicted) * (self._gain / force)
        self.attitude = (self.attitude * Quaternion.from_rotation_vector(rate * sample.dt)).normalized()

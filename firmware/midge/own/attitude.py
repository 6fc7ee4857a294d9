"""Flies by the tilt that a user's attitude filter gives."""

from midge.estimation.estimator import Estimator
from midge.estimation.imu import ImuSample
from midge.numerics.spatial import IDENTITY, Quaternion
from midge.own.guard import Guard, is_rotation
from midge.subset import Protocol


class OwnFilter(Protocol):
    def attitude_after(self, sample: ImuSample) -> Quaternion: ...


class FilteredEstimator(Estimator):
    """The heading stays the stock estimator's, since it must agree with the axes of the position and the velocity."""

    own: OwnFilter
    _own_sample: ImuSample  # a copy, which the filter may change
    _attitude: Quaternion

    def __init__(self, own: OwnFilter, guard: Guard) -> None:
        super().__init__()
        self.own, self._guard, self._own_sample, self._attitude = own, guard, ImuSample(), IDENTITY

    def _update_attitude(self, sample: ImuSample) -> None:
        super()._update_attitude(sample)
        if self._guard.has_tripped:
            return
        copy = self._own_sample
        copy.dt, copy.gyroscope, copy.accelerometer = sample.dt, sample.gyroscope, sample.accelerometer
        copy.magnetometer, copy.has_magnetometer = sample.magnetometer, sample.has_magnetometer
        try:
            self._attitude = self.own.attitude_after(copy)
        except Exception:
            if not self._guard.catches(b".update raised"):
                raise
        if not is_rotation(self._attitude):
            self._guard.trip(b".attitude is no rotation")

    def _publish(self) -> None:
        super()._publish()
        if not self._guard.has_tripped:
            own = self._attitude.normalized()
            difference = self.state.attitude * own.conjugate()  # in world axes, so its w and z are a turn about up
            if difference.w * difference.w + difference.z * difference.z > 1e-6:
                own = Quaternion(difference.w, 0.0, 0.0, difference.z).normalized() * own
            self.state.attitude = own

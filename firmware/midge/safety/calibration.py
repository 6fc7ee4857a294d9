"""Corrects the readings of the gyroscope, the accelerometer and the compass."""

from midge.numerics.spatial import ZERO, Vector3
from midge.parameters.table import index_of
from midge.signals import MAGNETOMETER, Readings
from midge.subset import Floats

_CAL_ACC_OFF_X = index_of("CAL_ACC_OFF_X")
_CAL_ACC_SCALE_X = index_of("CAL_ACC_SCALE_X")
_CAL_GYRO_OFF_X = index_of("CAL_GYRO_OFF_X")
_CAL_MAG_OFF_X = index_of("CAL_MAG_OFF_X")
_CAL_MAG_XX = index_of("CAL_MAG_XX")
_CAL_MAG_XY = index_of("CAL_MAG_XY")


class Calibration:
    """It is fixed from the start, since the estimator learns whatever bias it leaves."""

    _gyroscope_offset: Vector3
    _accelerometer_offset: Vector3
    _accelerometer_scale: Vector3
    _hard_iron: Vector3
    _soft_iron: tuple[Vector3, Vector3, Vector3]  # rows

    def __init__(self) -> None:
        self._gyroscope_offset = self._accelerometer_offset = self._accelerometer_scale = self._hard_iron = ZERO
        self._soft_iron = ZERO, ZERO, ZERO

    def configure(self, values: Floats) -> None:
        self._gyroscope_offset, self._hard_iron = _vector(values, _CAL_GYRO_OFF_X), _vector(values, _CAL_MAG_OFF_X)
        self._accelerometer_offset = _vector(values, _CAL_ACC_OFF_X)
        self._accelerometer_scale = _vector(values, _CAL_ACC_SCALE_X)
        xx, yy, zz = _vector(values, _CAL_MAG_XX).components()
        xy, xz, yz = _vector(values, _CAL_MAG_XY).components()
        self._soft_iron = Vector3(xx, xy, xz), Vector3(xy, yy, yz), Vector3(xz, yz, zz)

    def correct(self, readings: Readings) -> None:
        readings.gyroscope = readings.gyroscope - self._gyroscope_offset
        force, scale = readings.accelerometer - self._accelerometer_offset, self._accelerometer_scale
        readings.accelerometer = Vector3(force.x * scale.x, force.y * scale.y, force.z * scale.z)
        if readings.fresh & MAGNETOMETER:
            field = readings.magnetometer - self._hard_iron
            forward, left, up = self._soft_iron
            readings.magnetometer = Vector3(forward.dot(field), left.dot(field), up.dot(field))


def _vector(values: Floats, at: int) -> Vector3:
    return Vector3(values[at], values[at + 1], values[at + 2])

"""One reading of an inertial measurement unit."""

from midge.numerics.spatial import Vector3


class ImuSample:
    """What an attitude estimator is given at each step, in body axes: forward, left, up."""

    dt: float  # s since the sample before; 0 for the first
    gyroscope: Vector3  # rad/s
    accelerometer: Vector3  # m/s², +9.81 upward at rest
    magnetometer: Vector3  # µT
    has_magnetometer: bool  # whether `magnetometer` is a new reading

    def __init__(self) -> None:
        self.dt = 0.0
        self.gyroscope = Vector3(0.0, 0.0, 0.0)
        self.accelerometer = Vector3(0.0, 0.0, 0.0)
        self.magnetometer = Vector3(0.0, 0.0, 0.0)
        self.has_magnetometer = False

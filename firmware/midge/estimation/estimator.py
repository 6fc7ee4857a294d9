"""The whole state from all the sensors: the position filter, with the attitude estimator to fall back on."""

from math import pi, radians

from midge.estimation.attitude import AttitudeEstimator, _check
from midge.estimation.imu import ImuSample
from midge.estimation.position_filter import PositionFilter
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import Readings, State
from midge.subset import tick

_SHORTEST_ADVANCE = 1e-6  # s


class Estimator:
    """Call `update` with each step's readings; or, where no step may be long, `sense`, `advance` and `work`.

    declination: rad that magnetic north lies east of true north. If it is not given, it is that of the first GPS fix.
    gps_delay: s from the time that a fix describes to its arrival, up to 0.5.
    """

    state: State
    motors_off: bool  # a hint: while it holds and the IMU is quiet, the craft is taken to stand still
    filter: PositionFilter
    attitude_estimator: AttitudeEstimator

    def __init__(self, *, declination: "float | None" = None, gps_delay: float = 0.15) -> None:
        _check("declination", declination or 0.0, -pi, pi, " rad")
        _check("gps_delay", gps_delay, 0.0, 0.5, " s")
        self.state = State()
        self.motors_off = False
        self.attitude_estimator = AttitudeEstimator(bias_range=radians(4.0))
        self.filter = PositionFilter(self.attitude_estimator, declination, gps_delay)
        self._sample = ImuSample()

    @tick
    def update(self, readings: Readings) -> None:
        """Do all the work for one step, at any rate."""
        self.sense(readings)
        self.advance()
        while self.work():
            pass
        self._publish()

    @tick
    def sense(self, readings: Readings) -> None:
        """At every step: sum the IMU's readings, keep the other fresh ones, and give the angular velocity."""
        if self.filter.receive_readings(readings, self.motors_off):
            self._sample.magnetometer, self._sample.has_magnetometer = readings.magnetometer, True
        self.state.angular_velocity = self.filter.imu.rate - self.filter.errors.nominal.gyroscope_bias

    @tick
    def advance(self) -> None:
        """At about 250 Hz: bring the attitude estimator and `state` to the present."""
        imu, sample = self.filter.imu, self._sample
        if imu.time < _SHORTEST_ADVANCE:
            return
        has_force = imu.push_time > 0.0
        sample.dt = imu.time
        sample.gyroscope = imu.turn * (1.0 / imu.time)
        force = imu.push * (1.0 / imu.push_time) if has_force else ZERO
        sample.accelerometer = ZERO if self.filter.force_is_modelled else force  # a stand-in always reads as level
        self._update_attitude(sample)
        sample.has_magnetometer = False
        self.filter.errors.nominal.integrate_step(imu.turn, force, has_force, imu.time)
        imu.clear()
        self._publish()

    @tick
    def work(self) -> bool:
        """About 500 times a second: do one slice of the position filter. False if there was nothing to do."""
        return self.filter.run_slice(self.motors_off)

    def _update_attitude(self, sample: ImuSample) -> None:
        self.attitude_estimator.is_flying = not self.motors_off and self.filter.known != 0  # once it has a tilt
        self.attitude_estimator.update(sample)

    def _publish(self) -> None:
        state, position_filter = self.state, self.filter
        errors, levelling = position_filter.errors, position_filter.levelling
        nominal = errors.nominal
        position = errors.position + (nominal.moved - errors.withheld)
        state.known = position_filter.known
        state.attitude = nominal.attitude if levelling.w == 1.0 else levelling * nominal.attitude
        state.position = Vector3(position.x, position.y, position.z - errors.datum)
        state.velocity = nominal.velocity
        state.acceleration = nominal.acceleration
        state.height = position.z - position_filter.range.ground.value
        state.flow_excess = position_filter.flow.calibration.excess
        state.position_jumps = errors.jumps
        state.heading_jumps = errors.heading_jumps

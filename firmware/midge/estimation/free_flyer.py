"""An extended Kalman filter of 18 states, for a weightless craft with thrusters on all six axes.

It predicts by Newton's and Euler's equations from the commanded wrench, and the sensors only correct it. The error of
the attitude is a small turn in world axes; the other errors are differences, in the axes that `Motion` gives.
"""

from midge._free_flight import NO_WRENCH, is_attitude, is_within, require_positive, times
from midge._free_flight import Craft as Craft
from midge._free_flight import Motion as Motion
from midge.numerics._kalman import Kalman
from midge.numerics._scalar import counted
from midge.numerics.linalg import Matrix
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3, Wrench
from midge.subset import Floats, const, floats, tick

# The flags of `Observation.fresh` and `FreeFlyerFilter.used`, in the order of the gain's columns.
POSITION = const(1)
ROTATION = const(2)
ANGULAR_VELOCITY = const(4)
ACCELERATION = const(8)
ALL = const(15)

# Where each part of the error starts: the order of the gain's rows.
_POSITION = const(0)
_ROTATION = const(3)
_VELOCITY = const(6)
_RATE = const(9)
_FORCE = const(12)
_TORQUE = const(15)
_STATES = const(18)

_AXES = (Vector3(1.0, 0.0, 0.0), Vector3(0.0, 1.0, 0.0), Vector3(0.0, 0.0, 1.0))
_GATE = 6.0  # standard deviations
_PATIENCE = const(10)  # readings in a row outside the gate, after which the sensor is believed and not the estimate
_LEAST_NOISE = 2e-4  # of the prediction's variance; above `Kalman`'s own floor, so that the noise it uses is known
_LONGEST_STEP = 0.25  # s
_FARTHEST = 1e5  # m
_FASTEST = 1e4  # m/s
_FASTEST_TURN = 100.0  # rad/s
_HARDEST = 1e3  # m/s² and rad/s²
_MOST_DOUBT = 1e4  # times a part's first variance


class Observation:
    """What the sensors say at the end of a step. Each counts only when it is flagged `fresh`."""

    dt: float  # s since the step before
    fresh: int
    position: Vector3  # m, world axes
    attitude: Quaternion  # body to world
    angular_velocity: Vector3  # rad/s, body axes
    acceleration: Vector3  # m/s², body axes, at the centre of mass

    def __init__(self) -> None:
        self.dt = 0.0
        self.fresh = ALL
        self.position = self.angular_velocity = self.acceleration = ZERO
        self.attitude = IDENTITY


class _Sensor:
    """Three measurements, each of one part of the error times `slope`."""

    flag: int
    column: int  # its first, in the gain
    part: int  # the first that it measures
    driver: int  # the first of the parts that make that one change
    slope: float
    noise: float  # the variance of a reading
    noise_used: Floats  # on each axis, at the last reading
    misses: int  # in a row; over `_PATIENCE` until its first reading

    def __init__(self, index: int, part: int, driver: int, slope: float, deviation: float) -> None:
        self.flag = 1 << index
        self.column = 3 * index
        self.part = part
        self.driver = driver
        self.slope = slope
        self.noise = deviation * deviation
        self.noise_used = floats(3)
        self.misses = _PATIENCE + 1


class FreeFlyerFilter:
    """Noises are standard deviations, on each axis.

    position_noise, rotation_noise, gyroscope_noise, accelerometer_noise: of one reading, in m, rad, rad/s and m/s².
    force_drift, torque_drift: how far the disturbance wanders in a second, in N and N m. Raise them to follow a
        changing one sooner, at the price of a noisier estimate.
    thrust_error: the share of each change in the command that the thrusters may get wrong.
    """

    state: Motion
    predicted: Motion  # the state of this step before its readings
    gain: Matrix  # 18 × 12: K = P Hᵀ S⁻¹ of this step, with zeros for the sensors that were not `used`
    used: int  # the sensors that corrected this step's prediction
    rejected: int  # readings, commands and time steps so far
    restarts: int  # times that a sensor has overruled the estimate, or that the estimate has run out of bounds

    _sensors: tuple[_Sensor, _Sensor, _Sensor, _Sensor]
    _command: Wrench  # the last usable one
    _force_drift: float  # N²/s
    _torque_drift: float  # (N m)²/s

    def __init__(
        self,
        craft: Craft,
        *,
        position_noise: float = 0.05,
        rotation_noise: float = 0.02,
        gyroscope_noise: float = 0.01,
        accelerometer_noise: float = 0.05,
        force_drift: float = 0.02,
        torque_drift: float = 0.002,
        thrust_error: float = 0.1,
    ) -> None:
        require_positive(
            position_noise=position_noise,
            rotation_noise=rotation_noise,
            gyroscope_noise=gyroscope_noise,
            accelerometer_noise=accelerometer_noise,
            force_drift=force_drift,
            torque_drift=torque_drift,
        )
        if not 0.0 <= thrust_error <= 1.0:
            raise ValueError("thrust_error must be from 0 to 1")
        self.state = self.predicted = Motion()
        self.gain = Matrix(_STATES, 12)
        self.used = self.rejected = self.restarts = 0
        self._craft = craft
        self._sensors = (
            _Sensor(0, _POSITION, _VELOCITY, 1.0, position_noise),
            _Sensor(1, _ROTATION, _ROTATION, 1.0, rotation_noise),
            _Sensor(2, _RATE, _TORQUE, 1.0, gyroscope_noise),
            _Sensor(3, _FORCE, _FORCE, 1.0 / craft.mass, accelerometer_noise),
        )
        # Before any reading, each part is in doubt by one SI unit of motion: a force by what gives 1 m/s².
        deviations = [1.0] * 12 + [craft.mass] * 3 + [row.norm() for row in craft.inertia]
        self._first_variances = floats([deviation * deviation for deviation in deviations])
        self._kalman = Kalman(list(self._first_variances))
        self._command = NO_WRENCH
        self._force_drift = force_drift * force_drift
        self._torque_drift = torque_drift * torque_drift
        self._thrust_error = thrust_error

    def covariance(self, i: int, j: int) -> float:
        """Of the errors of `state`, numbered as the gain's rows are."""
        return self._kalman.covariance(i, j)

    @tick
    def step(self, observation: Observation, command: Wrench) -> None:
        """`command` is what the thrusters were told over the step that has just ended, in body axes."""
        self._take(command)
        if 0.0 <= observation.dt <= _LONGEST_STEP:
            self._predict(observation.dt)
        else:
            self._reject()
        self.predicted = self.state
        self._correct(observation)
        self._fill_gain()

    def _take(self, command: Wrench) -> None:
        if not self._is_bearable(command):
            self._reject()
            return
        doubt = (command - self._command) * self._thrust_error
        for axis, deviation in enumerate(doubt.components()):
            self._kalman.grow(_FORCE + axis, deviation * deviation)
        self._command = command

    def _predict(self, dt: float) -> None:
        self._propagate_covariance(dt)
        self._accept(self._craft.moved(self.state, self._command, dt))

    def _propagate_covariance(self, dt: float) -> None:
        """P becomes F P Fᵀ + Q, with F to first order in dt. Each part comes before those that drive it."""
        kalman, craft, state = self._kalman, self._craft, self.state
        world_axes, rate = state.attitude.rows(), state.angular_velocity
        gained = times(world_axes, self._command.force + state.disturbance.force) * (dt / craft.mass)
        momentum = craft.momentum(rate)
        for axis in range(3):
            kalman.term(_VELOCITY + axis, dt)
            kalman.propagate(_POSITION + axis)
        for axis in range(3):
            kalman.terms(_ROTATION, gained.cross(_AXES[axis]))
            kalman.terms(_FORCE, world_axes[axis] * (dt / craft.mass))
            kalman.propagate(_VELOCITY + axis)
        for axis in range(3):
            kalman.terms(_RATE, world_axes[axis] * dt)
            kalman.propagate(_ROTATION + axis)
        for axis in range(3):
            response = craft.inverse_inertia[axis] * dt
            kalman.terms(_RATE, response.cross(momentum) + craft.momentum(rate.cross(response)))
            kalman.terms(_TORQUE, response)
            kalman.propagate(_RATE + axis)
        for i in range(_STATES):
            kalman.grow(i, 0.0 if i < _FORCE else dt * (self._force_drift if i < _TORQUE else self._torque_drift))
            if not kalman.limit(i, _MOST_DOUBT * self._first_variances[i]):
                kalman.reset(i, self._first_variances[i])

    def _correct(self, seen: Observation) -> None:
        state, kalman, mass = self.state, self._kalman, self._craft.mass
        position, rotation, gyroscope, accelerometer = self._sensors
        self.used = 0
        if self._offers(seen, position, is_within(seen.position, _FARTHEST)):
            self._fuse(position, seen.position - state.position)
        if self._offers(seen, rotation, is_attitude(seen.attitude)):
            self._fuse(rotation, (seen.attitude * state.attitude.conjugate()).rotation_vector())
        if self._offers(seen, gyroscope, is_within(seen.angular_velocity, _FASTEST_TURN)):
            self._fuse(gyroscope, seen.angular_velocity - state.angular_velocity)
        if self._offers(seen, accelerometer, is_within(seen.acceleration, _HARDEST)):
            self._fuse(accelerometer, seen.acceleration - (self._command + state.disturbance).force * (1.0 / mass))
        turn = kalman.errors(_ROTATION)
        self._accept(
            Motion(
                state.position + kalman.errors(_POSITION),
                Quaternion.from_rotation_vector(turn if is_within(turn, _HARDEST) else ZERO) * state.attitude,
                state.velocity + kalman.errors(_VELOCITY),
                state.angular_velocity + kalman.errors(_RATE),
                state.disturbance + Wrench(kalman.errors(_FORCE), kalman.errors(_TORQUE)),
            )
        )
        kalman.clear_error()

    def _offers(self, seen: Observation, sensor: _Sensor, is_possible: bool) -> bool:
        if seen.fresh & sensor.flag and not is_possible:
            self._reject()
        return bool(seen.fresh & sensor.flag) and is_possible

    def _fuse(self, sensor: _Sensor, residual: Vector3) -> None:
        """A reading's three axes are used together or not at all."""
        if sensor.misses <= _PATIENCE and self._is_expected(sensor, residual):
            self._measure(sensor, residual)
        elif sensor.misses < _PATIENCE:
            sensor.misses += 1
            self._reject()
        else:
            self._adopt(sensor, residual)

    def _is_expected(self, sensor: _Sensor, residual: Vector3) -> bool:
        for axis, part in enumerate(residual.components()):
            innovation = part - sensor.slope * self._kalman.error[sensor.part + axis]
            if not innovation * innovation < _GATE * _GATE * (self._doubt(sensor, axis) + sensor.noise):
                return False
        return True

    def _doubt(self, sensor: _Sensor, axis: int) -> float:
        """The variance of the predicted reading."""
        return sensor.slope * sensor.slope * self._kalman.variance(sensor.part + axis)

    def _measure(self, sensor: _Sensor, residual: Vector3) -> None:
        for axis, part in enumerate(residual.components()):
            sensor.noise_used[axis] = max(sensor.noise, _LEAST_NOISE * self._doubt(sensor, axis))
            self._kalman.term(sensor.part + axis, sensor.slope)
            self._kalman.measure(part, sensor.noise_used[axis], _HARDEST)
        sensor.misses = 0
        self.used |= sensor.flag

    def _adopt(self, sensor: _Sensor, residual: Vector3) -> None:
        """Start again from the reading. What drove the estimate away is in doubt too, by the residual per second."""
        doubt = 1.0
        if sensor.misses == _PATIENCE:
            doubt += residual.squared_norm()
            self._count_restart()
        for axis, part in enumerate(residual.components()):
            self._kalman.reset(sensor.driver + axis, self._first_variances[sensor.driver + axis] * doubt)
            self._kalman.reset(sensor.part + axis, sensor.noise / (sensor.slope * sensor.slope))
            self._kalman.error[sensor.part + axis] = part / sensor.slope
        sensor.misses = 0

    def _fill_gain(self) -> None:
        """With P as the readings have left it, P Hᵀ R⁻¹ is the gain of all of them at once."""
        for sensor in self._sensors:
            for axis in range(3):
                weight = sensor.slope / sensor.noise_used[axis] if self.used & sensor.flag else 0.0
                for i in range(_STATES):
                    self.gain[i, sensor.column + axis] = weight * self._kalman.covariance(i, sensor.part + axis)

    def _accept(self, motion: Motion) -> None:
        """Or, if no craft could move so, stand still and wait for readings as at the start."""
        if (
            is_within(motion.position, 2.0 * _FARTHEST)
            and is_within(motion.velocity, _FASTEST)
            and is_within(motion.angular_velocity, 2.0 * _FASTEST_TURN)
            and self._is_bearable(motion.disturbance * 0.25)
            and is_attitude(motion.attitude)
        ):
            self.state = motion
            return
        self.state = Motion(self.state.position, self.state.attitude.normalized())
        self.used = 0
        self._count_restart()
        for i in range(_STATES):
            self._kalman.reset(i, self._first_variances[i])
        for sensor in self._sensors:
            sensor.misses = _PATIENCE + 1

    def _is_bearable(self, wrench: Wrench) -> bool:
        turning = times(self._craft.inverse_inertia, wrench.torque)
        return is_within(wrench.force, _HARDEST * self._craft.mass) and is_within(turning, _HARDEST)

    def _reject(self) -> None:
        self.rejected = counted(self.rejected)

    def _count_restart(self) -> None:
        self.restarts = counted(self.restarts)

"""What the parts of the flight stack hand each other: the sensors' readings, and the estimated state.

Body axes are forward, left, up. World axes are east, north, up.
"""

from math import inf, nan

from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.subset import Shorts, const, shorts, value

GRAVITY = 9.81  # m/s²
MOST_MODES = const(18)  # flight modes, with the user's

# The flags of `Readings.fresh`.
MAGNETOMETER = const(1)
BAROMETER = const(2)
GPS = const(4)
FLOW = const(8)  # with its range
FRONT = const(16)
LEFT = const(32)
RIGHT = const(64)
SONAR = const(128)
DOWN = const(256)
UP = const(512)
STICKS = const(1024)
BATTERY = const(2048)
CHANNELS = const(4096)  # not while the receiver reports a failsafe

# With those, the flags of the parts that the flight loop can disable.
LINK = const(8192)
RECORDER = const(16384)
LED = const(32768)
IMU = const(65536)

# The flags of `State.known`.
ATTITUDE = const(1)  # `attitude` and `angular_velocity`
ALTITUDE = const(2)  # the vertical parts of `position` and `velocity`
POSITION = const(4)  # their horizontal parts, by GPS or optical flow
NORTH = const(8)  # the world's axes point east and north; else x is where the nose pointed at the start
HEIGHT = const(16)  # `height`


@value
class GpsFix:
    """A 3D fix. An accuracy or a part of the velocity that the receiver does not give is NaN."""

    latitude: int  # 1e-7°
    longitude: int  # 1e-7°
    altitude: float  # m
    velocity: Vector3  # m/s, world axes
    accuracy: float  # m, horizontal, one sigma

    def __init__(
        self, latitude: int, longitude: int, altitude: float, velocity: Vector3, accuracy: float = nan
    ) -> None:
        self.latitude = latitude
        self.longitude = longitude
        self.altitude = altitude
        self.velocity = velocity
        self.accuracy = accuracy


@value
class Flow:
    """Optical flow from a camera that looks down the body's vertical, as a mean since its last reading.

    Turning is not taken out: with the body's velocity v and rate ω, forward = vx / range − ωy and
    left = vy / range + ωx. Both are NaN when the camera cannot track the ground.
    """

    forward: float  # rad/s
    left: float  # rad/s
    range: float  # m along the camera's axis; `inf` if out of reach, NaN if missing

    def __init__(self, forward: float, left: float, range: float) -> None:
        self.forward = forward
        self.left = left
        self.range = range


@value
class Sticks:
    """The pilot's sticks. Positive is right, forward and clockwise, as on the transmitter."""

    roll: float  # −1 to 1
    pitch: float  # −1 to 1
    yaw: float  # −1 to 1
    throttle: float  # 0 to 1

    def __init__(self, roll: float, pitch: float, yaw: float, throttle: float) -> None:
        self.roll = roll
        self.pitch = pitch
        self.yaw = yaw
        self.throttle = throttle


class Readings:
    """All that the firmware is told in one step. The IMU is read in each; the rest count only when flagged `fresh`.

    A range runs from the craft's centre along a body axis. It is `inf` when nothing echoes, and NaN when it is missing.
    """

    dt: float  # s since the step before
    gyroscope: Vector3  # rad/s
    accelerometer: Vector3  # m/s², +9.81 upward at rest
    fresh: int

    magnetometer: Vector3  # µT
    barometer: float  # m of pressure altitude
    gps: GpsFix
    flow: Flow
    front: float  # m, laser: blind to glass
    left: float  # m, laser
    right: float  # m, laser
    sonar: float  # m, forward: sees glass
    down: float  # m, infrared: misleading under 0.14 m
    up: float  # m, infrared
    sticks: Sticks
    battery: float  # V
    channels: Shorts  # µs, the receiver's 16, from which the flight stack makes `sticks`

    def __init__(self) -> None:
        self.dt = 0.0
        self.gyroscope = self.accelerometer = self.magnetometer = ZERO
        self.fresh = 0
        self.barometer = self.battery = nan
        self.gps = GpsFix(0, 0, nan, ZERO)
        self.flow = Flow(nan, nan, nan)
        self.front = self.left = self.right = self.sonar = self.down = self.up = inf
        self.sticks = Sticks(0.0, 0.0, 0.0, 0.0)
        self.channels = shorts(16)


class State:
    """What the firmware believes. Every number is finite, but means something only while its flag is in `known`."""

    known: int
    attitude: Quaternion  # body to world
    angular_velocity: Vector3  # rad/s, body axes: the latest usable reading, less its bias and the rotors' tones
    position: Vector3  # m, world axes, from the first GPS fix, or without one from where the estimator started
    velocity: Vector3  # m/s, world axes
    acceleration: Vector3  # m/s², world axes, without gravity; vibration is still in it
    height: float  # m above the ground
    flow_excess: float  # the share that is taken off each reading of the flow, as it has been learnt so far

    # When the estimate is reset it jumps, though the craft does not. A target must move by the change in these sums.
    position_jumps: Vector3  # m
    heading_jumps: float  # rad, anticlockwise

    def __init__(self) -> None:
        self.known = 0
        self.attitude = IDENTITY
        self.angular_velocity = self.position = self.velocity = self.acceleration = self.position_jumps = ZERO
        self.height = self.flow_excess = self.heading_jumps = 0.0

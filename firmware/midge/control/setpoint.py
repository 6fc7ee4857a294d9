"""What the controllers are asked to follow."""

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import const

POSITION_PERIOD = 0.02  # s between two setpoints, and two calls of the controller's `track_position`

# The values of `Setpoint.steering`: the loop at which the command enters the cascade.
BY_RATES = const(0)
BY_LEAN = const(1)
BY_POSITION = const(2)

# The values of `Setpoint.lift`.
IDLE = const(0)  # on the ground: the rotors turn slowly, and nothing is controlled
BY_THRUST = const(1)
BY_ALTITUDE = const(2)


class Setpoint:
    """`steering` and `lift` say which of the other fields count."""

    steering: int
    lift: int
    on_ground: bool  # the ground may be holding the craft, so errors say nothing of its trim
    is_desperate: bool  # the wind is carrying the craft off, so it may lean beyond its limit
    hover_scale: float  # the thrust of a hover, as learnt, over the stated weight

    rates: Vector3  # rad/s, body axes
    lean: Vector3  # m/s², world axes: the horizontal acceleration that the tilt would give in a hover
    thrust: float  # N
    heading: float  # rad, anticlockwise from the world's x
    yaw_rate: float  # rad/s, about the vertical
    position: Vector3  # m, world axes
    velocity: Vector3  # m/s
    acceleration: Vector3  # m/s²

    def __init__(self) -> None:
        self.steering = BY_LEAN
        self.lift = IDLE
        self.on_ground, self.is_desperate = True, False
        self.hover_scale = 1.0
        self.rates = self.lean = self.position = self.velocity = self.acceleration = ZERO
        self.thrust = self.heading = self.yaw_rate = 0.0

    @property
    def torque_scale(self) -> float:
        """Rotors that lift more than is stated also turn the craft harder. A load that is carried makes little odds."""
        return max(0.25, min(self.hover_scale, 1.25))

    def copy_from(self, other: "Setpoint") -> None:
        """All that a mode chooses."""
        self.steering, self.lift, self.thrust = other.steering, other.lift, other.thrust
        self.rates, self.lean, self.heading, self.yaw_rate = other.rates, other.lean, other.heading, other.yaw_rate
        self.position, self.velocity, self.acceleration = other.position, other.velocity, other.acceleration

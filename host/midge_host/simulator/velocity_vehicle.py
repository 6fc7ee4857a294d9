"""A craft with its own flight controller: it holds its height and follows a commanded velocity and yaw rate."""

import cmath
import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from midge.navigation.readings import LASER_REACH, SONAR_HALF_ANGLE, SONAR_REACH, USUAL_RADIUS, RangeReadings
from midge.navigation.wall_follower import PERIOD, WallFollower
from midge.numerics.spatial import Vector3
from midge_host.formats.maps.room import GLASS, WALL, Room
from midge_tools.errors import MidgeError

_VELOCITY_LAG = 0.3  # s
_YAW_LAG = 0.1  # s
_SONAR_RAYS = (-1.0, -0.5, 0.0, 0.5, 1.0)  # across the cone: at full reach, closer together than a block is wide
_CLEARANCE_REACH = 0.25  # m beyond the radius
_LONGEST_FLIGHT = 36_000.0  # s

Command = tuple[float, float, float]  # m/s forward, m/s left, rad/s anticlockwise
Pilot = Callable[[RangeReadings], Command]


class VelocityVehicle:
    """A disc whose velocity and yaw rate lag their commands. Walls do not stop it. Plane vectors are complex."""

    def __init__(
        self, room: Room, heading: float = 0.0, noise_seed: int | None = None, radius: float = USUAL_RADIUS
    ) -> None:
        """With a `noise_seed`, each range is off by 1 cm + 1% (one sigma), and 1% of them are missing."""
        room.require_space(radius)
        self.room = room
        self.position = complex(*room.start)  # m, east + i north
        self.velocity = 0j
        self.heading = heading
        self.yaw_rate = 0.0
        self._random = None if noise_seed is None else random.Random(noise_seed)

    def sense(self) -> RangeReadings:
        readings = RangeReadings()
        readings.front = self._add_noise(self._cast(0.0, LASER_REACH, WALL))
        readings.left = self._add_noise(self._cast(math.pi / 2, LASER_REACH, WALL))
        readings.right = self._add_noise(self._cast(-math.pi / 2, LASER_REACH, WALL))
        echoes = (self._cast(ray * SONAR_HALF_ANGLE, SONAR_REACH, WALL + GLASS) for ray in _SONAR_RAYS)
        readings.sonar = self._add_noise(min(echoes))
        readings.heading = math.remainder(self.heading, math.tau)
        body_velocity = self.velocity * cmath.rect(1.0, -self.heading)
        readings.velocity = Vector3(body_velocity.real, body_velocity.imag, 0.0)
        return readings

    def advance(self, command: Command, dt: float) -> None:
        """The exact first-order response, with the commanded velocity held along the step's middle heading."""
        forward, left, yaw_rate = command
        closed = -math.expm1(-dt / _YAW_LAG)
        turned = yaw_rate * dt - (yaw_rate - self.yaw_rate) * _YAW_LAG * closed
        self.yaw_rate += (yaw_rate - self.yaw_rate) * closed

        velocity = complex(forward, left) * cmath.rect(1.0, self.heading + turned / 2)
        closed = -math.expm1(-dt / _VELOCITY_LAG)
        self.position += velocity * dt - (velocity - self.velocity) * _VELOCITY_LAG * closed
        self.velocity += (velocity - self.velocity) * closed
        self.heading += turned

    def _cast(self, bearing: float, reach: float, stopped_by: str) -> float:
        return self.room.cast(self.position.real, self.position.imag, self.heading + bearing, reach, stopped_by)

    def _add_noise(self, distance: float) -> float:
        if self._random is None:
            return distance
        if self._random.random() < 0.01:
            return math.nan
        return distance if math.isinf(distance) else self._random.gauss(distance, 0.01 + 0.01 * distance)


@dataclass(frozen=True)
class Trip:
    """One entry for each step: where the vehicle was, what it sensed there, and what it was then told."""

    track: NDArray[np.float64]  # rows of t (s), x, y (m), heading (rad, not wrapped)
    readings: list[RangeReadings]
    commands: list[Command]
    clearance: NDArray[np.float64]  # m from the vehicle's centre to wall or glass, up to 0.25 beyond its radius
    radius: float  # m

    @property
    def contacts(self) -> int:
        """How many times the vehicle came to touch something."""
        touching = self.clearance < self.radius
        return int(np.count_nonzero(touching[1:] & ~touching[:-1]))


def fly_room(
    room: Room,
    pilot: Pilot,
    seconds: float,
    heading: float = 0.0,
    noise_seed: int | None = None,
    radius: float = USUAL_RADIUS,
) -> Trip:
    """Fly from the room's start, at that heading in rad, asking `pilot` for a command every `PERIOD`."""
    if not 0.0 <= seconds <= _LONGEST_FLIGHT:
        raise MidgeError(f"a flight lasts from 0 to {_LONGEST_FLIGHT:.0f} s, not {seconds}")
    if not math.isfinite(heading):
        raise MidgeError(f"the heading must be finite, not {heading}")
    vehicle = VelocityVehicle(room, heading, noise_seed, radius)
    track, readings, commands, clearance = [], [], [], []
    for step in range(round(seconds / PERIOD)):
        x, y = vehicle.position.real, vehicle.position.imag
        track.append((step * PERIOD, x, y, vehicle.heading))
        clearance.append(room.clearance(x, y, radius + _CLEARANCE_REACH))
        readings.append(vehicle.sense())
        commands.append(pilot(readings[-1]))
        if not all(map(math.isfinite, commands[-1])):
            raise MidgeError(f"at {step * PERIOD:.1f} s the command is not finite: {commands[-1]}")
        vehicle.advance(commands[-1], PERIOD)
    return Trip(np.array(track).reshape(-1, 4), readings, commands, np.array(clearance), radius)


def pilot_of(follower: WallFollower) -> Pilot:
    """Let a wall follower in this process fly."""

    def pilot(readings: RangeReadings) -> Command:
        follower.step(readings)
        return follower.velocity.x, follower.velocity.y, follower.yaw_rate

    return pilot

"""The craft's recent motion, as a sensor that is late and off the centre meets it."""

from midge.numerics.spatial import Quaternion, Vector3
from midge.subset import Floats, floats, value
from midge_host.simulator.clock import RATE

_NUMBERS = 16  # in a motion


@value
class Motion:
    position: Vector3  # m, world axes
    velocity: Vector3  # m/s, world axes
    attitude: Quaternion  # body to world
    rate: Vector3  # rad/s, body axes: the mean over the last step
    force: Vector3  # m/s², body axes: the specific force at the IMU

    def to_body(self, vector: Vector3) -> Vector3:
        return self.attitude.conjugate().rotate(vector)

    def at(self, lever: Vector3) -> "Motion":
        """That of a point of the body, in m from the centre of mass."""
        if lever.x == 0.0 and lever.y == 0.0 and lever.z == 0.0:
            return self
        position = self.position + self.attitude.rotate(lever)
        velocity = self.velocity + self.attitude.rotate(self.rate.cross(lever))
        return Motion(position, velocity, self.attitude, self.rate, self.force)


class Past:
    """A ring of the motion at the end of each step, for `span` seconds. What came before the first was like it."""

    now: Motion  # the latest, which may be midway through a step

    _ring: Floats
    _rows: int
    _newest: int  # its row
    _count: int  # of the rows that are filled

    def __init__(self, span: float, now: Motion) -> None:
        self.now = now
        self._rows = round(span * RATE) + 1
        self._ring = floats(_NUMBERS * self._rows)
        self._newest = self._count = 0

    def keep(self) -> None:
        """At the end of each step."""
        now = self.now
        self._newest, self._count = (self._newest + 1) % self._rows, min(self._count + 1, self._rows)
        ring, at = self._ring, _NUMBERS * self._newest
        ring[at], ring[at + 1], ring[at + 2] = now.position.components()
        ring[at + 3], ring[at + 4], ring[at + 5] = now.velocity.components()
        ring[at + 6], ring[at + 7], ring[at + 8], ring[at + 9] = now.attitude.components()
        ring[at + 10], ring[at + 11], ring[at + 12] = now.rate.components()
        ring[at + 13], ring[at + 14], ring[at + 15] = now.force.components()

    def before(self, steps: int) -> Motion:
        if steps == 0 or self._count == 0:
            return self.now
        ring, at = self._ring, _NUMBERS * ((self._newest - min(steps, self._count - 1)) % self._rows)
        attitude = Quaternion(ring[at + 6], ring[at + 7], ring[at + 8], ring[at + 9])
        return Motion(self._vector(at), self._vector(at + 3), attitude, self._vector(at + 10), self._vector(at + 13))

    def _vector(self, at: int) -> Vector3:
        return Vector3(self._ring[at], self._ring[at + 1], self._ring[at + 2])

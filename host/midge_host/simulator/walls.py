"""A room's walls, glass, ceiling and furniture stop the craft, which they meet as an upright disc. Subset code."""

from math import ceil, floor

from midge.numerics.spatial import ZERO, Vector2, Vector3
from midge_host.formats.maps.blocks import TABLE_HEIGHT, TABLE_THICKNESS
from midge_host.simulator.furniture import Post
from midge_host.simulator.rigid_body import NO_LOAD, Load, RigidBody
from midge_host.simulator.space import BLOCK, Space

HEADROOM = 0.05  # m from the centre to the top

_GIVE = 0.01  # m of overlap before anything pushes back, so that even a gentle contact shows in the recorded path
_STIFFNESS = 4000.0  # m/s² for each m of overlap
_DAMPING = 300.0  # m/s² for each m/s, which is far past critical
_FRICTION = 0.3
_APART = 100.0  # steps without a touch, after which the next is a new contact


class Walls:
    radius: float  # m, the craft's
    touching: bool
    contacts: int  # so far
    people_touched: int  # those of the contacts that began on a person

    _steps_apart: float

    def __init__(self, space: Space, radius: float) -> None:
        self.radius = radius
        self.touching = False
        self.contacts = self.people_touched = 0
        self._space = space
        self._steps_apart = _APART

    def push(self, body: RigidBody, share: float) -> Load:
        """For that share of a step."""
        self.touching = False
        acceleration = self._resist(body, Vector3(0.0, 0.0, -1.0), body.position.z + HEADROOM - self._space.ceiling)
        if self._space.is_near(body.position, self.radius):
            acceleration = acceleration + self._blocks(body) + self._posts(body) + self._table(body)
        if not self.touching:
            self._steps_apart = min(self._steps_apart + share, _APART)
            return NO_LOAD
        if self._steps_apart == _APART:
            self.contacts += 1
            self.people_touched += any(self._overlap(body, person.body) > 0.0 for person in self._space.people)
        self._steps_apart = 0.0
        return Load(body.to_body(acceleration * body.mass), ZERO)

    def _blocks(self, body: RigidBody) -> Vector3:
        space, x, y = self._space, body.position.x, body.position.y
        column, row = floor(x / BLOCK), floor(y / BLOCK)
        total, reach = ZERO, ceil(self.radius / BLOCK)
        for east in range(-reach, reach + 1):
            for north in range(-reach, reach + 1):
                if not space.block(column + east, row + north):
                    continue
                if east and space.block(column + _inwards(east), row + north):
                    continue  # a nearer block of the same wall pushes already
                if north and space.block(column + east, row + _inwards(north)):
                    continue
                away = Vector3(_beyond(x, column + east), _beyond(y, row + north), 0.0)
                distance = away.norm()
                if distance > 0.0:
                    total = total + self._resist(body, away * (1.0 / distance), self.radius - distance)
        return total

    def _posts(self, body: RigidBody) -> Vector3:
        total = ZERO
        for post in self._space.posts:
            overlap = self._overlap(body, post)
            if overlap > 0.0:
                away = Vector3(body.position.x - post.centre.x, body.position.y - post.centre.y, 0.0)
                total = total + self._resist(body, away * (1.0 / (away.norm() + 1e-9)), overlap)
        return total

    def _overlap(self, body: RigidBody, post: Post) -> float:
        if body.position.z > post.height:
            return 0.0
        return self.radius + post.radius - (Vector2(body.position.x, body.position.y) - post.centre).norm()

    def _table(self, body: RigidBody) -> Vector3:
        """The nearest top pushes the craft out the shortest way: aside, or up or down."""
        above = body.position.z - (TABLE_HEIGHT - 0.5 * TABLE_THICKNESS)
        upright = HEADROOM + 0.5 * TABLE_THICKNESS - abs(above)
        if upright <= 0.0:
            return ZERO
        distance, away = self.radius, Vector2(0.0, 0.0)
        for top in self._space.tops:
            beyond = top.beyond(body.position)
            if beyond.norm() < distance:
                distance, away = beyond.norm(), beyond
        if distance > 0.0 and self.radius - distance < upright:
            return self._resist(body, Vector3(away.x, away.y, 0.0) * (1.0 / distance), self.radius - distance)
        return self._resist(body, Vector3(0.0, 0.0, 1.0 if above > 0.0 else -1.0), upright)

    def _resist(self, body: RigidBody, normal: Vector3, overlap: float) -> Vector3:
        """The acceleration from one surface."""
        if not overlap > 0.0:
            return ZERO
        self.touching = True
        if overlap <= _GIVE:
            return ZERO
        leaving = body.velocity.dot(normal)
        spring = _STIFFNESS * (overlap - _GIVE)
        support = max(spring - _DAMPING * leaving, -spring)  # it holds on as it unbends, so nothing bounces
        most_grip = _FRICTION * max(support, 0.0)
        sliding = body.velocity - normal * leaving
        speed = sliding.norm()
        grip = _DAMPING if _DAMPING * speed <= most_grip else most_grip / speed
        return normal * support - sliding * grip


def _inwards(offset: int) -> int:
    return offset - 1 if offset > 0 else offset + 1


def _beyond(position: float, index: int) -> float:
    """Along one axis, from the nearest point of a block."""
    return position - min(max(position, index * BLOCK), (index + 1) * BLOCK)

"""The nearest echo within a sonar's cone.

The nearest echoing point of a flat face is on the ray that meets it most squarely, or else on one of its edges. So one
ray for each way that a face can point, and one to each corner in the cone, find it exactly. Furniture is heard
only from as far as its thickness allows.
"""

from math import acos, atan2, ceil, copysign, cos, floor, inf, radians, sin, sqrt

from midge.numerics.spatial import Vector2, Vector3
from midge_host.simulator.furniture import Post, Top
from midge_host.simulator.space import BLOCK, SOLID, Space

HALF_ANGLE = radians(7.5)
_COSINE, _SINE = cos(HALF_ANGLE), sin(HALF_ANGLE)
_LEAST_SQUARENESS = cos(radians(45.0))  # a face that is more oblique sends the sound away
_AUDIBLE = 30.0  # times a thing's thickness, beyond which its echo is too faint
_SHORT = 1e-6  # m: a corner is in view if the ray to it gets this near


def nearest_echo(space: Space, origin: Vector3, axis: Vector3, reach: float) -> float:
    """m, or `inf`. `axis` has unit length."""
    nearest = inf
    east, north, up = copysign(1.0, axis.x), copysign(1.0, axis.y), copysign(1.0, axis.z)
    for face, inward in enumerate((Vector3(east, 0.0, 0.0), Vector3(0.0, north, 0.0), Vector3(0.0, 0.0, up))):
        ray = _nearest_ray(axis, inward)
        if ray.dot(inward) >= _LEAST_SQUARENESS:
            distance, hit = space.cast(origin, ray, reach, SOLID)
            if hit == face:
                nearest = min(nearest, distance)
    if space.is_near(origin, reach):
        nearest = min(nearest, _nearest_corner(space, origin, axis, min(nearest, reach)))
        for post in space.posts:
            nearest = min(nearest, _post_echo(space, origin, axis, post, reach))
        for top in space.tops:
            nearest = min(nearest, _top_echo(space, origin, axis, top, reach))
    return nearest


def _post_echo(space: Space, origin: Vector3, axis: Vector3, post: Post, reach: float) -> float:
    """Along the ray of the cone that points most nearly at it."""
    offset = post.centre - Vector2(origin.x, origin.y)
    face = offset * max(1.0 - post.radius / (offset.norm() + _SHORT), 0.0)
    ray = _nearest_ray(axis, Vector3(face.x, face.y, min(post.height - origin.z, 0.0)).normalized())
    distance = post.cast(origin, ray)
    if distance > min(reach, _AUDIBLE * 2.0 * post.radius):
        return inf
    return distance if space.cast(origin, ray, distance - _SHORT, SOLID)[0] == inf else inf


def _top_echo(space: Space, origin: Vector3, axis: Vector3, top: Top, reach: float) -> float:
    """From its edge, straight ahead. Its flat sides send the sound away."""
    level, middle = Vector3(axis.x, axis.y, 0.0), 0.5 * (top.low.z + top.high.z)
    along = top.cast(Vector3(origin.x, origin.y, middle), level)
    if not 0.0 < along < min(reach, _AUDIBLE * (top.high.z - top.low.z)):
        return inf
    offset = level * along + Vector3(0.0, 0.0, middle - origin.z)
    distance, ray = offset.norm(), offset.normalized()
    is_in_view = ray.dot(axis) >= _COSINE and space.cast(origin, ray, reach, SOLID)[0] > distance - BLOCK
    return distance if is_in_view else inf


def _nearest_ray(axis: Vector3, direction: Vector3) -> Vector3:
    """Of the rays in the cone, the one closest to that direction."""
    along = axis.dot(direction)
    if along >= _COSINE:
        return direction
    return axis * _COSINE + (direction - axis * along).normalized() * _SINE


def _nearest_corner(space: Space, origin: Vector3, axis: Vector3, reach: float) -> float:
    nearest = inf
    first_column, last_column = _lines_across(origin.x, axis.x, reach)
    first_row, last_row = _lines_across(origin.y, axis.y, reach)
    for row in range(first_row, last_row + 1):
        for column in range(first_column, last_column + 1):
            if _is_corner(space, column, row):
                offset = Vector3(column * BLOCK - origin.x, row * BLOCK - origin.y, 0.0)
                nearest = min(nearest, _edge_echo(space, origin, axis, offset))
    return nearest if nearest <= reach else inf


def _lines_across(position: float, slope: float, reach: float) -> tuple[int, int]:
    """Along one axis, the first and last boundaries between blocks that the cone may hold."""
    low, high = min(slope - HALF_ANGLE, 0.0), max(slope + HALF_ANGLE, 0.0)
    return ceil((position + low * reach) / BLOCK), floor((position + high * reach) / BLOCK)


def _is_corner(space: Space, column: int, row: int) -> bool:
    """Whether a surface bends, either way, at that block's south-west corner."""
    south_west, south_east = space.block(column - 1, row - 1) != 0, space.block(column, row - 1) != 0
    north_west, north_east = space.block(column - 1, row) != 0, space.block(column, row) != 0
    runs_east = south_west == south_east and north_west == north_east
    runs_north = south_west == north_west and south_east == north_east
    return not (runs_east or runs_north)


def _edge_echo(space: Space, origin: Vector3, axis: Vector3, offset: Vector3) -> float:
    """To the nearest point in the cone of an upright edge at that level offset, if it is in view."""
    level = offset.norm()
    if level < _SHORT:
        return inf
    bearing = offset * (1.0 / level)
    along = axis.dot(bearing)
    closest = sqrt(along * along + axis.z * axis.z)  # the cosine from the axis to the edge's upright plane
    if along <= 0.0 or closest < _COSINE:
        return inf
    middle, span = atan2(axis.z, along), acos(_COSINE / closest)
    elevation = min(max(0.0, middle - span), middle + span)
    distance = level / cos(elevation)
    ray = bearing * cos(elevation) + Vector3(0.0, 0.0, sin(elevation))
    return distance if space.cast(origin, ray, distance - _SHORT, SOLID)[0] == inf else inf

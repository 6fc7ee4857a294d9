"""Sends the craft where a command or a position target asks, at its speed and yaw. Each gives one of `answers`."""

from math import cos, isnan, nan, pi, radians, sin

from midge.autopilot import item
from midge.autopilot.mission import FARTHEST, is_reachable
from midge.autopilot.modes import EXPLORE, GO_TO
from midge.link import answers
from midge.link.modes import shown
from midge.link.wire import Wire
from midge.numerics.spatial import Vector2, Vector3
from midge.safety.commander import Commander
from midge.subset import const

REPOSITION = const(192)  # MAV_CMD

# MAV_DO_REPOSITION_FLAGS
_CHANGE_MODE = const(1)
_RELATIVE_YAW = const(2)

# MAV_FRAME. From the second on, they turn with the craft.
_OFFSET_NED = const(7)
_BODY_NED = const(8)  # autopilots differ on what a position in it means
_FROM_CRAFT = (_OFFSET_NED, _BODY_NED, 9, 12)

# POSITION_TARGET_TYPEMASK: what is to be ignored.
_POSITION = const(7)
_MOTION = const(0xC38)  # the velocity, the yaw and its rate

_NORTH = pi / 2.0  # as a heading
_FULL_TURN = 6.2832  # rad, rounded up
_SAME_HEIGHT = 0.5  # m


def frame_of(command: int, is_long: bool, wire: Wire) -> int:
    """COMMAND_LONG has no frame. By custom its take-off is above home, and its other places above the sea."""
    if not is_long:
        return wire.payload[32]
    frame = item.ABOVE_HOME[0] if command == item.TAKE_OFF else item.ABOVE_SEA[0]
    wire.make_whole(item.PLACE_AT, frame)
    return frame


def fly(command: int, frame: int, wire: Wire, commander: Commander) -> int:
    """A take-off, a landing somewhere, or a reposition. In the first two, zeros stand for nothing."""
    guidance, yaw, speed = commander.autopilot.guidance, wire.real(item.YAW_AT), nan
    heading, goes = _NORTH - radians(yaw) if yaw else nan, True
    if command == REPOSITION:
        speed, flags = wire.real(0), wire.whole(4)
        flags = 0 if flags == -1 else flags
        if not 0 <= flags <= _CHANGE_MODE | _RELATIVE_YAW:
            return answers.INVALID
        if abs(yaw) > _FULL_TURN:
            return answers.IN_DEGREES
        if not (flags & _CHANGE_MODE or _is_guided(commander)):
            return answers.NOT_GUIDED
        if guidance.ground.landed and commander.status.armed and isnan(wire.real(item.HEIGHT_AT)):
            return answers.ON_GROUND
        heading = (guidance.setpoint.heading if flags & _RELATIVE_YAW else _NORTH) - yaw
    elif command == item.LAND or wire.real(item.HEIGHT_AT) == 0.0:
        wire.put(item.HEIGHT_AT, item.UNSTATED)
    place = guidance.mission.locate(wire.payload, item.PLACE_AT, frame, guidance.route.here)
    if command == item.TAKE_OFF:
        goes, height = item.is_stated(wire.payload, item.ABOVE_SEA[0]), guidance.route.place.z
        if place.z <= 0.0:
            return answers.TOO_LOW
        if place.z < height - _SAME_HEIGHT:
            wire.tell(answers.IS_HIGHER)
        place = Vector3(place.x, place.y, height if place.z < height else place.z)
    if command == item.LAND and guidance.explorer is not None:
        return answers.INVALID
    answer = _aim(place, goes, heading, commander)
    if answer != answers.ACCEPTED:
        return answer
    guidance.route.course.lands = command == item.LAND
    if not speed > 0.0:
        return answers.ACCEPTED
    guidance.route.course.speed = speed
    if guidance.explorer is not None:
        return answers.PLACE_ALONE
    return answers.TOO_FAST if speed > commander.autopilot.tuning.max_speed else answers.ACCEPTED


def follow(is_local: bool, wire: Wire, commander: Commander) -> int:
    """Targets come in streams, so they never take the craft out of a return, a landing or the pilot's hands.

    After a time, the payload has three each of position, velocity and acceleration, and then the yaw and its rate.
    """
    guidance, mask, frame = commander.autopilot.guidance, wire.short(48), wire.payload[52]
    for field in range(11):  # the mask has a bit for each but skips one, after the acceleration
        if mask >> (field if field < 9 else field + 1) & 1:
            wire.put(4 + 4 * field, item.UNSTATED)  # which as a float is NaN
    is_offset, here = is_local and frame in _FROM_CRAFT, guidance.route.here
    bearing = guidance.setpoint.heading if is_offset and frame > _OFFSET_NED else _NORTH
    forward = Vector2(0.0, 1.0) if bearing == _NORTH else Vector2(cos(bearing), sin(bearing))
    velocity, has_height = _in_world(wire, 16, forward), not isnan(wire.real(12))
    has_place = not isnan(wire.real(4)) if is_local else item.word(wire.payload, 4) != item.UNSTATED
    if is_offset:
        place = guidance.route.place + _in_world(wire, 4, forward)
        place = Vector3(place.x, place.y, place.z if has_height else here.z)
        is_known = has_place != isnan(wire.real(8)) and (frame != _BODY_NED or not (has_place or has_height))
    else:
        if is_local:
            wire.make_whole(4, frame)
        place = guidance.mission.locate(wire.payload, 4, frame, here)
        is_known = is_local != item.is_global(frame) and (frame != item.LOCAL_ENU or mask & _MOTION == _MOTION)
    asks_nothing = mask & (_POSITION | _MOTION) == _POSITION | _MOTION
    accelerates = abs(wire.real(28)) > 0.0 or abs(wire.real(32)) > 0.0 or abs(wire.real(36)) > 0.0
    is_unplanned = guidance.explorer is not None and not has_place
    if asks_nothing or accelerates or is_unplanned or not (is_known and is_reachable(velocity)):
        return answers.INVALID
    if not _is_guided(commander):
        return answers.NOT_GUIDED
    if guidance.ground.landed and not (has_height or has_place or velocity.z > 0.0):
        return answers.ON_GROUND
    answer = _aim(place, True, bearing - wire.real(40), commander)
    if answer != answers.ACCEPTED:
        return answer
    guidance.route.course.steer(velocity, -wire.real(44), has_place, has_height)
    return answers.ACCEPTED if guidance.explorer is None or mask & _MOTION == _MOTION else answers.PLACE_ALONE


def _is_guided(commander: Commander) -> bool:
    return shown(commander.autopilot) in (GO_TO, EXPLORE)


def _in_world(wire: Wire, at: int, forward: Vector2) -> Vector3:
    """The payload has forward, right and down. NaN counts as 0."""
    ahead, right, down = _or_zero(wire, at), _or_zero(wire, at + 4), _or_zero(wire, at + 8)
    return Vector3(ahead * forward.x + right * forward.y, ahead * forward.y - right * forward.x, -down)


def _or_zero(wire: Wire, at: int) -> float:
    number = wire.real(at)
    return 0.0 if isnan(number) else number


def _aim(place: Vector3, goes: bool, heading: float, commander: Commander) -> int:
    """Go to the place, or else only climb to its height."""
    autopilot = commander.autopilot
    guidance, explorer = autopilot.guidance, autopilot.explorer
    if not commander.status.armed:
        return answers.NOT_ARMED
    if not is_reachable(place) or abs(heading) > FARTHEST:
        return answers.INVALID
    if commander.fence.excludes(place):
        return answers.FENCED_OFF
    if goes and explorer is not None:  # its map is turned and shifted from the estimate that the link reports
        way, localiser = place + guidance.route.home - autopilot.state.position, explorer.localiser
        on_map = localiser.to_map(Vector2(way.x, way.y))
        if not commander.go_to(Vector3(localiser.x + on_map.x, localiser.y + on_map.y, place.z)):
            return answers.NOT_NOW
        return answers.ACCEPTED if isnan(heading) and abs(way.z) < _SAME_HEIGHT else answers.PLACE_ALONE
    if autopilot.mode == EXPLORE and not autopilot.landed:  # a climb would leave the explorer's guard
        return answers.NOT_NOW
    if guidance.route.is_too_low(place.z):
        return answers.TOO_LOW
    if not (commander.go_to(place) if goes else commander.take_off(place.z)):
        return answers.NOT_NOW
    guidance.route.course.heading = heading
    return answers.ACCEPTED

"""Gives a mission to the firmware's own mission protocol, so that a file means what its upload over MAVLink would."""

import math
import struct

from midge.autopilot import item as layout
from midge.autopilot.mission import FARTHEST, is_reachable
from midge.link import answers, messages
from midge.link.transfer import Transfer
from midge.link.wire import Wire
from midge.numerics.spatial import Vector3
from midge.stack import FlightStack
from midge_host.formats.missions.items import Item, MissionError, MissionFile

_ITEM = struct.Struct("<4f2if2H5B")  # MISSION_ITEM_INT
_NO_SPACE, _DENIED = 4, 14  # MAV_MISSION_RESULT
_FLOWN = "WAYPOINT, LOITER_TIME, TAKEOFF, LAND, RETURN_TO_LAUNCH, DELAY and DO_CHANGE_SPEED"
_WAIT = f"its param1 must be a wait of up to {layout.LONGEST_WAIT:g} s"

# By MAV_MISSION_RESULT and command, or else by the result alone.
_CAUSES = {
    (2, None): "its frame is {0.frame}; give heights above home (3) or the sea (0), as the craft knows no terrain",
    (3, None): f"the craft does not fly that command, but only {_FLOWN}",
    (3, layout.RETURN): "the craft has no GPS to return by",
    (6, None): _WAIT,
    (6, layout.DELAY): f"{_WAIT}, not a time of day",
    (6, layout.CHANGE_SPEED): "only the level speed can be changed, not that of a climb or a descent",
    (7, None): "the craft cannot land on a beacon; turn precision landing off",
    (8, None): "the craft cannot pass by at a radius; set its param3 to 0",
    (8, layout.CHANGE_SPEED): "the speed cannot be set by the throttle; set its param3 to -1",
    (9, None): "its yaw must be from -360 to 360 degrees",
    (10, None): "its place is out of range, or has only one of its two numbers",
    (12, None): f"its altitude is over {FARTHEST:g} m",
}


def upload(mission: MissionFile, stack: FlightStack) -> list[str]:
    """Replace the stack's mission, and give notices for the user. The stack needs no link.

    Call it as a ground station would, once the craft is ready to arm: it takes a GPS fix to locate the items.
    """
    wire = Wire()
    transfer = Transfer(stack.commander, wire)

    def send(message: int, payload: bytes) -> int:
        """Gives the MAV_MISSION_RESULT, which is 0 while all is well."""
        wire.clear()
        wire.payload[: len(payload)] = payload
        wire.due = 0
        transfer.handle(message)
        if not wire.due >> messages.row_of_sent(messages.MISSION_ACK) & 1:
            return 0
        transfer.write(messages.MISSION_ACK)
        return wire.payload[2]

    count = len(mission.items)
    result = send(messages.MISSION_COUNT, struct.pack("<H", min(count, 0xFFFF)))
    if result == _NO_SPACE:
        room = len(stack.autopilot.mission.items) // layout.SIZE
        raise MissionError(f"{mission.path}: it has {count} items, and this craft has room for {room}")
    if result == _DENIED:
        raise MissionError(f"{mission.path}: the craft is flying a mission, and takes no other until that is stopped")
    notices = list(mission.notices)
    for index, item in enumerate(mission.items):
        if result := send(messages.MISSION_ITEM_INT, _pack(index, item)):
            raise MissionError(f"{mission.path}: {item} is refused: {_cause(result, item, wire.notices, stack)}")
    _require_within_reach(mission, stack)
    if wire.notices >> answers.SKIPS_ITEMS & 1:
        skipped = [item for item in mission.items if not _is_obeyed(item.command)]
        more = f" and {len(skipped) - 1} more" if skipped[1:] else ""
        notices.append(f"Camera and gimbal items are skipped: {skipped[0]}{more}")
    if wire.notices >> answers.TOO_FAST & 1:
        notices.append(f"The mission's speed is limited to MAX_SPEED, {stack.parameters['MAX_SPEED']:g} m/s")
    if wire.notices >> answers.SKIPS_HOME & 1:
        notices.append(f"The mission's {mission.items[0].label} is taken for home, and not flown to")
    return notices


def _pack(index: int, item: Item) -> bytes:
    scale = 1e7 if layout.is_global(item.frame) else layout.LOCAL_SCALE if layout.is_frame(item.frame) else 1
    farthest = layout.UNSTATED - 1
    x, y = (
        layout.UNSTATED if math.isnan(number) else round(min(max(number * scale, -farthest), farthest))
        for number in (item.x, item.y)
    )
    return _ITEM.pack(*item.parameters, x, y, item.z, index, item.command, 0, 0, item.frame, 0, item.continues)


def _cause(result: int, item: Item, notices: int, stack: FlightStack) -> str:
    if notices >> answers.AFTER_LANDING & 1:
        return "it follows a landing or a return, where the flight ends"
    if notices >> answers.TOO_LOW & 1:
        return f"it is below MIN_HEIGHT, which is {stack.parameters['MIN_HEIGHT']:g} m above home"
    return _CAUSES.get((result, item.command), _CAUSES[result, None]).format(item)


def _require_within_reach(mission: MissionFile, stack: FlightStack) -> None:
    """The firmware accepts such a mission and then will not start it, without saying which item is the cause."""
    radius, height = (stack.parameters[name] or math.inf for name in ("FENCE_RADIUS", "FENCE_HEIGHT"))
    for index, item in enumerate(mission.items):
        place = stack.autopilot.mission.waypoint(index, Vector3(0.0, 0.0, 0.0))[0]
        distance, problem = math.hypot(place.x, place.y), ""
        if math.isnan(distance + place.z):
            problem = "cannot be located, since the craft has no GPS fix or does not know north"
        elif distance > radius:
            problem = f"is {distance:.0f} m from home, outside FENCE_RADIUS, which is {radius:g} m"
        elif place.z > height:
            problem = f"is {place.z:.0f} m above home, over FENCE_HEIGHT, which is {height:g} m"
        elif not is_reachable(place):
            problem = f"is over {FARTHEST:g} m from home"
        if problem:
            raise MissionError(f"{mission.path}: {item} {problem}")


def _is_obeyed(command: int) -> bool:
    return layout.has_place(command) or command in (layout.RETURN, layout.DELAY, layout.CHANGE_SPEED)

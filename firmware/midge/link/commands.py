"""Carries out the commands that fly the craft. Each may be repeated without harm, since its answer may be lost."""

from midge.autopilot import item
from midge.autopilot.modes import EXPLORE, GO_TO, LAND, RETURN, TAKE_OFF, WAYPOINTS
from midge.link import answers, modes, targets
from midge.link.wire import Wire
from midge.safety.commander import Commander
from midge.subset import const

# MAV_CMD, beside those of a mission's items
_SET_MODE = const(176)
_TERMINATE = const(185)
_MISSION_START = const(300)
_ARM_DISARM = const(400)

_FORCE = const(21196)


def obey(command: int, is_long: bool, wire: Wire, commander: Commander) -> int:
    """The payload is a COMMAND_LONG or a COMMAND_INT. Gives one of `answers`."""
    first, second = wire.whole(0), wire.whole(4)
    if command == _SET_MODE:
        sub_mode = wire.whole(8)
        is_px4 = modes.is_px4(first, second, sub_mode, wire.whole(12), commander.autopilot.landed)
        return set_mode(first, second, sub_mode, is_px4, commander)
    if command in (_ARM_DISARM, _TERMINATE):
        if first not in (0, 1):
            return answers.INVALID
        if command == _TERMINATE:
            is_done = first == 0 or commander.disarm(True)
        else:
            is_done = _arm(commander) if first else commander.disarm(second == _FORCE)
        return answers.ACCEPTED if is_done else answers.REJECTED
    if command == item.RETURN:
        return _enter(RETURN, commander)
    if command == _MISSION_START:
        return _start_mission(first, second, commander)
    if command not in (item.LAND, item.TAKE_OFF, targets.REPOSITION):
        return answers.UNSUPPORTED
    frame = targets.frame_of(command, is_long, wire)
    if command == item.LAND:
        if second == item.ON_BEACON:
            return answers.INVALID
        if commander.autopilot.landed or not (item.is_stated(wire.payload, frame) or abs(wire.real(item.YAW_AT)) > 0.0):
            return _enter(LAND, commander)
    return targets.fly(command, frame, wire, commander)


def set_mode(flags: int, number: int, sub_mode: int, is_px4: bool, commander: Commander) -> int:
    if not (flags > 0 and flags & 1):  # MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return answers.INVALID
    if number > 0 and not number & 0xFFFF:  # as PX4's heartbeat packs them
        number, sub_mode, is_px4 = number >> 16 & 0xFF, number >> 24, True
    if not is_px4:
        return _enter(modes.translate(number, modes.NUMBERS, modes.MODES), commander)
    mode = modes.from_px4(number, sub_mode)
    if mode == TAKE_OFF and not commander.status.armed:
        return answers.NOT_ARMED
    return _enter(mode, commander, afresh=mode == GO_TO and sub_mode > 0)  # a hold stops the craft


def _arm(commander: Commander) -> bool:
    """A ground station's arming never takes off by itself."""
    if not commander.status.armed and commander.arm():
        commander.autopilot.guidance.route.waits = True
    return commander.status.armed


def _enter(mode: int, commander: Commander, afresh: bool = False) -> int:
    autopilot = commander.autopilot
    if mode >= len(autopilot.modes):  # as UNKNOWN is
        return answers.INVALID
    if commander.status.armed and not (afresh or autopilot.guidance.route.waits):
        if mode == modes.shown(autopilot) and (mode != GO_TO or commander.status.ground_in_command):
            return answers.ACCEPTED
        if mode == autopilot.mode == EXPLORE:  # it is on its way home, and explores no further
            return answers.NOT_NOW
    return answers.ACCEPTED if commander.set_mode(mode) else answers.REJECTED


def _start_mission(first: int, last: int, commander: Commander) -> int:
    """In Auto, a first item of 0 goes on from the current one. A mission cannot be ended early."""
    mission, is_in_auto = commander.autopilot.mission, commander.autopilot.mode == WAYPOINTS
    if (
        commander.autopilot.mode == EXPLORE
        and commander.status.armed
        and (commander.autopilot.guidance.route.waits or not mission.count)
    ):
        return _enter(EXPLORE, commander)
    if min(first, last) < -1 or max(first, 0) >= mission.count or 0 < last < mission.count - 1:
        return answers.INVALID
    if not commander.status.armed:
        return answers.NOT_ARMED
    answer = _enter(WAYPOINTS, commander)
    if answer == answers.ACCEPTED and (first > 0 or not is_in_auto):
        mission.skip_to(max(first, 0))
    return answer

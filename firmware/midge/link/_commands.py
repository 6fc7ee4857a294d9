"""Carries out the commands that fly the craft. Each may be repeated without harm, since its answer may be lost."""

from midge.autopilot import _item as item
from midge.autopilot.modes import EXPLORE, GO_TO, LAND, RETURN, TAKE_OFF, WAYPOINTS
from midge.link import _answers as answers
from midge.link import _modes as modes
from midge.link import _targets as targets
from midge.link._wire import Wire
from midge.safety.supervisor import Supervisor
from midge.subset import const

# MAV_CMD, beside those of a mission's items
_SET_MODE = const(176)
_TERMINATE = const(185)
_MISSION_START = const(300)
_ARM_DISARM = const(400)

_FORCE = const(21196)


def obey(command: int, is_long: bool, wire: Wire, supervisor: Supervisor) -> int:
    """The payload is a COMMAND_LONG or a COMMAND_INT. Gives one of `answers`."""
    first, second = wire.whole(0), wire.whole(4)
    if command == _SET_MODE:
        sub_mode = wire.whole(8)
        is_px4 = modes.is_px4(first, second, sub_mode, wire.whole(12), supervisor.autopilot.landed)
        return set_mode(first, second, sub_mode, is_px4, supervisor)
    if command in (_ARM_DISARM, _TERMINATE):
        if first not in (0, 1):
            return answers.INVALID
        if command == _TERMINATE:
            is_done = first == 0 or supervisor.disarm(True)
        else:
            is_done = _arm(supervisor) if first else supervisor.disarm(second == _FORCE)
        return answers.ACCEPTED if is_done else answers.REJECTED
    if command == item.RETURN:
        return _enter(RETURN, supervisor)
    if command == _MISSION_START:
        return _start_mission(first, second, supervisor)
    if command not in (item.LAND, item.TAKE_OFF, targets.REPOSITION):
        return answers.UNSUPPORTED
    frame = targets.frame_of(command, is_long, wire)
    if command == item.LAND:
        if second == item.ON_BEACON:
            return answers.INVALID
        if supervisor.autopilot.landed or not (
            item.is_stated(wire.payload, frame) or abs(wire.real(item.YAW_AT)) > 0.0
        ):
            return _enter(LAND, supervisor)
    return targets.fly(command, frame, wire, supervisor)


def set_mode(flags: int, number: int, sub_mode: int, is_px4: bool, supervisor: Supervisor) -> int:
    if not (flags > 0 and flags & 1):  # MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return answers.INVALID
    if number > 0 and not number & 0xFFFF:  # as PX4's heartbeat packs them
        number, sub_mode, is_px4 = number >> 16 & 0xFF, number >> 24, True
    if not is_px4:
        return _enter(modes.translate(number, modes.NUMBERS, modes.MODES), supervisor)
    mode = modes.from_px4(number, sub_mode)
    if mode == TAKE_OFF and not supervisor.armed:
        return answers.NOT_ARMED
    return _enter(mode, supervisor, afresh=mode == GO_TO and sub_mode > 0)  # a hold stops the craft


def _arm(supervisor: Supervisor) -> bool:
    """A ground station's arming never takes off by itself."""
    if not supervisor.armed and supervisor.arm():
        supervisor.autopilot._guidance.waits = True
    return supervisor.armed


def _enter(mode: int, supervisor: Supervisor, afresh: bool = False) -> int:
    autopilot = supervisor.autopilot
    if mode == modes.UNKNOWN:
        return answers.INVALID
    if supervisor.armed and not (afresh or autopilot._guidance.waits):
        if mode == modes.shown(autopilot) and (mode != GO_TO or supervisor._senses.needs_link):
            return answers.ACCEPTED
        if mode == autopilot.mode == EXPLORE:  # it is on its way home, and explores no further
            return answers.NOT_NOW
    return answers.ACCEPTED if supervisor.set_mode(mode) else answers.REJECTED


def _start_mission(first: int, last: int, supervisor: Supervisor) -> int:
    """In Auto, a first item of 0 goes on from the current one. A mission cannot be ended early."""
    mission, is_in_auto = supervisor.autopilot.mission, supervisor.autopilot.mode == WAYPOINTS
    if (
        supervisor.autopilot.mode == EXPLORE
        and supervisor.armed
        and (supervisor.autopilot._guidance.waits or not mission.count)
    ):
        return _enter(EXPLORE, supervisor)
    if min(first, last) < -1 or max(first, 0) >= mission.count or 0 < last < mission.count - 1:
        return answers.INVALID
    if not supervisor.armed:
        return answers.NOT_ARMED
    answer = _enter(WAYPOINTS, supervisor)
    if answer == answers.ACCEPTED and (first > 0 or not is_in_auto):
        mission._skip_to(max(first, 0))
    return answer

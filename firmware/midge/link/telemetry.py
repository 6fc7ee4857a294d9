"""Writes the payloads that report on the craft. Each offset is that of MAVLink's field, once sorted by size."""

from math import atan2, sqrt

from midge.autopilot.modes import GO_TO, LAND
from midge.link import messages
from midge.link.geography import ON_EARTH, Geography
from midge.link.modes import MODES, NUMBERS, shown, translate
from midge.link.wire import UNKNOWN, Wire, rounded
from midge.safety.commander import Commander
from midge.safety.reasons import Reason
from midge.signals import (
    ALTITUDE,
    ATTITUDE,
    BAROMETER,
    BATTERY,
    CHANNELS,
    FLOW,
    GPS,
    MAGNETOMETER,
    POSITION,
    GpsFix,
    State,
)
from midge.subset import const

_VERSION = const(0x00010000)  # 0.1.0
# Float and int missions, float parameters by a cast, COMMAND_INT, local and global targets, and MAVLink 2.
_CAPABILITIES = const(1 | 4 | 2 | 1 << 17 | 8 | 128 | 256 | 8192)

# MAV_SYS_STATUS_SENSOR
_IMU = const(3)
_READY_TO_ARM = const(1 << 28)
_SENSORS = ((MAGNETOMETER, 4), (BAROMETER, 8), (GPS, 32), (FLOW, 64), (CHANNELS, 1 << 16), (BATTERY, 1 << 25))


def can_report(message: int, commander: Commander, geography: "Geography | None") -> bool:
    """False if there is nothing true to say."""
    known = commander.autopilot.state.known
    if message in ON_EARTH:
        return False if geography is None else geography.can_report(message)
    if message == messages.BATTERY_STATUS:
        return commander.status.fitted & BATTERY != 0
    if message == messages.ATTITUDE:
        return known & ATTITUDE != 0
    return message != messages.LOCAL_POSITION_NED or known & (POSITION | ALTITUDE) != 0


def report(message: int, wire: Wire, commander: Commander, geography: "Geography | None", fix: GpsFix) -> None:
    autopilot = commander.autopilot
    state = autopilot.state
    millivolts = (
        min(rounded(commander.status.battery * 1000.0), 0xFFFE) if commander.status.healthy & BATTERY else UNKNOWN
    )
    if geography is not None and message in ON_EARTH:
        geography.report(message, fix)
    elif message == messages.HEARTBEAT:
        _heartbeat(wire, commander)
    elif message == messages.SYS_STATUS:
        _system_status(wire, commander, millivolts)
    elif message == messages.EXTENDED_SYS_STATE:
        wire.put(1, 1 if autopilot.landed else 4 if autopilot.mode == LAND else 2)  # on the ground, landing, in the air
    elif message == messages.AUTOPILOT_VERSION:
        wire.put(0, _CAPABILITIES)
        wire.put(16, _VERSION)
    elif message == messages.BATTERY_STATUS:
        _battery(wire, millivolts)
    elif message == messages.ATTITUDE:
        wire.put(0, commander.events.time)
        _attitude(wire, state)
    else:
        wire.put(0, commander.events.time)
        wire.put_north_east_down(4, state.position)
        wire.put_north_east_down(16, state.velocity)


def _heartbeat(wire: Wire, commander: Commander) -> None:
    mode, motors = shown(commander.autopilot), len(commander.autopilot.pulses)
    flags = 1 | 16 | (64 if commander.autopilot.is_manual else 8 if mode == GO_TO else 12)  # manual, guided, automatic
    wire.put(0, translate(mode, MODES, NUMBERS))
    wire.put(4, 13 if motors == 6 else 14 if motors == 8 else 2)  # hexarotor, octorotor, quadrotor; a generic autopilot
    wire.put(6, flags | (128 if commander.status.armed else 0))
    wire.put(7, 5 if commander.status.failsafe else 4 if commander.status.armed else 3)  # critical, active, standby
    wire.put(8, 3)


def _system_status(wire: Wire, commander: Commander, millivolts: int) -> None:
    """Clients take a healthy GPS or flow sensor to mean that there is a position."""
    working = commander.status.healthy & ~(0 if commander.autopilot.state.known & POSITION else GPS | FLOW)
    present, healthy = _IMU | _READY_TO_ARM, 0 if commander.status.refusals else _READY_TO_ARM
    if not (commander.status.refusals | commander.status.failsafe) & (
        Reason.DEAD_GYROSCOPE | Reason.DEAD_ACCELEROMETER | Reason.UNCALIBRATED
    ):
        healthy |= _IMU
    for flag, bit in _SENSORS:
        present |= bit if commander.status.fitted & flag else 0
        healthy |= bit if working & flag else 0
    wire.put(0, present)
    wire.put(4, present)
    wire.put(8, healthy)
    wire.put(14, millivolts | UNKNOWN << 16)  # and the current
    wire.put(30, 0xFF)  # the charge left


def _battery(wire: Wire, millivolts: int) -> None:
    for at in range(0, 32, 4):
        wire.put(at, UNKNOWN)
    wire.put(8, 0x7FFF)  # the temperature
    wire.put(10, millivolts | UNKNOWN << 16)  # the whole battery, as its first cell
    wire.put(35, 0xFF)


def _attitude(wire: Wire, state: State) -> None:
    """MAVLink's body axes are forward, right, down."""
    east, north, up = state.attitude.rows()
    rates, level = state.angular_velocity, sqrt(up.y * up.y + up.z * up.z)
    wire.put_vector(4, atan2(up.y, up.z), atan2(up.x, level), atan2(east.x, north.x))
    wire.put_vector(16, rates.x, -rates.y, -rates.z)

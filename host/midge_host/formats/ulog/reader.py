"""Reads back a ULog that `topics.to_ulog` wrote: the series that a report draws, in midge's frames again."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyulog import ULog

from midge_host.formats.recordings.px4 import WatchedFile
from midge_host.formats.ulog import frames
from midge_host.formats.ulog.flight_log import FILTER_SERIES, OWN, FlightLog, Message, Numbers, Series
from midge_host.formats.ulog.topics import FAILSAFES, MODE_KEY, OWN_TOPIC, SIMULATED, STATUS_FIELDS, SYSTEM, UNIT_KEY
from midge_tools.errors import MidgeError

_Source = tuple[str, tuple[str, ...], int, Callable[[Numbers], Numbers]]

_FLAGS = "failsafe_flags"
_PLACE, _VELOCITY = ("x", "y", "z"), ("vx", "vy", "vz")

# Each series' topic, fields and width, and the way back to midge's units and frames. A width of 0 is any.
_MOTION: dict[str, _Source] = {
    "attitude": ("vehicle_attitude", ("q",), 4, frames.attitude),
    "rates": ("vehicle_angular_velocity", ("xyz",), 3, frames.body),
    "position": ("vehicle_local_position", _PLACE, 3, frames.world),
    "velocity": ("vehicle_local_position", _VELOCITY, 3, frames.world),
}
_SERIES: dict[str, _Source] = {
    **_MOTION,
    **{f"true_{name}": (f"{source[0]}_groundtruth", *source[1:]) for name, source in _MOTION.items()},
    "attitude_setpoint": ("vehicle_attitude_setpoint", ("q_d",), 4, frames.attitude),
    "rates_setpoint": ("vehicle_rates_setpoint", ("roll", "pitch", "yaw"), 3, frames.body),
    "position_setpoint": ("vehicle_local_position_setpoint", _PLACE, 3, frames.world),
    "velocity_setpoint": ("vehicle_local_position_setpoint", _VELOCITY, 3, frames.world),
    "motors": ("actuator_motors", ("control",), 0, lambda shares: 2.0 * shares - 1.0),
    "armed": ("vehicle_status", ("arming_state",), 1, lambda states: states - 1.0),
    "landed": ("vehicle_land_detected", ("landed",), 1, np.asarray),
    "battery": ("battery_status", ("voltage_v",), 1, np.asarray),
    "failsafes": (_FLAGS, tuple(FAILSAFES), len(FAILSAFES), lambda flags: flags @ np.c_[[*FAILSAFES.values()]]),
    **{name: ("midge_status", (name,), 1, np.asarray) for name in STATUS_FIELDS},
    **{name: ("midge_filter", (name,), width, np.asarray) for name, width in FILTER_SERIES.items()},
}


def is_midges(path: Path) -> bool:
    """Whether it is a ULog that says so among its first definitions."""
    with path.open("rb") as file:
        start = file.read(100_000)
    return start.startswith(b"ULog") and f"sys_name{SYSTEM}".encode() in start


def read_ulog(path: Path) -> tuple[FlightLog, str]:
    """The flight, and what is wrong with the file, if anything."""
    try:
        with redirect_stdout(io.StringIO()):
            with WatchedFile(path, lambda fraction: None) as file:
                own = _after(OWN_TOPIC, ULog(file, parse_header_only=True).message_formats)
            sources = _SERIES | {OWN + name: (OWN_TOPIC + name, ("value",), 0, np.asarray) for name in own}
            with WatchedFile(path, lambda fraction: None) as file:
                log = ULog(file, list({topic for topic, *_ in sources.values()}))
    except OSError as error:
        raise MidgeError(f"{path}: {error.strerror or 'the log is damaged'}") from None
    except Exception as error:  # pyulog raises whatever the damage leads it to
        raise MidgeError(f"{path}: this is not a ULog, or it is too damaged to read") from error
    topics = {one.name: one.data for one in log.data_list if "timestamp" in one.data}
    if flags := topics.get(_FLAGS):  # a log has only the failsafes of the release that wrote it
        topics[_FLAGS] = dict.fromkeys(FAILSAFES, np.zeros(len(flags["timestamp"]))) | flags
    series = {}
    for name, (topic, fields, width, convert) in sources.items():
        values = _columns(topics.get(topic, {}), fields)
        if values.size and width in (0, values.shape[1]):
            times = topics[topic]["timestamp"].astype(np.int64)
            order = np.argsort(times, kind="stable")
            with np.errstate(all="ignore"):
                series[name] = Series(times[order], convert(values[order]))
    if not series:
        raise MidgeError(f"{path}: the log has no samples of a flight")
    messages = [Message(one.timestamp, one.log_level - ord("0"), one.message) for one in log.logged_messages]
    damage = "is damaged in places" if log.file_corruption else "is cut short" if file.is_cut else ""
    info = {key: str(value) for key, value in log.msg_info_dict.items()}
    units = {OWN + name: unit for name, unit in _after(UNIT_KEY, info).items()}
    modes = {int(number): name for number, name in _after(MODE_KEY, info).items() if number.isdecimal()}
    parameters = {name: value for name, value in log.initial_parameters.items() if isinstance(value, int | float)}
    return FlightLog(series, messages, parameters, info.get("ver_hw") == SIMULATED, units, modes), damage


def _after(prefix: str, items: dict[str, Any]) -> dict[str, Any]:
    """Those whose keys start so, by the rest of the key."""
    return {key.removeprefix(prefix): item for key, item in items.items() if key.startswith(prefix)}


def _columns(topic: dict[str, NDArray[Any]], fields: tuple[str, ...]) -> Numbers:
    """An array's items are fields of their own, such as `q[0]`."""
    with np.errstate(invalid="ignore"):
        return np.array([topic[key] for field in fields for key in topic if key.partition("[")[0] == field], float).T

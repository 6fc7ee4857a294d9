"""Decodes an ArduPilot DataFlash log, through pymavlink.

An old log names a second sensor's messages IMU2, MAG2, BAR2 and GPS2, and counts milliseconds. A new one gives the
instance in a field `I`, and counts microseconds.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.DFReader import DFReader_binary

from midge_host.formats.recordings.decoded import Decoded, fixes_among
from midge_host.formats.recordings.earth import east_and_north
from midge_host.formats.recordings.quaternions import Floats

_FIELDS = {
    "IMU": ("GyrX", "GyrY", "GyrZ", "AccX", "AccY", "AccZ"),
    "MAG": ("MagX", "MagY", "MagZ"),  # mG
    "BARO": ("Alt",),
    "GPS": ("Status", "Lat", "Lng", "Alt", "Spd", "GCrs", "VZ"),
    "GPA": ("HAcc", "VV"),  # follows its GPS message; VV is whether that has a vertical velocity
}
_MESSAGES = {name: (name, 0) for name in _FIELDS} | {
    f"{name[:3]}{instance + 1}": (name, instance) for name in _FIELDS for instance in (1, 2)
}
_MARK = b"\xa3\x95"  # that starts a message
_LAST_PAGE = 528  # bytes; a log in flash memory ends with the rest of its page
_REPORT_EVERY = 1 << 18  # bytes


class _Reader(DFReader_binary):  # type: ignore[misc]
    """Reads straight through. The index grows with the file, stops at damage, and on some damage ends the process."""

    def init_arrays(self, progress_callback: object = None) -> None:
        pass

    init_arrays_fast = init_arrays

    def init_clock(self) -> None:
        pass


def decode(path: Path, progress: Callable[[float], None]) -> Decoded:
    numbers: dict[tuple[str, int], array[float]] = defaultdict(lambda: array("d"))
    is_damaged = has_imu = False
    times: list[float] = []  # of the first message and the latest, until the IMU's first
    with _Reader(str(path)) as reader:
        end = 0  # of the last whole message
        while (message := reader.recv_msg()) is not None:
            is_damaged |= reader.offset != end + message.fmt.len
            if reader.offset // _REPORT_EVERY > end // _REPORT_EVERY:
                progress(reader.offset / reader.data_len)
            end = reader.offset = max(reader.offset, end + 1)  # a damaged format may give a message no length
            if not has_imu and not math.isnan(time := _time(message)):
                times[1:] = [time]
            if message.fmt.name in _MESSAGES:
                sensor, instance = _MESSAGES[message.fmt.name]
                if row := _row(sensor, message):
                    numbers[sensor, getattr(message, "I", instance)].extend(row)
                    has_imu |= sensor == "IMU"
        rest = reader.data_map[end:]
    is_padding = not rest.strip(b"\0\xff")
    is_cut = bool(rest) and len(rest) < _LAST_PAGE and _MARK.startswith(rest[:2])
    is_damaged |= not (is_padding or is_cut) and (len(rest) >= _LAST_PAGE or end == 0)

    def tables(sensor: str) -> dict[int, Floats]:
        keys, width = sorted(key for key in numbers if key[0] == sensor), 1 + len(_FIELDS[sensor])
        return {key[1]: np.frombuffer(numbers[key]).reshape(-1, width) for key in keys}

    return Decoded(
        imus=list(tables("IMU").values()),
        magnetometers=[rows / [1, 10, 10, 10] for rows in tables("MAG").values()],
        barometers=list(tables("BARO").values()),
        receivers=[_fixes(rows, tables("GPA").get(instance)) for instance, rows in tables("GPS").items()],
        is_cut=is_cut or (is_padding and len(rest) >= _LAST_PAGE),
        is_damaged=is_damaged,
        seconds_without_imu=(times[-1] - times[0]) / 1e6 if times and not has_imu else 0.0,
    )


def _time(message: Any) -> float:
    """µs since boot, or NaN. An old GPS message's TimeMS is the time of the week."""
    milliseconds = getattr(message, "T" if message.fmt.name.startswith("GPS") else "TimeMS", math.nan)
    return float(getattr(message, "TimeUS", milliseconds * 1000))


def _row(sensor: str, message: Any) -> list[float] | None:
    """None if the message has no time since boot, or the sensor was unhealthy."""
    if sensor in ("MAG", "BARO") and not getattr(message, "Health", getattr(message, "H", True)):
        return None
    time = _time(message)
    return None if math.isnan(time) else [time, *(getattr(message, name, math.nan) for name in _FIELDS[sensor])]


def _fixes(gps: Floats, extras: Floats | None) -> Floats:
    times, kinds, _, _, altitudes, speeds, courses, down = gps.T
    accuracies = np.full(len(gps), math.nan)
    if extras is not None:
        extras = extras[np.argsort(extras[:, 0])]
        extras = extras[np.minimum(np.searchsorted(extras[:, 0], times), len(extras) - 1)]
        is_its_own = np.abs(extras[:, 0] - times) < 20_000  # µs
        accuracies[is_its_own] = extras[is_its_own, 1]
        down = np.where(extras[:, 2] == 0, math.nan, down)
    velocities = np.column_stack([east_and_north(speeds, courses), -down])
    return fixes_among(times, kinds, gps[:, 2:4], altitudes, velocities, accuracies)

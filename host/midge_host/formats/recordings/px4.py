"""Decodes a PX4 ULog, through pyulog.

Early logs carry the magnetometer and barometer inside `sensor_combined`; later ones give each a topic. The raw
`sensor_gyro`, `sensor_accel` and `sensor_mag` are not calibrated or turned into body axes, so they are not read.
"""

import io
import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pyulog import ULog

from midge_host.formats.recordings.decoded import Decoded, fixes_among
from midge_host.formats.recordings.earth import pressure_altitude
from midge_host.formats.recordings.quaternions import Floats

_RECEIVERS = ("vehicle_gps_position", "sensor_gps", "sensor_gnss")
_FIX_FIELDS = (  # from the oldest to the newest
    ("lat", "lon", "alt", "vel_e_m_s", "vel_n_m_s", "vel_d_m_s"),
    ("latitude_deg", "longitude_deg", "altitude_msl_m", "vel_e_m_s", "vel_n_m_s", "vel_d_m_s"),
    ("latitude", "longitude", "altitude_msl", "vel_east", "vel_north", "vel_down"),
)
_TOPICS = ["sensor_combined", "vehicle_imu", "vehicle_magnetometer", "vehicle_air_data", "sensor_baro", *_RECEIVERS]
_NO_READING = 0x7FFFFFFF  # as a relative timestamp
_HEADER_SIZE = 3  # bytes, of a message
_REPORT_EVERY = 20_000  # reads


class WatchedFile(io.BufferedReader):
    """Sees what pyulog does not tell: how far it has come, and whether the file ends inside a message."""

    def __init__(self, path: Path, progress: Callable[[float], None]) -> None:
        super().__init__(io.FileIO(path))
        self.is_cut = False
        self._size, self._progress, self._reads = path.stat().st_size, progress, 0
        self._short_reads: Counter[tuple[int | None, int]] = Counter()

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._reads += 1
        if self._reads % _REPORT_EVERY == 0:
            self._progress(self.tell() / self._size)
        if len(data) != size:
            self.is_cut |= (size, len(data)) != (_HEADER_SIZE, 0)
            self._short_reads[size, len(data)] += 1
            if self._short_reads[size, len(data)] > 100:
                raise EOFError("damage has sent pyulog round in a circle")
        return data


class _Topic:
    """One instance's messages."""

    def __init__(self, fields: dict[str, np.ndarray]) -> None:
        self._fields = fields
        self.times = self["timestamp"]

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __getitem__(self, name: str) -> Floats:
        """NaN if there is no such field."""
        if name not in self._fields:
            return np.full(len(self._fields["timestamp"]), math.nan)
        return np.asarray(self._fields[name], np.float64)

    def vectors(self, name: str) -> Floats:
        return np.column_stack([self[f"{name}[{axis}]"] for axis in range(3)])

    def readings(self, sensor: str, values: Floats) -> Floats:
        """With their own times, and once each, where a topic repeats a slower sensor's latest reading."""
        offsets = np.nan_to_num(self[f"{sensor}_timestamp_relative"])
        rows = np.column_stack([self.times + offsets, values])
        return rows.compress((offsets != _NO_READING) & (np.diff(rows[:, 0], prepend=-math.inf) != 0), axis=0)


def decode(path: Path, progress: Callable[[float], None]) -> Decoded:
    with WatchedFile(path, progress) as file:
        log = ULog(file, _TOPICS)

    def topics(*names: str) -> Iterator[_Topic]:
        found = sorted(log.data_list, key=lambda data: data.multi_id)
        return (_Topic(data.data) for name in names for data in found if data.name == name)

    imus = [*map(_combined_imu, topics("sensor_combined")), *map(_integrated_imu, topics("vehicle_imu"))]
    return Decoded(
        imus=imus,
        magnetometers=[
            topic.readings("magnetometer", topic.vectors("magnetometer_ga") * 100)
            for topic in topics("vehicle_magnetometer", "sensor_combined")
        ],
        barometers=[
            *(
                topic.readings("baro", topic["baro_alt_meter"])
                for topic in topics("vehicle_air_data", "sensor_combined")
            ),
            *map(_raw_barometer, topics("sensor_baro")),
        ],
        receivers=list(map(_fixes, topics(*_RECEIVERS))),
        is_cut=file.is_cut and not log.file_corruption,  # a search past damage also runs into the end
        is_damaged=log.file_corruption,
        seconds_without_imu=0.0 if imus else _longest_span(path, progress),
    )


def _longest_span(path: Path, progress: Callable[[float], None]) -> float:
    """In s, of any topic."""
    with WatchedFile(path, progress) as file:
        return max((float(np.ptp(_Topic(topic.data).times)) / 1e6 for topic in ULog(file).data_list), default=0.0)


def _combined_imu(topic: _Topic) -> Floats:
    rates = topic.vectors("gyro_rad" if "gyro_rad[0]" in topic else "gyro_rad_s")
    return np.column_stack([topic.times, rates, topic.vectors("accelerometer_m_s2")])


def _integrated_imu(topic: _Topic) -> Floats:
    means = [topic.vectors(name) * 1e6 / topic[f"{name}_dt"][:, None] for name in ("delta_angle", "delta_velocity")]
    return np.column_stack([topic.times, *means])


def _raw_barometer(topic: _Topic) -> Floats:
    pressures = topic["pressure"]
    is_in_millibars = np.median(np.nan_to_num(pressures)) < 2000  # as in early logs; later ones have pascals
    return np.column_stack([topic.times, pressure_altitude(pressures * (100 if is_in_millibars else 1))])


def _fixes(topic: _Topic) -> Floats:
    names = next((names for names in _FIX_FIELDS if names[0] in topic), _FIX_FIELDS[0])
    latitudes, longitudes, altitudes, east, north, down = (topic[name] for name in names)
    degrees, velocities = np.column_stack([latitudes, longitudes]), np.column_stack([east, north, -down])
    if "lat" in topic:
        degrees, altitudes = degrees / 1e7, altitudes / 1e3
    velocities[topic["vel_ned_valid"] == 0] = math.nan
    kinds = np.where(topic["fix_type"] > 6, 0, topic["fix_type"])  # above RTK comes "extrapolated"
    return fixes_among(topic.times, kinds, degrees, altitudes, velocities, topic["eph"])

"""A flight as PX4's topics, with the fields that Flight Review plots. What midge does not know is NaN."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge import signals
from midge.autopilot import modes
from midge.safety import reasons
from midge_host.formats.ulog import frames
from midge_host.formats.ulog.flight_log import COUNTERS, FILTER_SERIES, RANGERS, FlightLog, Numbers, Times
from midge_host.formats.ulog.setpoints import with_followed_setpoints
from midge_host.formats.ulog.writer import Topic, ulog_bytes

SYSTEM, SIMULATED = "midge", "SITL"  # a log's `sys_name`, and the `ver_hw` of a simulated one
# What starts the topic of a user's field, the key of its unit, and the key of a user's mode's name.
OWN_TOPIC, UNIT_KEY, MODE_KEY = "own_", "unit_of_own_", "name_of_mode_"

_NAV_STATES = {
    modes.ACRO: 10,
    modes.STABILIZE: 15,
    modes.ALTITUDE_HOLD: 1,
    modes.POSITION_HOLD: 2,
    modes.TAKE_OFF: 17,
    modes.GO_TO: 4,  # loiter
    modes.WAYPOINTS: 3,  # mission
    modes.EXPLORE: 14,  # offboard
    modes.RETURN: 5,
    modes.LAND: 18,
    **{modes.FIRST_OWN + i: 23 + i for i in range(modes.MOST_OWN)},  # external modes
}
# MAVLink's MAV_DISTANCE_SENSOR and MAV_SENSOR_ORIENTATION. Flight Review plots only the first, so the lower ones lead.
_MOUNTS = {
    "flow": (0, 25),
    "down": (2, 25),
    "front": (0, 0),
    "left": (0, 6),
    "right": (0, 2),
    "sonar": (1, 0),
    "up": (2, 24),
}
FAILSAFES: dict[str, int] = {
    name.lower(): bit for name, bit in reasons.Reason.members().items() if bit & reasons.FAILSAFES
}
STATUS_FIELDS = ("mode", "state", "known", "healthy", *COUNTERS, "slowest_tick", "mean_tick", "saturated")
_DISARMED, _ARMED, _ROTARY_WING, _FIX_3D = 1, 2, 1, 3
_LONGEST_UNIT = 200  # characters
_GPS_IN_DEGREES = 2  # the `ver_data_format` from which Flight Review expects `latitude_deg`


def to_ulog(log: FlightLog) -> bytes:
    info: dict[str, str | int] = {
        "sys_name": SYSTEM,
        "ver_hw": SIMULATED if log.is_simulated else "midge board",
        "ver_data_format": _GPS_IN_DEGREES,
        "converted_by": f"midge {version('midge')}",
        **{UNIT_KEY + name: unit[:_LONGEST_UNIT] for name, (_, unit) in log.own_series.items() if unit},
        **{f"{MODE_KEY}{number}": name for number, name in log.own_modes.items()},
    }
    with np.errstate(all="ignore"):
        topics = [topic for topic in _Topics(log).all() if len(topic.times)]
    return ulog_bytes(topics, log.messages, info, log.parameters)


class _Topics:
    """Each topic has the times of one series, and takes the latest of the others that it needs."""

    def __init__(self, log: FlightLog) -> None:
        self._series = with_followed_setpoints(log.series)
        self._own = log.own_series
        self._times: Times = np.zeros(0, np.int64)

    def all(self) -> Iterator[Topic]:
        yield from self._motion("", "")
        yield from self._motion("true_", "_groundtruth")
        yield from self._setpoints()
        yield from self._sensors()
        yield from self._rangers()
        yield from self._status()
        yield self._filter()
        for name, (series, _) in self._own.items():
            values = series.values.astype(np.float32)
            yield Topic(OWN_TOPIC + name, series.times, {"value": values if values.shape[1] > 1 else values[:, 0]})

    def _motion(self, prefix: str, suffix: str) -> Iterator[Topic]:
        yield self._topic(f"vehicle_attitude{suffix}", q=frames.attitude(self._lead(f"{prefix}attitude", 4)))
        yield self._topic(f"vehicle_angular_velocity{suffix}", xyz=frames.body(self._lead(f"{prefix}rates", 3)))
        x, y, z = frames.world(self._lead(f"{prefix}position", 3)).T
        vx, vy, vz = frames.world(self._held(f"{prefix}velocity", 3)).T
        known = self._integers("known") | (-1 if prefix else 0)
        is_placed, is_level = known & signals.POSITION != 0, known & signals.ALTITUDE != 0
        yield self._topic(
            f"vehicle_local_position{suffix}",
            **{"x": x, "y": y, "z": z, "vx": vx, "vy": vy, "vz": vz},
            heading=frames.heading(frames.attitude(self._held(f"{prefix}attitude", 4))),
            dist_bottom=self._number(f"{prefix}height"),
            **{"xy_valid": is_placed, "v_xy_valid": is_placed, "z_valid": is_level, "v_z_valid": is_level},
            dist_bottom_valid=(known & signals.HEIGHT != 0) & np.isfinite(self._number(f"{prefix}height")),
        )

    def _setpoints(self) -> Iterator[Topic]:
        roll, pitch, yaw = frames.body(self._lead("rates_setpoint", 3)).T
        yield self._topic("vehicle_rates_setpoint", roll=roll, pitch=pitch, yaw=yaw, thrust_body=self._thrust())
        wanted = frames.attitude(self._lead("attitude_setpoint", 4))
        yield self._topic("vehicle_attitude_setpoint", q_d=wanted, thrust_body=self._thrust())
        place = frames.world(self._lead("position_setpoint", 3))
        velocity = frames.world(self._held("velocity_setpoint", 3))
        names = ("x", "y", "z", "vx", "vy", "vz")
        yield self._topic("vehicle_local_position_setpoint", **dict(zip(names, [*place.T, *velocity.T], strict=True)))
        self._lead("thrust", 1)
        yield self._topic("vehicle_thrust_setpoint", xyz=self._thrust())
        yield self._topic("actuator_motors", control=(self._lead("motors") + 1.0) / 2.0)
        roll, pitch, yaw, throttle = self._lead("sticks", 4).T
        yield self._topic("manual_control_setpoint", roll=roll, pitch=pitch, yaw=yaw, throttle=2.0 * throttle - 1.0)

    def _sensors(self) -> Iterator[Topic]:
        force = frames.body(self._lead("accelerometer", 3))
        rates = frames.body(self._held("gyroscope" if "gyroscope" in self._series else "rates", 3))
        yield self._topic("sensor_combined", gyro_rad=rates, accelerometer_m_s2=force)
        yield self._topic("vehicle_magnetometer", magnetometer_ga=frames.body(self._lead("magnetometer", 3)) / 100.0)
        if np.isfinite(altitude := self._lead("barometer", 1)[:, 0]).any():
            yield self._topic("vehicle_air_data", baro_alt_meter=altitude)
        if ((voltage := self._lead("battery", 1)[:, 0]) > 0.0).any():
            unknown = np.full(len(voltage), np.nan)
            yield self._topic(
                "battery_status", voltage_v=voltage, current_a=unknown, discharged_mah=unknown, remaining=unknown
            )
        latitude, longitude, altitude, east, north, up, accuracy = self._lead("gps", 7).T
        precise = {"latitude_deg": latitude, "longitude_deg": longitude, "altitude_msl_m": altitude}
        rest = self._topic(
            "vehicle_gps_position",
            **{"vel_n_m_s": north, "vel_e_m_s": east, "vel_d_m_s": -up, "vel_m_s": np.hypot(north, east)},
            eph=accuracy,
            fix_type=np.full(len(accuracy), _FIX_3D, np.uint8),
            vel_ned_valid=np.isfinite(north + east),
        )
        yield Topic(rest.name, rest.times, {**precise, **rest.fields})

    def _rangers(self) -> Iterator[Topic]:
        """One that never saw anything is left out, as it is probably not fitted."""
        ranges = dict(zip(RANGERS, self._lead("ranges", len(RANGERS)).T, strict=True))
        for instance, name in enumerate(name for name in _MOUNTS if np.isfinite(ranges[name]).any()):
            kind, orientation = (np.full(len(self._times), number, np.uint8) for number in _MOUNTS[name])
            has_echo = np.isfinite(ranges[name])
            yield self._topic(
                "distance_sensor",
                instance,
                current_distance=np.where(has_echo, ranges[name], np.nan),
                variance=np.zeros(len(has_echo)),  # PX4's "unknown"
                signal_quality=np.where(has_echo, -1, 0).astype(np.int8),  # unknown, or invalid
                type=kind,
                orientation=orientation,
            )

    def _status(self) -> Iterator[Topic]:
        self._lead("mode", 1)
        count = len(self._times)
        nav_states = [_NAV_STATES.get(mode, 0) for mode in self._integers("mode").tolist()]
        yield self._topic(
            "vehicle_status",
            nav_state=np.array(nav_states, np.uint8),
            arming_state=np.where(self._number("armed") == 0.0, _DISARMED, _ARMED).astype(np.uint8),
            vehicle_type=np.full(count, _ROTARY_WING, np.uint8),
            is_vtol=np.zeros(count, bool),
            failsafe=self._integers("failsafes") != 0,
            failsafe_and_user_took_over=np.zeros(count, bool),
        )
        yield self._topic("vehicle_land_detected", landed=self._lead("landed", 1)[:, 0] != 0.0)
        self._lead("failsafes", 1)
        flags = {name: self._integers("failsafes") & bit != 0 for name, bit in FAILSAFES.items()}
        yield Topic("failsafe_flags", self._times, flags)
        self._lead("failsafes" if "failsafes" in self._series else "mode", 1)
        own = {
            name: self._integers(name).astype(np.uint32 if name in COUNTERS else np.uint16)
            for name in STATUS_FIELDS
            if name in self._series
        }
        yield Topic("midge_status", self._times, own)

    def _filter(self) -> Topic:
        """In midge's own frames."""
        health, *others = FILTER_SERIES
        self._lead(health, 1)
        found = {name: self._series[name].at(self._times) for name in others if name in self._series}
        return self._topic("midge_filter", health=self._integers(health).astype(np.uint16), **found)

    def _thrust(self) -> Numbers:
        return np.outer(self._number("thrust"), [0.0, 0.0, -1.0])

    def _lead(self, name: str, width: int = 0) -> Numbers:
        """Take the times of that series, or none if it is missing, and give its values."""
        series = self._series.get(name)
        self._times = series.times if series else np.zeros(0, np.int64)
        values = self._held(name, width or (series.values.shape[1] if series else 1))
        return series.values if series and series.values.shape == values.shape else values

    def _held(self, name: str, width: int) -> Numbers:
        series = self._series.get(name)
        if series is None or series.values.shape[1] != width:
            return np.full((len(self._times), width), np.nan)
        return series.at(self._times)

    def _number(self, name: str) -> Numbers:
        return self._held(name, 1)[:, 0]

    def _integers(self, name: str) -> NDArray[np.int64]:
        return np.nan_to_num(self._number(name)).astype(np.int64)

    def _topic(self, name: str, instance: int = 0, /, **fields: NDArray[Any]) -> Topic:
        single = {
            key: values.astype(np.float32) if values.dtype.kind == "f" else values for key, values in fields.items()
        }
        return Topic(name, self._times, single, instance)

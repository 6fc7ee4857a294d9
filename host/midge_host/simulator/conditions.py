"""What a flight can be given to cope with: the sensors' noise, their faults, and a place on Earth."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Self

from midge.estimation.declination import declination_at
from midge.mounts import GPS_DELAY
from midge.signals import GRAVITY
from midge_host.simulator.sensors import channel
from midge_tools.errors import MidgeError
from midge_tools.settings import plain

# How many numbers each sensor's reading has.
FAULTY_SENSORS = {
    "gyroscope": 3, "accelerometer": 3, "magnetometer": 3, "barometer": 1, "gps": 6, "flow": 2, "flow_range": 1,
    "front": 1, "left": 1, "right": 1, "sonar": 1, "down": 1, "up": 1, "sticks": 4, "battery": 1,
}  # fmt: skip
CONNECTIONS = ("radio", "link")  # they can only be dead
_ROTOR = re.compile(r"rotor([1-9][0-9]?)")
FAULT_KINDS = {
    "nan": channel.NOT_A_NUMBER,
    "infinity": channel.INFINITY,
    "frozen": channel.FROZEN,
    "saturated": channel.SATURATED,
    "dead": channel.DEAD,
    "offset": channel.OFFSET,
    "drift": channel.DRIFT,
}


@dataclass(frozen=True)
class Noise:
    """Each error is one sigma on each axis. Biases and scale errors are drawn once, from the seed."""

    gyroscope: float = math.radians(0.01)  # rad/s/√Hz
    gyroscope_bias: float = math.radians(1.0)  # rad/s
    gyroscope_wander: float = math.radians(0.02)  # rad/s of random walk in 5 minutes
    gyroscope_scale: float = 0.005
    accelerometer: float = 400e-6 * GRAVITY  # m/s²/√Hz
    accelerometer_bias: float = 0.2  # m/s²
    vibration: float = 2.0  # m/s² RMS in a hover
    magnetometer: float = 0.5  # µT
    barometer: float = 0.2  # m
    barometer_drift: float = 0.5  # m, with a time constant of 300 s
    gps: float = 0.5  # m, with a time constant of 30 s
    gps_velocity: float = 0.1  # m/s
    gps_delay: float = GPS_DELAY  # s
    flow: float = 0.05  # rad/s, or m/s at 1 m
    flow_scale: float = 0.03
    range: float = 0.01  # m
    range_share: float = 0.01  # of the range, added to the above
    dropouts: float = 0.01  # of the ranges
    battery: float = 0.02  # V

    def __post_init__(self) -> None:
        for field in fields(self):
            most = {"dropouts": 1.0, "gps_delay": 10.0}.get(field.name, 1000.0)
            within(f"the noise's {field.name}", getattr(self, field.name), 0.0, most)

    def scaled(self, factor: float) -> Self:
        """Every error times a factor, so that 0 gives perfect sensors. The GPS is still late."""
        errors = [field.name for field in fields(self) if field.name != "gps_delay"]
        return replace(self, **{name: getattr(self, name) * factor for name in errors})


@dataclass(frozen=True)
class Fault:
    """A sensor, a connection or a rotor has one of `FAULT_KINDS` from `start` until `until`, in seconds.

    `offset` is added to the first numbers of the reading. The GPS's are m east, north and up, and then m/s.
    A drift adds that much more in each second.
    A fault of "rotor1", "rotor2"... acts on the pulse that its ESC is sent, in µs.
    """

    sensor: str
    kind: str
    start: float = 0.0
    until: float = math.inf
    offset: float | Sequence[float] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "sensor", fault_target(self.sensor))
        if self.kind not in FAULT_KINDS:
            raise MidgeError(f"a fault's kind is {self.kind!r}; choose {', '.join(FAULT_KINDS)}")
        if self.sensor in CONNECTIONS and self.kind != "dead":
            raise MidgeError(f"a fault of the {self.sensor} can only be 'dead', not {self.kind!r}")
        if within("a fault's start", self.start, 0.0, math.inf) >= within("a fault's end", self.until, 0.0, math.inf):
            raise MidgeError(f"a fault must end after it starts, not last from {self.start} until {self.until} s")
        if (self.kind in ("offset", "drift")) != bool(self.offsets):
            raise MidgeError("a fault takes an offset if its kind is 'offset' or 'drift', and only then")
        if len(self.offsets) > (most := FAULTY_SENSORS.get(self.sensor, 1)):
            raise MidgeError(f"an offset of {self.sensor} has at most {most} number{'s' * (most > 1)}")

    @property
    def rotor(self) -> int:
        """Its number, from 1; or 0 if the fault is not a rotor's."""
        return int(found[1]) if (found := _ROTOR.fullmatch(self.sensor)) else 0

    @property
    def offsets(self) -> list[float]:
        given = [self.offset] if isinstance(self.offset, int | float) else self.offset
        return [within("a fault's offset", number, -1e7, 1e7) for number in given]


@dataclass(frozen=True)
class Place:
    """Where the world's origin is on Earth, and the magnetic field there."""

    latitude: float = 47.4  # degrees north
    longitude: float = 8.5  # degrees east
    elevation: float = 400.0  # m, of the ground
    field: float = 48.0  # µT
    inclination: float = math.radians(63.0)  # rad below the horizontal
    declination: float = math.nan  # rad east of true north; if it is not given, the true one of that place

    def __post_init__(self) -> None:
        within("the latitude, in degrees,", self.latitude, -89.0, 89.0)
        within("the longitude, in degrees,", self.longitude, -180.0, 180.0)
        within("the elevation, in m,", self.elevation, -500.0, 8000.0)
        within("the field, in µT,", self.field, 0.0, 200.0)
        within("the inclination, in rad,", self.inclination, -math.pi / 2, math.pi / 2)
        if isinstance(self.declination, float) and math.isnan(self.declination):
            true = declination_at(round(self.latitude * 1e7), round(self.longitude * 1e7))
            object.__setattr__(self, "declination", math.remainder(true, math.tau))
        within("the declination, in rad,", self.declination, -math.pi, math.pi)


def fault_target(given: object) -> str:
    """The name of what has a fault, as `Fault.sensor` spells it."""
    names = {plain(name): name for name in (*FAULTY_SENSORS, *CONNECTIONS)}
    if isinstance(given, str) and (plain(given) in names or _ROTOR.fullmatch(plain(given))):
        return names.get(plain(given), plain(given))
    problem = "missing" if given is None else repr(given)
    raise MidgeError(f"a fault's sensor is {problem}; choose {', '.join(names.values())}, or rotor1, rotor2...")


def within(name: str, number: object, least: float, most: float) -> float:
    if not (isinstance(number, Real) and least <= float(number) <= most):
        raise MidgeError(f"{name} must be from {least:g} to {most:g}, not {number!r}")
    return float(number)

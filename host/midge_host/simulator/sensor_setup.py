"""Makes a craft's sensors from their noise, their faults and a seed."""

import math
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from midge.mounts import GPS_DELAY, LONGEST_DELAY
from midge.numerics.spatial import ZERO, Vector3
from midge_host.simulator.clock import RATE
from midge_host.simulator.conditions import FAULT_KINDS, Fault, Noise, Place
from midge_host.simulator.randomness import Generator
from midge_host.simulator.rigid_body import RigidBody
from midge_host.simulator.sensors.barometer import Barometer
from midge_host.simulator.sensors.channel import Channel, Schedule, ScriptedFault
from midge_host.simulator.sensors.flow import FlowCamera
from midge_host.simulator.sensors.gps import Gps
from midge_host.simulator.sensors.imu import Accelerometer, Gyroscope
from midge_host.simulator.sensors.magnetometer import Magnetometer
from midge_host.simulator.sensors.past import Motion, Past
from midge_host.simulator.sensors.rangers import INFRARED, LASER, ULTRASONIC, Ranger
from midge_host.simulator.sensors.suite import Sensors
from midge_host.simulator.sensors.vibration import Vibration
from midge_host.simulator.space import Space

# Hz, and the step of the first reading. These first steps keep any two slow sensors from ever sharing a step.
_SCHEDULES = {
    "gyroscope": (RATE, 1), "accelerometer": (RATE, 1),
    "front": (30, 1), "left": (30, 2), "right": (30, 3), "down": (30, 4), "up": (30, 5), "sonar": (15, 21),
    "flow": (50, 6), "flow_range": (50, 6), "barometer": (25, 7), "sticks": (50, 13), "gps": (5, 14),
    "magnetometer": (50, 20), "battery": (10, 34),
}  # fmt: skip

_FORWARD, _LEFT, _UP = Vector3(1.0, 0.0, 0.0), Vector3(0.0, 1.0, 0.0), Vector3(0.0, 0.0, 1.0)
RANGERS = {  # kind, direction, and reach in m
    "front": (LASER, _FORWARD, 4.0),
    "left": (LASER, _LEFT, 4.0),
    "right": (LASER, -_LEFT, 4.0),
    "sonar": (ULTRASONIC, _FORWARD, 2.2),
    "down": (INFRARED, -_UP, 0.8),
    "up": (INFRARED, _UP, 0.8),
    "flow_range": (LASER, -_UP, 8.0),
}
_LASERS = ("front", "left", "right")


def generator(seed: int, name: str) -> Generator:
    """Each name has a stream of its own, so that fitting one sensor does not change another's noise."""
    sequence = np.random.SeedSequence(seed, spawn_key=[zlib.crc32(name.encode())])
    return Generator(sequence.generate_state(4).tolist())


def reading_age(name: str, steps: int) -> float:
    """s since that ranger last read, after so many steps. It is negative before its first reading."""
    rate, first = _SCHEDULES[name]
    earlier = max(steps - first, 0) * rate // RATE
    return (steps - first - math.ceil(earlier * RATE / rate)) / RATE


def make_channel(name: str, seed: int, faults: Sequence[Fault]) -> Channel:
    """For what has faults and is no sensor: a rotor's ESC, or the link."""
    return Channel(Schedule(RATE, 1), generator(seed, name), _scripted(name, faults))


def _scripted(name: str, faults: Sequence[Fault]) -> list[ScriptedFault]:
    return [
        ScriptedFault(FAULT_KINDS[fault.kind], float(fault.start), float(fault.until), fault.offsets)
        for fault in faults
        if name == ("sticks" if fault.sensor == "radio" else fault.sensor)
    ]


def make_sensors(
    fitted: int,
    space: Space,
    body: RigidBody,
    centre_offset: Vector3,
    rotors: int,
    seed: int,
    noise: Noise,
    faults: Sequence[Fault],
    place: Place,
    values: Mapping[str, float],
) -> Sensors:
    """values: those of a conditions file's keys that were given."""

    def channel(name: str, when_dead: float = math.nan, delay: float = 0.0) -> Channel:
        rate, first = _SCHEDULES[name]
        first += math.ceil(delay * rate) * (RATE // rate)
        return Channel(Schedule(rate, first), generator(seed, name), _scripted(name, faults), when_dead)

    lasers = {name: (*RANGERS[name][:2], values.get("lasers.reach", RANGERS[name][2])) for name in _LASERS}
    front, left, right, sonar, down, up, flow_range = (
        Ranger(channel(name), space, *design, noise.range, noise.range_share, noise.dropouts)
        for name, design in (RANGERS | lasers).items()
    )
    vibration = values.get("accelerometer.vibration", noise.vibration)
    accelerometer_errors = noise.accelerometer, noise.accelerometer_bias, vibration
    barometer_errors = [values.get(f"barometer.{name}", 0.0) for name in ("ground_effect", "airspeed")]
    gps_delay = max(noise.gps_delay + values.get("gps.delay", 0.0), 0.0)
    gps, flow = channel("gps", delay=gps_delay), channel("flow")
    gps.lateness = gps_delay - GPS_DELAY
    flow.lateness = flow_range.channel.lateness = values.get("flow.delay", 0.0)
    start = Motion(body.position, body.velocity, body.attitude, body.angular_velocity, ZERO)
    return Sensors(
        fitted,
        _gyroscope(channel("gyroscope", when_dead=0.0), rotors, seed, noise, values),
        Accelerometer(channel("accelerometer", when_dead=0.0), *accelerometer_errors, rotors),
        _magnetometer(channel("magnetometer"), seed, noise, place, values),
        Barometer(channel("barometer"), place.elevation, noise.barometer, noise.barometer_drift, *barometer_errors),
        Gps(gps, place.latitude, place.longitude, place.elevation, noise.gps, noise.gps_velocity),
        FlowCamera(flow, flow_range, values.get("flow.scale", 1.0), noise.flow_scale, noise.flow),
        (front, left, right, sonar, down, up),
        channel("sticks"),
        channel("battery"),
        noise.battery,
        Past(LONGEST_DELAY + max(gps.lateness, flow.lateness, 0.0), start),
        centre_offset,
    )


def _gyroscope(channel: Channel, rotors: int, seed: int, noise: Noise, values: Mapping[str, float]) -> Gyroscope:
    errors = noise.gyroscope, noise.gyroscope_bias, noise.gyroscope_wander, noise.gyroscope_scale
    vibration = Vibration(generator(seed, "gyroscope's tones"), values.get("gyroscope.vibration", 0.0), rotors)
    gyroscope, random = Gyroscope(channel, *errors, vibration), generator(seed, "gyroscope's warming")
    warming = math.radians(values.get("gyroscope.warm_up_deg", 0.0)) / 60.0
    gyroscope.warming = Vector3(*(math.copysign(warming, random.uniform() - 0.5) for _ in range(3)))
    return gyroscope


def _magnetometer(channel: Channel, seed: int, noise: Noise, place: Place, values: Mapping[str, float]) -> Magnetometer:
    declination = place.declination + math.radians(values.get("magnetometer.turn_deg", 0.0))
    magnetometer = Magnetometer(channel, place.field, place.inclination, declination, noise.magnetometer)
    direction = generator(seed, "magnetometer's wires").vector(1.0).normalized()
    magnetometer.by_current = direction * values.get("magnetometer.current", 0.0)
    return magnetometer

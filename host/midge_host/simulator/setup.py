"""Makes a world from a vehicle, a room or the outdoors, and a seed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from midge import signals
from midge.numerics.spatial import Quaternion, Vector2, Vector3
from midge_host.formats.maps.blocks import POLE_RADIUS, TABLE_HEIGHT, TABLE_THICKNESS
from midge_host.formats.maps.room import GLASS, WALL, Room, read_room
from midge_host.simulator import propulsion
from midge_host.simulator.conditions import Fault, Noise, Place, within
from midge_host.simulator.conditions_file import Conditions
from midge_host.simulator.furniture import Person, Post, Top
from midge_host.simulator.ground import Ground
from midge_host.simulator.rigid_body import RigidBody
from midge_host.simulator.sensor_setup import generator, make_channel, make_sensors
from midge_host.simulator.space import CEILING, CLEAR, OPAQUE, Space
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.vehicle_parts import CLOCKWISE, hover_pulses
from midge_host.simulator.walls import HEADROOM, Walls
from midge_host.simulator.wind import Wind
from midge_host.simulator.world import World
from midge_tools.errors import MidgeError

RANGE_SENSORS = signals.FRONT | signals.LEFT | signals.RIGHT | signals.SONAR | signals.DOWN | signals.UP
INDOOR_SENSORS = signals.BAROMETER | signals.FLOW | RANGE_SENSORS
OUTDOOR_SENSORS = signals.MAGNETOMETER | signals.BAROMETER | signals.GPS | signals.FLOW | signals.DOWN
_SENSOR_FLAGS = {
    "magnetometer": signals.MAGNETOMETER, "barometer": signals.BAROMETER, "gps": signals.GPS, "flow": signals.FLOW,
    "flow_range": signals.FLOW, "front": signals.FRONT, "left": signals.LEFT, "right": signals.RIGHT,
    "sonar": signals.SONAR, "down": signals.DOWN, "up": signals.UP,
}  # fmt: skip

_LEGS = 0.05  # m from the body origin down to the ground
_PROPELLER = 0.4  # its radius, over the distance between neighbouring rotors
_STILL = (0.0, 0.0, 0.0)
_DEFAULT_NOISE, _DEFAULT_PLACE, _CALM = Noise(), Place(), Conditions()


def make_world(
    vehicle: Vehicle,
    *,
    seed: int,
    room: Room | str | PathLike[str] | None = None,
    heading: float = 0.0,
    position: Sequence[float] | None = None,
    roll: float = 0.0,
    pitch: float = 0.0,
    velocity: Sequence[float] = _STILL,
    angular_velocity: Sequence[float] = _STILL,
    wind: Sequence[float] = _STILL,
    gusts: float = 0.0,
    fitted: int | None = None,
    noise: Noise = _DEFAULT_NOISE,
    faults: Iterable[Fault] = (),
    place: Place = _DEFAULT_PLACE,
    charge: float = 1.0,
    conditions: Conditions | str | PathLike[str] = _CALM,
) -> World:
    """The craft stands at the room's start, or outdoors at the origin. Angles are in rad.

    room: the path of a room's file, or one that has been read.
    position: (x, y) to stand somewhere else, or (x, y, z) to start there, with the rotors at a hover's speed.
    wind: m/s towards east, north and up. gusts: m/s that each gust adds to it at its peak.
    fitted: flags of `midge.signals`. A room has no GPS or magnetometer, whatever is fitted.
    charge: of the battery, from 0 to 1.
    conditions: a name, the path of a file, or ones that have been loaded. Their air and faults add to those above.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise MidgeError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if not isinstance(vehicle, Vehicle):
        raise MidgeError(f"the vehicle must come from Vehicle.load, and not be {vehicle!r}")
    if room is not None and not isinstance(room, Room):
        room = read_room(Path(room))
    if not isinstance(conditions, Conditions):
        conditions = Conditions.load(conditions)
    drawn = conditions.draw(seed)
    stated = _true_vehicle(vehicle, conditions)
    vehicle = stated.altered(drawn.values, vehicle.battery)
    centre_offset = Vector3(*vehicle.centre_of_mass) - Vector3(*stated.centre_of_mass)
    faults = [*faults, *drawn.faults]
    body = RigidBody(vehicle.mass, vehicle.inertia)
    ground = _ground(vehicle, body)
    body.position = _start(position, room, ground.rest_height, vehicle.radius)
    angles = {"the roll": roll, "the pitch": pitch, "the heading": heading}
    body.attitude = Quaternion.from_euler(*(within(name, angle, -1e6, 1e6) for name, angle in angles.items()))
    if ground.is_buried(body):
        raise MidgeError("with that roll and pitch the craft would start in the ground; give a position in the air")
    body.velocity = _vector("the velocity", velocity, 100.0)
    body.angular_velocity = _vector("the angular velocity", angular_velocity, 100.0)

    if fitted is None:
        fitted = OUTDOOR_SENSORS if room is None else INDOOR_SENSORS
    if room is not None:
        fitted &= INDOOR_SENSORS
    _require_parts(drawn.faults, fitted, vehicle)
    space = _space(room)
    return World(
        body,
        Vector3(*vehicle.centre_of_mass),
        vehicle.drag.area,
        _rotors(vehicle, seed, faults, drawn.values.get("motors.delay", 0.0), body.position.z > ground.rest_height),
        _hover_power(vehicle),
        _battery(vehicle, within("the charge", charge, 0.0, 1.0)),
        _wind(wind, gusts, drawn.values if room is None else {}, seed),
        space,
        ground,
        Walls(space, vehicle.radius),
        make_sensors(fitted, space, body, centre_offset, len(vehicle.rotors), seed, noise, faults, place, drawn.values),
        make_channel("link", seed, faults),
    )


def _true_vehicle(told: Vehicle, conditions: Conditions) -> Vehicle:
    true = conditions.vehicle or told
    if len(true.rotors) != len(told.rotors):
        raise MidgeError(
            f"the conditions' vehicle, {true.name}, has {len(true.rotors)} rotors, "
            f"but the firmware is told of {told.name}, which has {len(told.rotors)}"
        )
    return true


def _require_parts(faults: Iterable[Fault], fitted: int, vehicle: Vehicle) -> None:
    """A fault of a sensor that is not there would seem to have been survived."""
    for fault in faults:
        flag = _SENSOR_FLAGS.get(fault.sensor, 0)
        if flag & ~fitted or (fault.sensor == "battery" and vehicle.battery is None):
            raise MidgeError(
                f"the conditions have a fault of {fault.sensor!r}, which this flight's craft does not have"
            )


def _wind(steady: Sequence[float], gusts: float, values: Mapping[str, float], seed: int) -> Wind:
    heading = math.radians(values.get("air.wind_heading_deg", 0.0))
    added = Vector3(math.cos(heading), math.sin(heading), 0.0) * values.get("air.wind", 0.0)
    gusts = within("the gusts", gusts, 0.0, 100.0) + values.get("air.gusts", 0.0)
    return Wind(_vector("the wind", steady, 100.0) + added, gusts, generator(seed, "wind"))


def _vector(name: str, numbers: Sequence[float], largest: float) -> Vector3:
    if np.size(numbers) != 3:
        raise MidgeError(f"{name} needs 3 numbers, not {np.size(numbers)}")
    return Vector3(*(within(name, number, -largest, largest) for number in numbers))


def _start(position: Sequence[float] | None, room: Room | None, rest_height: float, radius: float) -> Vector3:
    given = position if position is not None else (0.0, 0.0) if room is None else room.start
    start = _vector("the position", [*given, rest_height] if np.size(given) == 2 else given, 1e6)
    within("the start's height", start.z, rest_height, math.inf if room is None else CEILING - HEADROOM)
    if room is not None:
        room.require_space(radius, None if position is None else (start.x, start.y))
    return start


def _space(room: Room | None) -> Space:
    if room is None:
        return Space(bytearray(), 0, math.inf)
    columns, kinds, found = max(map(len, room.rows)), {WALL: OPAQUE, GLASS: CLEAR}, room.furniture
    blocks = bytearray(kinds.get(block, 0) for row in room.rows for block in row.ljust(columns))
    poles = tuple(Post(Vector2(*place), POLE_RADIUS, CEILING) for place in found.poles)
    legs = tuple(Post(Vector2(*place), POLE_RADIUS, TABLE_HEIGHT - TABLE_THICKNESS) for place in found.legs)
    tops, people = tuple(Top(*edges) for edges in found.tops), tuple(Person(walk) for walk in found.walks)
    return Space(blocks, columns, CEILING, poles + legs, tops, people)


def _ground(vehicle: Vehicle, body: RigidBody) -> Ground:
    """The feet are square about the centre of mass, nearly under the rotors, and longer if a load hangs low."""
    below = max(_LEGS + vehicle.centre_of_mass[2], _LEGS / 2)
    return Ground(body, max(0.6 * vehicle.arm, below), below, HEADROOM)


def _rotors(
    vehicle: Vehicle, seed: int, faults: Sequence[Fault], delay: float, is_flying: bool
) -> list[propulsion.SpinningRotor]:
    if (last := max((fault.rotor for fault in faults), default=0)) > len(vehicle.rotors):
        raise MidgeError(f"there is a fault of rotor{last}, but {vehicle.name} has {len(vehicle.rotors)} rotors")
    drag = vehicle.drag.rotors * vehicle.mass / len(vehicle.rotors)
    radius = _PROPELLER * 2.0 * vehicle.arm * math.sin(math.pi / len(vehicle.rotors))
    rotors: list[propulsion.SpinningRotor] = []
    for rotor, hover in zip(vehicle.rotors, hover_pulses(vehicle.rotors, vehicle.mass), strict=True):
        spin = 1.0 if rotor.spin == CLOCKWISE else -1.0
        motor = rotor.pulses, rotor.lag, rotor.thrust, rotor.torque, rotor.speed
        esc = make_channel(f"rotor{len(rotors) + 1}", seed, faults)
        rotors.append(propulsion.SpinningRotor(Vector3(*rotor.position), spin, *motor, hover, drag, radius, esc, delay))
        if is_flying:
            rotors[-1].spin_up(hover)
    return rotors


def _hover_power(vehicle: Vehicle) -> float:
    hover = zip(vehicle.rotors, hover_pulses(vehicle.rotors, vehicle.mass), strict=True)
    return sum(propulsion.rotor_power(propulsion.curve_at(rotor.thrust, pulse)) for rotor, pulse in hover)


def _battery(vehicle: Vehicle, charge: float) -> propulsion.Battery | None:
    if (battery := vehicle.battery) is None:
        return None
    return propulsion.Battery(battery.full, battery.empty, battery.endurance, charge)

"""A multirotor as it really is, and what the firmware is told of it."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, fields, replace
from os import PathLike
from typing import Self

import numpy as np

from midge.control import airframe as firmware
from midge.control import rotors as layouts
from midge.control.mixer import MET, Mixer
from midge.navigation.readings import LARGEST_RADIUS
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY
from midge_host.simulator.conditions import within
from midge_host.simulator.vehicle_file import Description, find_vehicle, read_vehicle
from midge_host.simulator.vehicle_parts import (
    CLOCKWISE,
    Battery,
    Drag,
    Rotor,
    Rows,
    Triple,
    VehicleError,
    checked_rotor,
    hover_pulses,
    span,
)

_MOST_THRUST = 20.0  # times the weight
_HEAVIEST = 300.0  # kg for each m² of the span squared
_GYRATION = (0.02, 1.5)  # the least and greatest radius of gyration, over the span


class Vehicle:
    """Made by `load`. Whatever its file's frame, its axes are forward, left, up, and its units SI."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._rotors = description.rotors
        self._require_flyable(self._rotors)

    @classmethod
    def load(cls, name_or_path: str | PathLike[str] = "default") -> Self:
        """One of midge's vehicles by name, or the user's own by the path of its TOML file."""
        path = find_vehicle(name_or_path)
        try:
            return cls(read_vehicle(path))
        except VehicleError as error:
            raise VehicleError(f"{path}: {error}") from None

    def __repr__(self) -> str:
        return f"<Vehicle {self.name!r}: {self.mass:g} kg, {len(self.rotors)} rotors>"

    @property
    def name(self) -> str:
        return self._description.name

    @property
    def mass(self) -> float:
        return self._description.mass

    @property
    def inertia(self) -> Rows:
        """The tensor about the centre of mass, by rows."""
        return self._description.inertia

    @property
    def centre_of_mass(self) -> Triple:
        """From the body origin."""
        return self._description.centre_of_mass

    @property
    def radius(self) -> float:
        """From the centre of mass to the farthest tip, seen from above. A stated one follows rotors that are moved."""
        stated, swept = self._description.radius, firmware.swept_radius(self._motors(self._rotors))
        if stated is None:
            return swept
        return stated + (swept - firmware.swept_radius(self._motors(self._description.rotors)))

    @property
    def drag(self) -> Drag:
        return self._description.drag

    @property
    def battery(self) -> Battery | None:
        return self._description.battery

    @property
    def rotors(self) -> tuple[Rotor, ...]:
        """In the order of the motor outputs, with positions from the body origin."""
        return self._rotors

    def replace_rotors(self, rotors: Iterable[Rotor]) -> None:
        """Replace them all with as many others, or raise a ValueError and change nothing."""
        given = list(rotors)
        if len(given) != len(self._rotors):
            problem = f"has {len(given)}" if given else "is empty"
            raise VehicleError(f"the list of rotors {problem}, but the vehicle has {len(self._rotors)} motor outputs")
        checked = []
        for number, rotor in enumerate(given, 1):
            if not isinstance(rotor, Rotor):
                raise VehicleError(f"rotor {number} is {rotor!r}; change one of `rotors` with dataclasses.replace")
            checked.append(checked_rotor(rotor, {key.name: f"rotor {number}'s {key.name}" for key in fields(Rotor)}))
        self._require_flyable(checked)
        self._rotors = tuple(checked)

    def airframe(self, mass_scale: float = 1.0, thrust_scale: float = 1.0) -> firmware.Airframe:
        """What the firmware is told. The scales make its mass, and its thrust and torque curves, wrong."""
        mass = self.mass * within("mass_scale", mass_scale, 0.1, 10.0)
        motors = self._motors(self._rotors, within("thrust_scale", thrust_scale, 0.1, 10.0))
        if (lift := sum(motor.rotor().max_thrust for motor in motors) / GRAVITY) <= mass:
            raise VehicleError(
                f"with the mass times {mass_scale:g} and the thrust times {thrust_scale:g}, the firmware is told that "
                f"{self.name}'s rotors lift {lift:.3g} kg of its {mass:.3g}, and will not fly; choose scales nearer 1"
            )
        moments = Vector3(*(self.inertia[axis][axis] for axis in range(3)))
        battery = None if self.battery is None else firmware.Battery(*astuple(self.battery))
        return firmware.Airframe(mass, moments, motors, battery, self.radius)

    @property
    def arm(self) -> float:
        """The mean distance from the centre of mass to a rotor, seen from above."""
        return sum(math.dist(rotor.position[:2], self.centre_of_mass[:2]) for rotor in self.rotors) / len(self.rotors)

    def altered(self, values: Mapping[str, float], battery: Battery | None) -> Self:
        """A copy, changed by the `body` and `motors` keys of a conditions file. It may be unable to fly.

        battery: the one that it carries if it has none of its own.
        """
        thrust, lag = values.get("motors.thrust_scale", 1.0), values.get("motors.lag_scale", 1.0)
        offset = values.get("body.centre_offset", 0.0) * self.arm
        heading = math.radians(values.get("body.centre_offset_heading_deg", 0.0))
        forward, left, up = self.centre_of_mass
        x, y, z = (_scaled(row, values.get("body.inertia_scale", 1.0)) for row in self.inertia)
        other = copy.copy(self)
        other._description = replace(
            self._description,
            mass=self.mass * values.get("body.mass_scale", 1.0),
            inertia=(x, y, z),
            battery=self.battery or battery,
            centre_of_mass=(forward + offset * math.cos(heading), left + offset * math.sin(heading), up),
        )
        other._rotors = tuple(
            replace(one, thrust=_scaled(one.thrust, thrust), torque=_scaled(one.torque, thrust), lag=one.lag * lag)
            for one in self._rotors
        )
        return other

    def require_explorable(self) -> None:
        if self.radius > LARGEST_RADIUS:
            raise VehicleError(
                f"{self.name}'s radius is {self.radius:g} m, and the explorer steers none over {LARGEST_RADIUS:g} m: "
                "its sonar would not hear a wall in time"
            )

    def _motors(self, rotors: Sequence[Rotor], scale: float = 1.0) -> list[firmware.Motor]:
        motors = []
        for number, rotor in enumerate(rotors, 1):
            lever = Vector3(*rotor.position) - Vector3(*self.centre_of_mass)
            spin = layouts.CLOCKWISE if rotor.spin == CLOCKWISE else layouts.ANTICLOCKWISE
            thrust, torque = _scaled(rotor.thrust, scale), _scaled(rotor.torque, scale)
            try:
                motors.append(firmware.Motor(lever, spin, rotor.pulses, rotor.lag, thrust, torque, rotor.speed))
                motors[-1].rotor()
            except layouts.RotorError as error:
                raise VehicleError(f"rotor {number}: {error}") from None
        return motors

    def _require_flyable(self, rotors: Sequence[Rotor]) -> None:
        limits = [motor.rotor() for motor in self._motors(rotors)]
        try:
            mixer = Mixer(limits)
        except layouts.UncontrollableError as error:
            raise VehicleError(f"the rotors have no control authority: {error}") from None
        except layouts.RotorError as error:
            raise VehicleError(f"rotors: {error}") from None
        self._require_proportion(span(rotors))
        self._require_lift(mixer, sum(rotor.max_thrust for rotor in limits) / GRAVITY)
        for number, (rotor, pulse) in enumerate(zip(rotors, hover_pulses(rotors, self.mass), strict=True), 1):
            if not rotor.speed[0] * pulse + rotor.speed[1] > 1.0:
                raise VehicleError(f"rotor {number}'s speed line has it standing still in a hover, at {pulse:.0f} µs")

    def _require_proportion(self, across: float) -> None:
        size = f"for rotors {across:.3g} m apart"
        if self.mass > _HEAVIEST * across**2:
            raise VehicleError(f"mass is {self.mass:g}, which is too much {size}; give it in kg, not grams")
        for moment in np.linalg.eigvalsh(self.inertia):
            gyration = math.sqrt(moment / self.mass)
            if not _GYRATION[0] * across <= gyration <= _GYRATION[1] * across:
                raise VehicleError(
                    f"inertia has a moment of {moment:.4g}, which puts the mass {gyration:.3g} m from its axis; "
                    f"that cannot be {size}. Give inertia in kg·m², mass in kg and positions in m"
                )

    def _require_lift(self, mixer: Mixer, lift: float) -> None:
        """lift: kg that the rotors carry at their longest pulses."""
        sizes = f"mass is {self.mass:g} kg, and the rotors' thrust lifts {lift:.3g} kg"
        if lift > _MOST_THRUST * self.mass:
            raise VehicleError(f"{sizes}, which is too much; a thrust curve gives kg, since it is multiplied by g")
        if lift <= self.mass:
            raise VehicleError(f"the vehicle cannot lift itself: {sizes}")
        if mixer.allocate(self.mass * GRAVITY, ZERO) != MET:
            if mixer.thrust_shortfall < -1e-6 * self.mass:
                raise VehicleError(f"the vehicle cannot come down: {sizes}, and more than its weight at idle")
            raise VehicleError(f"the vehicle cannot lift itself and stay level: {sizes}; check centre_of_mass")


def _scaled(triple: Triple, scale: float) -> Triple:
    return triple[0] * scale, triple[1] * scale, triple[2] * scale

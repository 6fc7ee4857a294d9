"""The craft, its surroundings and its sensors, a millisecond at a time. Subset code; `setup.make_world` makes one."""

from math import nan

from midge.numerics.spatial import ZERO, Vector3
from midge.signals import LINK, Readings, Sticks
from midge.subset import Floats, tick
from midge_host.simulator.clock import DT, RATE
from midge_host.simulator.ground import Ground
from midge_host.simulator.propulsion import Battery, SpinningRotor, rotor_power
from midge_host.simulator.rigid_body import Load, RigidBody
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.suite import Sensors
from midge_host.simulator.space import Space
from midge_host.simulator.walls import Walls
from midge_host.simulator.wind import Wind

NO_STICKS = Sticks(nan, nan, nan, nan)  # the transmitter is off

_AIR_DENSITY = 1.225  # kg/m³


class World:
    """`readings` is all that firmware may see. The rest is the truth."""

    readings: Readings
    sticks: Sticks  # set by the host, and passed on to `readings`
    has_link: bool  # bytes pass between the craft and a ground station
    steps: int  # so far
    time: float  # s

    body: RigidBody
    rotors: tuple[SpinningRotor, ...]
    battery: "Battery | None"
    wind: Wind
    space: Space
    ground: Ground
    walls: Walls
    sensors: Sensors

    _upset_rate: Vector3
    _release_rate: Vector3

    def __init__(
        self,
        body: RigidBody,
        centre_of_mass: Vector3,
        drag_area: float,
        rotors: "list[SpinningRotor]",
        hover_power: float,
        battery: "Battery | None",
        wind: Wind,
        space: Space,
        ground: Ground,
        walls: Walls,
        sensors: Sensors,
        link: Channel,
    ) -> None:
        self.readings = Readings()
        self.sticks = NO_STICKS
        self.has_link = True
        self.steps = 0
        self.time = 0.0
        self.body = body
        self.rotors = tuple(rotors)
        self.battery = battery
        self.wind = wind
        self.space = space
        self.ground = ground
        self.walls = walls
        self.sensors = sensors
        self._link = link
        self._hover_power = hover_power  # the sum of `rotor_power` over the rotors
        self._power = 0.0  # over a hover's
        self._is_midway = False
        self._centre_of_mass = centre_of_mass  # m from the body origin
        self._drag_area = drag_area  # m²
        self._upset_start = self._upset_end = -1
        self._upset_rate = self._release_rate = ZERO

    @tick
    def step(self, pulses: Floats) -> None:
        """Advance 1 ms with those pulses, in µs, one for each rotor. Then read the sensors."""
        self.advance(pulses, 1.0)

    def advance(self, pulses: Floats, share: float) -> None:
        """By that share of a step: 1, or for a 2 kHz loop 0.5. Midway through a step, only the IMU is read."""
        if len(pulses) != len(self.rotors):
            raise ValueError("the world needs one pulse for each rotor")
        body = self.body
        if not self._is_midway:
            self.wind.blow()
            self.space.move_people(body.position, self.walls.radius, DT)
        load = self._air_load(pulses, share) + self.ground.push(body, share) + self.walls.push(body, share)
        load = self._with_upset(load)
        rate_before = body.angular_velocity
        body.advance(load, DT * share)
        self.sense((rate_before + body.angular_velocity) * 0.5, share)

    def sense(self, rate: Vector3, share: float) -> None:
        """The body has been moved through that share of a step, at that mean angular velocity."""
        self._is_midway = share < 1.0 and not self._is_midway
        self.sensors.follow(self.body, rate, share, self._is_midway)
        if self._is_midway:
            self.time = (self.steps + share) / RATE
            self.sensors.read_imu(self.readings, self.time, self.rotors, share)
            return
        self.steps += 1
        self.time = self.steps / RATE
        self.sensors.gyroscope.wander(self.time)
        self.sensors.read_imu(self.readings, self.time, self.rotors, share)
        self.sensors.read_slower(self.readings, self.time, self.wind.velocity, self._power)
        self.sensors.relay(self.readings, self.time, self.sticks, self.battery)
        self.has_link = self._link.is_due(self.time) and self._link.flag(LINK) != 0

    @tick
    def run(self, pulses: Floats, steps: int) -> None:
        """That many steps with the same pulses."""
        for _ in range(steps):
            self.step(pulses)

    @tick
    def upset(self, turn: Vector3, rates: Vector3 = ZERO, delay: float = 0.0, duration: float = 0.1) -> None:
        """In `delay` seconds, wrench the craft through a rotation vector, and let it go with those rates.

        Both are in body axes. The turn takes `duration` seconds, so that the gyroscope sees it.
        """
        steps = max(round(duration * RATE), 1)
        self._upset_start = self.steps + max(round(delay * RATE), 0)
        self._upset_end = self._upset_start + steps
        self._upset_rate = turn * (RATE / steps)
        self._release_rate = rates

    def _air_load(self, pulses: Floats, share: float) -> Load:
        body, battery = self.body, self.battery
        airspeed = body.to_body(body.velocity - self.wind.velocity)
        load = Load(airspeed * (-0.5 * _AIR_DENSITY * self._drag_area * airspeed.norm()), ZERO)
        supply, voltage, power = 1.0, 1.0, 0.0
        if battery is not None:
            supply, voltage = battery.supply(), battery.voltage() / battery.full
        for index, rotor in enumerate(self.rotors):
            rotor.drive(pulses[index], self.time, share, voltage)
            load = load + rotor.push(body, self._centre_of_mass, airspeed, supply)
            power += rotor_power(rotor.thrust)
        self._power = power / self._hover_power
        if battery is not None:
            battery.draw(self._power, share)
        return load

    def _with_upset(self, load: Load) -> Load:
        if self.steps == self._upset_end and not self._is_midway:
            self.body.angular_velocity = self._release_rate
        if not self._upset_start <= self.steps < self._upset_end:
            return load
        rate = self.body.angular_velocity = self._upset_rate
        return Load(load.force, rate.cross(self.body.inertia.times(rate)))  # the torque that holds this rate

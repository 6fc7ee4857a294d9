"""The autopilot hovers and flies a square in MuJoCo, whose physics and sensors share nothing with midge's simulator.

pip install mujoco
python examples/mujoco_flight.py [VEHICLE.toml]
"""

import math
import sys
from collections import deque

import mujoco
import numpy as np

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import WAYPOINTS
from midge.numerics.spatial import Vector3
from midge.signals import BAROMETER, GPS, GRAVITY, MAGNETOMETER, POSITION, GpsFix, Readings
from midge_host import FlightComputer, Vehicle

PERIOD = 0.001  # s
HEIGHT = 2.0  # m
SQUARE = [(5.0, 0.0), (5.0, 5.0), (0.0, 5.0), (0.0, 0.0)]  # m east and north
GPS_DELAY = 150  # steps
UNITS_PER_METRE = 1e7 / 111_195.0  # of latitude and longitude in 1e-7°, on the equator

# MuJoCo's axes are taken as east, north, up, and the body's as forward, left, up.
MODEL = """
<mujoco>
  <option timestep="{period}" magnetic="0 22 -43" density="1.225"/>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body pos="0 0 0.05" euler="0 0 30">
      <freejoint/>
      <inertial pos="0 0 0" mass="{mass}" fullinertia="{inertia}"/>
      <geom type="box" size="0.1 0.1 0.05"/>
      <site name="centre"/>
      {sites}
    </body>
  </worldbody>
  <actuator>{actuators}</actuator>
  <sensor>
    <gyro name="gyroscope" site="centre"/>
    <accelerometer name="accelerometer" site="centre"/>
    <magnetometer name="magnetometer" site="centre"/>
    <framepos name="position" objtype="site" objname="centre"/>
    <framelinvel name="velocity" objtype="site" objname="centre"/>
  </sensor>
</mujoco>
"""


def build_model(vehicle: Vehicle) -> mujoco.MjModel:
    """Each rotor is two lagging actuators: its thrust, and the torque that its drag puts on the body."""
    sites, actuators = "", ""
    for number, rotor in enumerate(vehicle.rotors):
        x, y, z = np.subtract(rotor.position, vehicle.centre_of_mass)
        sites += f'<site name="rotor{number}" pos="{x} {y} {z}"/>'
        for gear in ("0 0 1 0 0 0", "0 0 0 0 0 1" if rotor.spin == "clockwise" else "0 0 0 0 0 -1"):
            actuators += f'<general site="rotor{number}" gear="{gear}" dyntype="filterexact" dynprm="{rotor.lag}"/>'
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = vehicle.inertia
    inertia = f"{xx} {yy} {zz} {xy} {xz} {yz}"
    return mujoco.MjModel.from_xml_string(
        MODEL.format(period=PERIOD, mass=vehicle.mass, inertia=inertia, sites=sites, actuators=actuators)
    )


class Craft:
    def __init__(self, vehicle: Vehicle) -> None:
        self.path = []  # the true position at each step
        self._model = build_model(vehicle)
        self._data = mujoco.MjData(self._model)
        self._curves = [(rotor.thrust, rotor.torque) for rotor in vehicle.rotors]
        self._sensors = {self._model.sensor(i).name: self._data.sensor(i).data for i in range(self._model.nsensor)}
        self._random = np.random.default_rng(1)
        self._track = deque(maxlen=GPS_DELAY)
        self._readings = Readings()

    def drive(self, pulses: tuple[float, ...]) -> None:
        self._data.ctrl = [
            max((a * pulse + b) * pulse + c, 0.0) * GRAVITY
            for curves, pulse in zip(self._curves, pulses)
            for a, b, c in curves
        ]

    def step(self) -> Readings:
        mujoco.mj_step(self._model, self._data)
        sensors, readings = self._sensors, self._readings
        self.path.append(sensors["position"].copy())
        self._track.append((self.path[-1], sensors["velocity"].copy()))
        readings.dt, readings.fresh = PERIOD, 0
        readings.gyroscope = self._noisy(sensors["gyroscope"] + (0.01, -0.005, 0.008), 0.005)
        readings.accelerometer = self._noisy(sensors["accelerometer"], 0.2)
        if len(self.path) % 20 == 0:
            readings.fresh |= MAGNETOMETER | BAROMETER
            readings.magnetometer = self._noisy(sensors["magnetometer"], 0.5)
            readings.barometer = self._noisy(self.path[-1], 0.2).z
        if len(self.path) % 200 == 0:
            readings.fresh |= GPS
            place, velocity = (self._noisy(vector, 0.1) for vector in self._track[0])
            latitude, longitude = round(place.y * UNITS_PER_METRE), round(place.x * UNITS_PER_METRE)
            readings.gps = GpsFix(latitude + 10_000, longitude + 10_000, place.z, velocity, accuracy=0.5)
        return readings

    def _noisy(self, vector: np.ndarray, sigma: float) -> Vector3:
        return Vector3(*(vector + self._random.normal(0.0, sigma, 3)).tolist())


def fly(vehicle: Vehicle) -> tuple[np.ndarray, np.ndarray]:
    """The true positions of a hover, and those of the square and the landing that follow it."""
    craft = Craft(vehicle)
    with FlightComputer(Autopilot(vehicle.airframe()), on="native") as computer:

        def run(seconds, until=lambda now: False):
            first = len(craft.path)
            for step in range(round(seconds / PERIOD)):
                craft.drive(computer.step(craft.step()))
                if step % 100 == 0 and until(computer.now):
                    break
            return np.array(craft.path[first:])

        run(30.0, until=lambda now: now.known & POSITION)
        if not (computer.autopilot.take_off(HEIGHT) and computer.autopilot.arm()):
            raise RuntimeError("the autopilot is not ready to fly")
        run(6.0)
        hover = run(5.0)
        for east, north in SQUARE:
            computer.autopilot.mission.add(Vector3(east, north, HEIGHT))
        computer.autopilot.set_mode(WAYPOINTS)
        return hover, run(60.0, until=lambda now: not now.armed)


if __name__ == "__main__":
    hover, square = fly(Vehicle.load(*sys.argv[1:2]))
    misses = [np.linalg.norm(square - (*corner, HEIGHT), axis=1).min() for corner in SQUARE]
    print(f"Hovered within {np.linalg.norm(hover - (0.0, 0.0, HEIGHT), axis=1).max():.2f} m of its place.")
    print(f"Passed each corner within {max(misses):.2f} m, and landed {math.hypot(*square[-1, :2]):.2f} m from home.")

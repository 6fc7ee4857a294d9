"""A flight stack in the simulator, with a pilot at its transmitter."""

from functools import cache
from pathlib import Path

import numpy as np

from midge import signals
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Vector3
from midge.safety.reasons import Reason
from midge.signals import Sticks
from midge.stack import make_stack
from midge_host.flight.flight import Flight
from midge_host.formats.maps.room import DEMO_ROOM
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.modules import HostModules
from midge_host.simulator.setup import INDOOR_SENSORS, make_world
from midge_host.simulator.vehicle import Vehicle

MINIMAL = signals.CHANNELS
INDOOR = INDOOR_SENSORS | signals.BATTERY | signals.CHANNELS
NO_RECEIVER = signals.MAGNETOMETER | signals.BAROMETER | signals.GPS | signals.BATTERY
OUTDOOR = NO_RECEIVER | signals.CHANNELS

ARM_SWITCH, MODE_SWITCH, KILL_SWITCH = 4, 5, 6  # channels, from 0
LOW, MIDDLE, HIGH = 1000, 1500, 2000
OFF = 1000.0  # µs, for the default vehicle's motors


@cache
def rig_modules():
    return HostModules(HostSources([Path(__file__).with_name("stack_rig.py")]))


def names(bits):
    return {name for name, bit in Reason.members().items() if bit & bits}


class Craft(Flight):
    """It has stood long enough to be ready. Keywords in capitals are parameters; the others are `make_world`'s."""

    def __init__(self, fitted, vehicle="default", *, on="native", rate=1000, scales=(1.0, 1.0), wait=4.0, **choices):
        vehicle = Vehicle.load(vehicle)
        airframe = vehicle.airframe(*scales)
        stack = make_stack(airframe, fitted=fitted, rate=rate, explorer=Explorer() if fitted & signals.FRONT else None)
        for name, value in {"CAL_DONE": 15, **choices}.items():
            if name.isupper():
                stack.parameters[name] = value
        setting = {name: value for name, value in choices.items() if name.islower()}
        if fitted & signals.FRONT:
            setting.setdefault("room", DEMO_ROOM)
        stack.clock.waking_time = 0
        stack.start()
        self._rig = rig_modules().get("stack_rig").Rig(stack, fitted, 1000 // rate)
        super().__init__(make_world(vehicle, **{"seed": 1, "fitted": fitted, **setting}), self._rig, on)
        self.sticks(0.0)
        self.advance(wait)

    @property
    def rig(self):
        """Fetches it, like `autopilot`."""
        self.computer.session.pause()
        return self._rig

    @property
    def height(self):
        return self.now.truth.position[2]

    @property
    def motors_are_off(self):
        return bool(np.all(self.now.pulses == OFF))

    @property
    def news(self):
        return [event.text for event in self.events]

    def sticks(self, throttle, roll=0.0, pitch=0.0, yaw=0.0):
        self.set_sticks(Sticks(roll, pitch, yaw, throttle))

    def switch(self, channel, pulse, wait=0.12):
        self.rig.channels[channel] = pulse
        self.advance(wait)

    def command(self, command, *numbers):
        rig = self.rig
        rig.command, rig.argument = command, Vector3(*map(float, (*numbers, 0, 0, 0)[:3]))
        self.advance(0.002)
        return self.rig.accepted

    def lift_off(self, height):
        """Arm by the switch, and climb by the sticks: in a hold if the craft has one, and otherwise by eye."""
        fitted = self.rig.fitted
        if fitted != MINIMAL:
            self.switch(MODE_SWITCH, HIGH)
        self.switch(ARM_SWITCH, HIGH)
        assert self.now.armed, self.news
        if fitted == MINIMAL:
            self.hover_by_eye(height, 4.0 + height / 2.0)
        else:
            self.sticks(0.95 if height > 2.0 else 0.7)
            assert self.advance(20.0, lambda now: now.truth.position[2] > height), self.news
            self.sticks(0.5)
            self.advance(1.5)
        return self

    def hover_by_eye(self, height, seconds):
        """The pilot sees the truth, and trims the throttle."""
        trim = 0.5
        for _ in range(round(seconds / 0.04)):
            truth = self.now.truth
            error = np.clip(height - truth.position[2], -2.0, 2.0) - truth.velocity[2]
            trim += 0.004 * error
            self.sticks(float(np.clip(trim + 0.15 * error, 0.1, 0.9)))
            self.advance(0.04)

    def time_to_stop(self, limit):
        """s until every motor is off; infinite if that is not within the limit."""
        start = self.time
        return self.time - start if self.advance(limit, lambda now: np.all(now.pulses == OFF)) else np.inf

    def since(self, time):
        """The true positions from that time on."""
        record = self.record
        return record.truth.position[record.t >= time]

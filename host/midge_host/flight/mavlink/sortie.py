"""The flight that `midge fly --mavlink` makes: whatever the ground station asks for."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import click
from midge.safety.supervisor import Supervisor

from midge.events import Events
from midge.parameters.parameters import Parameters
from midge.signals import BATTERY
from midge_host.flight.flight import Flight
from midge_host.flight.mavlink.flight import LinkedFlight
from midge_host.flight.mavlink.real_time import RealTime
from midge_host.flight.mavlink.udp import Address, Udp
from midge_host.flight.sortie import AIDS, Sortie
from midge_host.runtimes.runtime import On
from midge_host.simulator.setup import INDOOR_SENSORS

USUAL_SECONDS = 3600.0

_ALL_CALIBRATED = 15  # the simulator's sensors need none
_NOTICEABLE = 0.1  # of the flight's time


@dataclass(frozen=True)
class LinkedSortie(Sortie):
    mavlink: str = "udpout:127.0.0.1:14550"

    def flight(self, on: On = "native") -> LinkedFlight:
        airframe, autopilot = self.vehicle.airframe(self.mass_scale, self.thrust_scale), self.autopilot()
        autopilot.mission.clear()
        parameters = Parameters(airframe)
        parameters["CAL_DONE"] = _ALL_CALIBRATED
        fitted = (INDOOR_SENSORS if self.room else AIDS[self.aid]) | (BATTERY if airframe.battery else 0)
        return LinkedFlight(self.world(), Supervisor(autopilot, parameters, Events(), fitted), on, keep=self.seconds)

    def can_be_timed(self, on: str) -> bool:
        return on == "native"  # a ground station's commands cannot be had twice

    def fly(self, flight: Flight, progress: Callable[[float], None] = lambda fraction: None) -> str:
        """It goes on after a landing, so that the craft can be armed again, but not after a crash."""
        assert isinstance(flight, LinkedFlight)
        address, was_armed = Address.parse(self.mavlink), False

        def is_over() -> bool:
            nonlocal was_armed
            now = flight.now
            if self.room and now.armed and not was_armed and (explorer := flight.explorer):
                explorer.time_left = min(explorer.time_left, self._time_left(flight))
            was_armed = now.armed
            progress(flight.time / self.seconds)
            return bool(now.truth.crashed)

        with closing(Udp(address)) as udp:
            clock = RealTime(flight, udp)
            news = (
                f"Sending MAVLink to {address} for {self.seconds:g} s, and waiting to be armed and started. "
                "Ctrl-C ends the flight."
            )
            clock.run_until_signalled(self.seconds, is_over, lambda: click.echo(news))
        if flight.link_error:
            click.echo(f"The link failed, and the craft flew on without it: {flight.link_error!r}", err=True)
        if clock.time_lost > _NOTICEABLE * flight.time:
            share = flight.time / (flight.time + clock.time_lost)
            click.echo(f"The simulation could not keep up, and ran at {share:.0%} of real time.", err=True)
        return _outcome(flight, "it was stopped" if clock.was_stopped else "the time was up")


def _outcome(flight: Flight, ending: str) -> str:
    now, record = flight.now, flight.record
    if now.truth.crashed:
        return "crashed"
    if now.armed or not now.truth.on_ground:
        return f"{'armed on the ground' if now.truth.on_ground else 'still flying'} when {ending}"
    if not record.armed.any():
        return "never armed"
    return "flew and landed" if flight.world.ground.touchdowns else "never took off"

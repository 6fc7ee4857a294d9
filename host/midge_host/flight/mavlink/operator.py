"""The flight that `midge fly --mavlink` makes: whatever the ground station asks for."""

from contextlib import closing
from dataclasses import dataclass

import click

from midge_host.flight.mavlink.real_time import RealTime
from midge_host.flight.mavlink.udp import Address, Udp
from midge_host.flight.operators import Operator
from midge_host.flight.outcomes import outcome_of

USUAL_SECONDS = 3600.0

_NOTICEABLE = 0.1  # of the flight's time


@dataclass
class GroundStation(Operator):
    """It goes on after a landing, so that the craft can be armed again, but not after a crash."""

    address: Address
    _was_armed = False

    def arm(self) -> bool:
        return True  # the ground station does, when it likes

    def finish(self) -> str:
        flight = self.flight
        with closing(Udp(self.address)) as udp:
            clock = RealTime(flight, udp)
            news = (
                f"Sending MAVLink to {self.address} for {self.seconds:g} s, and waiting to be armed and started. "
                "Ctrl-C ends the flight."
            )
            clock.run_until_signalled(self.seconds, self._watch, lambda: click.echo(news))
        if clock.time_lost > _NOTICEABLE * flight.time:
            share = flight.time / (flight.time + clock.time_lost)
            click.echo(f"The simulation could not keep up, and ran at {share:.0%} of real time.", err=True)
        return outcome_of(flight, "it was stopped" if clock.was_stopped else "the time was up")

    def _watch(self) -> bool:
        now = self.flight.now
        if now.armed and not self._was_armed:
            self._tell_explorer_the_time()
        self._was_armed = now.armed
        self.progress(self.flight.time / self.seconds)
        return bool(now.truth.crashed)

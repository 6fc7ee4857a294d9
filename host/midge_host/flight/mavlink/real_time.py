"""Runs a flight by the clock on the wall, with its MAVLink on a socket."""

import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from midge_host.flight.flight import Flight
from midge_host.flight.mavlink.attachment import Mavlink
from midge_host.flight.mavlink.udp import Udp
from midge_host.simulator.clock import RATE

_CALLS_IN_WATCH = 25  # a tenth of a second
_MOST_BEHIND = 0.5  # s that are caught up; a longer delay is let go, so that the craft's time-outs do not race


class RealTime:
    def __init__(self, flight: Flight, udp: Udp) -> None:
        self.speed = 1.0  # simulated seconds in a real one
        self.was_stopped = False
        self.time_lost = 0.0  # s
        self._flight, self._udp = flight, udp

    def stop(self, *signal_and_frame: object) -> None:
        self.was_stopped = True

    def run(self, seconds: float, is_over: Callable[[], bool]) -> None:
        """Until the flight has lasted that long, `stop` is called, or `is_over`, asked ten times a second, says so."""
        flight, due, calls = self._flight, time.monotonic(), 0
        mavlink = flight.attached(Mavlink)
        while flight.time < seconds and not self.was_stopped:
            for datagram in self._udp.receive():
                mavlink.write(datagram)
            flight.fly_on(mavlink.period / RATE)
            for frame in mavlink.read():
                self._udp.send(frame)
            calls += 1
            if calls % _CALLS_IN_WATCH == 0 and is_over():
                return
            due += mavlink.period / RATE / self.speed
            if (early := due - time.monotonic()) > 0.0:
                time.sleep(early)
            elif early < -_MOST_BEHIND:
                self.time_lost, due = self.time_lost - early, due - early

    def run_until_signalled(self, seconds: float, is_over: Callable[[], bool], announce: Callable[[], None]) -> None:
        """Ctrl-C and SIGTERM stop it too. The steps have their own thread, since Ctrl-C breaks off a native tick."""
        handlers = {number: signal.signal(number, self.stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            announce()
            with ThreadPoolExecutor(1) as pool:
                running = pool.submit(self.run, seconds, is_over)
                while not running.done():
                    time.sleep(0.05)  # unlike a wait for a lock, it lets a handler run on every system
                running.result()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

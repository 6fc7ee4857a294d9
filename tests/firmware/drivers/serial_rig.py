"""Plays bytes to a serial driver through the stand-in for machine.UART."""

import importlib
import random
from collections import deque

from midge.drivers.serial import SerialPart
from midge.signals import CHANNELS, FLOW, GPS, Readings
from midge_host.runtimes.stand_ins.machine_module import machine_over
from midge_host.runtimes.stand_ins.wiring import Wiring
from midge_host.simulator.models.gps import NmeaModel, UbxModel

POLL_NS = 4_000_000


def driver(name):
    with machine_over(Wiring()):
        return importlib.import_module(f"midge.drivers.{name}")


class Bench:
    """A parser on a UART, with a model at the other end."""

    def __init__(self, parser, model=None):
        self.wiring, self.readings = Wiring(), Readings()
        model = model or {"Nmea": NmeaModel, "Ubx": UbxModel}.get(type(parser).__name__, lambda: None)()
        if model:
            self.wiring.attach_uart(model)
        with machine_over(self.wiring) as machine:
            self.uart = machine.UART(0, parser.BAUDRATE)
            self.part = SerialPart(self.uart, parser)

    def poll(self):
        """What is new 4 ms later, or None."""
        self.wiring.advance(POLL_NS)
        before, readings = self.wiring.time_ns, self.readings
        readings.fresh = 0
        self.part.poll(readings)
        assert self.wiring.time_ns == before, "the poll waited"
        return {0: None, CHANNELS: list(readings.channels), GPS: readings.gps, FLOW: readings.flow}[readings.fresh]

    def listen(self, polls):
        return [news for _ in range(polls) if (news := self.poll()) is not None]

    def play(self, pieces):
        """All that is reported when one piece arrives before each poll."""
        self.uart.read(self.uart.any())
        recording = _Recording(self.uart.baudrate)
        self.wiring.attach_uart(recording)
        reported = []
        for piece in [*pieces, b""]:
            recording.arrived.append(piece)
            reported += self.listen(1)
        return reported


class _Recording:
    def __init__(self, baudrate):
        self.baudrate, self.arrived = baudrate, deque()

    def take(self, time_us):
        return self.arrived.popleft() if self.arrived else b""


def split(data, longest=20, seed=0):
    generator, pieces, at = random.Random(seed), [], 0
    while at < len(data):
        size = generator.randint(1, longest)
        pieces.append(data[at : at + size])
        at += size
    return pieces


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)

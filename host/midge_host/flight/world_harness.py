"""The world between two buffers: sticks and pulses in; readings and the truth out. Subset code."""

from struct import pack_into, unpack_from

from midge.signals import Sticks
from midge.subset import Floats, floats, tick
from midge_host.flight.readings_wire import READINGS_SIZE, pack_readings
from midge_host.simulator.world import World

STICKS_FORMAT = "<B4f"  # a 1 if the sticks have been moved, then where to
PULSES_OFFSET = 20  # bytes


class WorldHarness:
    world: World
    _pulses: Floats

    def __init__(self, world: World) -> None:
        self.world = world
        self._pulses = floats(len(world.rotors))

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        if inbox[0]:
            self.world.sticks = Sticks(*unpack_from("<4f", inbox, 1))
        for index in range(len(self._pulses)):
            self._pulses[index] = unpack_from("<f", inbox, PULSES_OFFSET + 4 * index)[0]
        self.world.step(self._pulses)
        self.report(outbox)

    def report(self, outbox: bytearray) -> None:
        """In the order of `records.TRUTH`."""
        world, body, at = self.world, self.world.body, READINGS_SIZE
        q = body.attitude
        pack_readings(world.readings, outbox)
        pack_into("<7f", outbox, at, *body.position.components(), q.w, q.x, q.y, q.z)
        pack_into("<6f", outbox, at + 28, *body.velocity.components(), *body.angular_velocity.components())
        pack_into(
            "<H2B", outbox, at + 52, min(world.walls.contacts, 0xFFFF), world.ground.touching, world.ground.crashed
        )

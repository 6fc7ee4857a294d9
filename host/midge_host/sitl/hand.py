"""The world's harness, with a hand that can hold the craft and turn it. Subset code."""

from struct import unpack_from

from midge.numerics.spatial import ZERO, Quaternion, Vector3
from midge.subset import tick
from midge_host.flight.harness.wire import Wire
from midge_host.flight.harness.world import WorldHarness
from midge_host.simulator.clock import DT
from midge_host.simulator.world import World

GRIP_FORMAT = "<i3f"  # at the inbox's end: a 1 while the craft is held, then its rates in rad/s
GRIP_SIZE = 16  # bytes


class Hand:
    """A held craft turns about its centre of mass, where it is, whatever its rotors do and the ground touches."""

    def __init__(self, world: World, ticks_in_step: int) -> None:
        self.harness, self._wire = WorldHarness(world, ticks_in_step), Wire()

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        is_held, x, y, z = unpack_from(GRIP_FORMAT, inbox, len(inbox) - GRIP_SIZE)
        if not is_held:
            self.harness.step(inbox, outbox)
            return
        world, share, rates = self.harness.world, self.harness.share, Vector3(x, y, z)
        self.harness.take(self._wire.reading(inbox))
        for index, rotor in enumerate(world.rotors):
            rotor.drive(self.harness.pulses[index], world.time, share, 1.0)
        body = world.body
        body.attitude = (body.attitude * Quaternion.from_rotation_vector(rates * (DT * share))).normalized()
        body.velocity, body.angular_velocity = ZERO, rates
        body.specific_force = body.to_body(Vector3(0.0, 0.0, body.gravity))
        world.sense(rates, share)
        self.harness.report(self._wire.writing(outbox))

"""Prints what a step of the simulator costs, with no firmware. PYTHONPATH=tests python -m trials.simulator_speed"""

import time

from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.vehicle_parts import hover_pulses
from simulated import run

SECONDS = 600


def main():
    vehicle, room = Vehicle.load("default"), read_room(DEMO_ROOM)
    hover = hover_pulses(vehicle.rotors, vehicle.mass)
    run(make_world(vehicle, seed=0), 0.001)  # compiles
    for name, pulses, options in [
        ("hovering in a room", hover, {"room": room, "position": (*room.start, 1.0), "heading": -0.5}),
        ("idling on its floor", 1100.0, {"room": room, "heading": -0.5}),
        ("outdoors in gusts", hover, {"position": (0.0, 0.0, 500.0), "gusts": 5.0}),
    ]:
        world, start = make_world(vehicle, seed=0, **options), time.process_time()
        run(world, SECONDS, pulses)
        spent = time.process_time() - start
        print(f"{name}: {1000 * spent / SECONDS:.2f} µs a step, {SECONDS / spent:.0f} times real time")


if __name__ == "__main__":
    main()

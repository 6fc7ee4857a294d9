"""How many times faster than real time a closed-loop flight runs, on one core.

PYTHONPATH=tests python -m trials.flight_speed
"""

import time
from statistics import median

from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room

FLIGHTS = 5


def speed(sortie):
    """By this process's CPU time, with the set-up, the arming and the recording counted."""
    start = time.process_time()
    with sortie.flight() as flight:
        sortie.fly(flight)
    return flight.time / (time.process_time() - start)


if __name__ == "__main__":
    Sortie().flight().close()  # checks and compiles
    for name, room in {"outdoors": None, "indoors": read_room(DEMO_ROOM)}.items():
        speeds = [speed(Sortie(room=room, seed=seed)) for seed in range(FLIGHTS)]
        print(f"{name}: {median(speeds):.0f} times real time (from {min(speeds):.0f} to {max(speeds):.0f})")

"""The value of each key of the conditions at which flights begin to fail, with every other key calm.

PYTHONPATH=tests python -m trials.limit_trials 10                   that many seeds at each value
PYTHONPATH=tests python -m trials.limit_trials 10 --keys air.wind

A square fails if the craft crashes or does not land, and a room also at a contact.
"""

import argparse
from dataclasses import replace
from functools import partial

from midge_host.flight.sortie import Sortie
from midge_host.flight.workers import cores, in_workers
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.simulator.conditions_file import Conditions, Range
from midge_tools.targets.boards import load_board
from trials.rough_trials import fly, sortie_for

# Each ladder leads away from `rough`'s range.
OUTDOORS = [
    ("body.mass_scale", (1.4, 1.6, 1.8, 2.0, 2.5, 3.0, 4.0)),
    ("body.mass_scale", (0.7, 0.5, 0.3, 0.2, 0.1)),
    ("body.inertia_scale", (2.5, 4.0, 6.0, 10.0)),
    ("body.inertia_scale", (0.4, 0.3, 0.2, 0.1)),
    ("body.centre_offset", (0.2, 0.3, 0.4, 0.5)),
    ("motors.thrust_scale", (3.0, 4.0, 6.0, 10.0)),
    ("motors.thrust_scale", (0.7, 0.6, 0.5, 0.4, 0.3, 0.2)),
    ("motors.lag_scale", (4.0, 6.0, 8.0, 10.0)),
    ("motors.delay", (0.02, 0.04, 0.06, 0.08, 0.1, 0.15, 0.2)),
    ("air.wind", (9.0, 12.0, 15.0, 18.0, 21.0, 25.0)),
    ("air.gusts", (4.0, 6.0, 9.0, 12.0, 15.0, 20.0)),
    ("gyroscope.warm_up_deg", (3.0, 10.0, 30.0, 100.0)),
    ("gyroscope.vibration", (1.5, 3.0, 6.0, 12.0, 20.0)),
    ("accelerometer.vibration", (20.0, 40.0, 60.0, 100.0)),
    ("magnetometer.turn_deg", (90.0, 135.0, 180.0)),
    ("magnetometer.current", (50.0, 150.0, 500.0)),
    ("barometer.ground_effect", (4.0, 8.0, 16.0, 50.0)),
    ("barometer.airspeed", (1.0, 2.0, 5.0)),
    ("barometer.airspeed", (-1.0, -2.0, -5.0)),
    ("gps.delay", (0.2, 0.3, 0.5, 0.75, 1.0, 2.0)),
]
INDOORS = [
    ("flow.delay", (0.05, 0.1, 0.15, 0.2, 0.3, 0.5)),
    ("flow.scale", (1.3, 1.5, 2.0, 3.0)),
    ("flow.scale", (0.7, 0.5, 0.3, 0.1)),
    ("lasers.reach", (1.0, 0.7, 0.5, 0.3, 0.1)),
]


def has_failed(sortie, seed):
    if not sortie.room:
        return not fly(sortie, seed)[0]
    sortie = replace(sortie, seed=seed)
    with sortie.flight() as flight:
        sortie.fly(flight)
        return bool(flight.world.walls.contacts or flight.world.ground.crashed or flight.now.armed)


def climb(sortie, key, values, seeds, workers):
    """In words, the last value at which no flight failed, and the next."""
    passed = "nothing"
    for value in values:
        conditions = Conditions("limit", ranges={key: Range(value, value)})
        with in_workers(partial(has_failed, replace(sortie, conditions=conditions)), seeds, workers) as results:
            if failed := sum(results):
                return f"passes {passed}; {failed} of {len(seeds)} fail at {value:g}"
        passed = f"{value:g}"
    return f"passes {passed}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("flights", type=int)
    parser.add_argument("--keys", nargs="+", choices=dict(OUTDOORS + INDOORS), metavar="KEY")
    parser.add_argument("--workers", type=int, default=cores())
    options = parser.parse_args()
    seeds = range(1, options.flights + 1)
    indoors = Sortie(room=read_room(DEMO_ROOM), board=load_board("pico-indoor"))
    for sortie, ladders in (sortie_for("default"), OUTDOORS), (indoors, INDOORS):
        for key, values in ladders:
            if key in (options.keys or [key]):
                sortie.flight().close()  # compiles, for every worker
                print(f"{key}: {climb(sortie, key, values, seeds, options.workers)}", flush=True)


if __name__ == "__main__":
    main()

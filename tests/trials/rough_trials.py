"""Outdoor squares in rough conditions, with `pico-outdoor`'s sensors.

PYTHONPATH=tests python -m trials.rough_trials 1000                     the default vehicle
PYTHONPATH=tests python -m trials.rough_trials 100 --craft whoop racer heavy
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial

from midge_host.flight.sortie import Sortie
from midge_host.flight.workers import cores, in_workers
from midge_host.simulator.conditions_file import Conditions, Range
from midge_host.simulator.vehicle import Vehicle
from midge_tools.targets.boards import load_board
from shared_data import DATA

ROUGH = Conditions.load("rough")


def sortie_for(craft, conditions=ROUGH):
    """The whoop has half of the wind."""
    vehicle = Vehicle.load(craft if craft == "default" else DATA.parent / "cases" / "vehicles" / f"{craft}.toml")
    if craft == "whoop":
        air = {key: Range(span.low / 2, span.high / 2) for key, span in conditions.ranges.items() if "air." in key}
        conditions = replace(conditions, ranges={**conditions.ranges, **air})
    return Sortie(vehicle=vehicle, board=load_board("pico-outdoor"), conditions=conditions)


def fly(sortie, seed):
    """Whether it landed unharmed, its outcome, and its touchdown's speed."""
    sortie = replace(sortie, seed=seed)
    with sortie.flight() as flight:
        outcome, ground = sortie.fly(flight), flight.world.ground
        is_down = ground.touchdowns and ground.touching and not flight.now.armed
        return bool(is_down and not ground.crashed), outcome, ground.hardest_touchdown


def campaign(sortie, seeds, workers):
    sortie.flight().close()  # compiles, for every worker
    with in_workers(partial(fly, sortie), seeds, workers) as results:
        return dict(zip(seeds, results, strict=True))


def report(craft, results):
    failed = {seed: outcome for seed, (has_landed, outcome, _) in results.items() if not has_landed}
    hardest = max(speed for _, _, speed in results.values())
    print(f"{craft}: {len(failed)} of {len(results)} failed; hardest touchdown {hardest:.2f} m/s", flush=True)
    for outcome, count in Counter(outcome for _, outcome, _ in results.values()).most_common():
        seeds = [seed for seed, result in results.items() if result[1] == outcome]
        print(f"{count:6} {outcome}", seeds if count <= 12 else "", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("flights", type=int)
    parser.add_argument("--first", type=int, default=1, metavar="SEED")
    parser.add_argument("--craft", nargs="+", default=["default"])
    parser.add_argument("--workers", type=int, default=cores())
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.flights)
    for craft in options.craft:
        report(craft, campaign(sortie_for(craft), seeds, options.workers))


if __name__ == "__main__":
    main()

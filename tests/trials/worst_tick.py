"""Finds the autopilot's worst ticks on the emulated Pico, over whole flights.

PYTHONPATH=tests python -m trials.worst_tick --help
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from midge_host.bench.autopilot_workloads import legs_of, outdoor_legs
from midge_host.bench.worst_ticks import peaks, times
from midge_host.flight.sortie import STRATEGIES, Sortie
from midge_host.formats.maps.room import read_room
from midge_host.runtimes import backends
from midge_host.runtimes.modules import HostModules
from midge_tools.compiler.flight_stack import flight_stack_files
from midge_tools.compiler.sources import Sources

BUDGET = 750.0  # µs
TURNS = 4  # of the autopilot's schedule


@click.command()
@click.argument("rooms", nargs=-1, type=Path)
@click.option("--seeds", default=1, help="Flights outdoors, and in each room with each strategy.")
@click.option("--exact", is_flag=True, help="Also emulate every tick, at about a fifth of real time.")
def main(rooms, seeds, exact):
    """Print each flight's worst tick in each turn of the schedule, and fail if one is over 750 µs."""
    modules = HostModules(Sources(flight_stack_files()))
    program = backends.checked(modules.sources)
    core, worst = backends.emulated_core(program, modules), 0.0
    for name, legs in flights(rooms, seeds):
        offsets = {legs[0].name: 0, legs[1].name: legs[0].count}
        found = {offsets[peak.leg] + peak.tick: time_of(core, peak) for peak in peaks(program, modules, legs, 100)}
        click.echo(f"{name}: of {len(found)} ticks picked by estimate, {by_turn(found)}")
        if exact:
            every = np.concatenate([batch for leg in legs for batch in times(core, leg)])
            found = dict(enumerate(every))
            click.echo(f"  of all {len(every)}, whose mean is {every.mean():.0f} µs, {by_turn(found)}")
        worst = max(worst, *found.values())
    click.echo(f"The worst tick took {worst:.1f} µs.")
    raise SystemExit(int(worst > BUDGET))


def flights(rooms, seeds):
    for seed in range(1, seeds + 1):
        yield f"outdoors, seed {seed}", outdoor_legs(seed)
        for room in rooms:
            sortie = Sortie(room=read_room(room), seed=seed, heading=10.0 * seed)
            for strategy in STRATEGIES:
                yield f"{room.stem}, {strategy}, seed {seed}", legs_of(replace(sortie, strategy=strategy), room.stem)


def time_of(core, peak):
    return next(times(core, peak.workload))[0]


def by_turn(found):
    ticks = [
        max((tick for tick in found if tick % TURNS == turn), key=found.get, default=None) for turn in range(TURNS)
    ]
    return ", ".join(f"turn {tick % TURNS}: {found[tick]:.0f} µs at step {tick}" for tick in ticks if tick is not None)


if __name__ == "__main__":
    main()

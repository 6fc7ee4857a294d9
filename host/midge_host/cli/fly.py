"""`midge fly`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

from midge_host.cli import options
from midge_host.cli.command_line import command_again
from midge_host.cli.sortie_options import make_sortie, sortie_options
from midge_host.flight import campaign
from midge_host.flight.campaign_printing import describe_campaign
from midge_host.flight.campaign_summary import Summary, summarise
from midge_host.flight.cluster import require_address
from midge_host.flight.companion.stock_controller import STICK_MODES
from midge_host.flight.debrief import file_names, fly_and_debrief
from midge_host.flight.mavlink.operator import USUAL_SECONDS
from midge_host.flight.mavlink.udp import Address
from midge_host.flight.operators import HEIGHT
from midge_host.flight.printing import describe
from midge_host.flight.simulated_board import AIDS
from midge_host.flight.sortie import HOLD, INDOOR_SETTINGS, OUTDOOR_SETTINGS, STRATEGIES, Sortie
from midge_host.formats.flight_folder import SUMMARY, require_room_for, write_folder
from midge_host.formats.maps.room import read_room
from midge_host.formats.missions import read_mission
from midge_host.terminal import print_table, progress_bar
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import ClassName

_Command = Callable[..., None]

_MOST_FLIGHTS = 10_000
_LONGEST_SIDE = 100.0  # m, of a map
_CLASHES = (
    ("seed", ["seeds"], "the first is for one flight, and the second for a campaign"),
    ("mode", ["mission"], "each is a whole flight"),
    ("board", ["aid"], "the board file names the sensors"),
    ("mavlink", ["seeds", "companion", "mode", "mission"], "a ground station commands one flight of the stack"),
    ("companion", ["board", "controller", "estimator", "param"], "a companion runs no flight stack"),
)
_DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Sortie)}


def _number(least: float, most: float, text: str, read: Callable[[str], float] = float) -> float:
    try:
        if least <= read(text) <= most:
            return read(text)
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number from {least:g} to {most:g}")


def _pair(least: float, most: float, text: str) -> tuple[float, float]:
    if len(parts := text.split(",")) != 2:
        raise ValueError(f"{text!r} is not two numbers with a comma between them")
    return _number(least, most, parts[0]), _number(least, most, parts[1])


def _seeds(text: str) -> range:
    found = re.fullmatch(r"\s*([0-9]{1,18})\s*\.\.\s*([0-9]{1,18})\s*", text)
    if not (found and 0 <= int(found[2]) - int(found[1]) < _MOST_FLIGHTS):
        raise ValueError(f"{text!r} is not a first and a last seed, as in 1..50, for at most {_MOST_FLIGHTS:,} flights")
    return range(int(found[1]), int(found[2]) + 1)


def _setting(name: str, metavar: str, least: float, most: float, help: str) -> Callable[[_Command], _Command]:
    """A number of the `Sortie`, or two if the metavar has a comma."""
    default = _DEFAULTS[name.replace("-", "_")]
    parse = partial(_pair if "," in metavar else _number, least, most)
    if metavar == "DEG":
        parse = partial(_number, least, most, read=options.degrees)
    text = default if default is None else ",".join(f"{x:g}" for x in (default if "," in metavar else [default]))
    return click.option(f"--{name}", type=lambda given: parse(given), default=text, metavar=metavar, help=help)


@click.command()
@click.argument("room", required=False, type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="The folder for the flight's files.")
@_setting("seconds", "S", 0.02, 7200.0, "The time allowed. In a room, the craft turns back in time to land.")
@options.seed
@click.option("--seeds", type=_seeds, metavar="A..B", help="A campaign: a flight for each seed, on all cores.")
@click.option(
    "--cluster", type=require_address, metavar="ADDRESS", help="Fly the campaign on that Dask scheduler's workers."
)
@_setting("heading", "DEG", -360.0, 360.0, "At the start: 0 is east, and 90 north.")
@options.on(default="native", help="Where the firmware runs. PORT is a board's.")
@sortie_options
@click.option(
    "--mode",
    metavar="NAME|FILE:Class",
    help=f"Outdoors: take off to {HEIGHT:g} m, fly {HOLD} or your own mode, and land.",
)
@click.option("--mission", type=options.PATH, metavar="FILE", help="Outdoors: fly a .plan or a .waypoints file.")
@_setting("mass-scale", "K", 0.1, 10.0, "The firmware is told this times the true mass.")
@_setting("thrust-scale", "K", 0.1, 10.0, "The firmware is told this times the true thrust.")
@_setting("wind", "M/S", -50.0, 50.0, "Outdoors: a steady wind towards the east.")
@_setting("gusts", "M/S", 0.0, 50.0, "Outdoors: the peak of each gust.")
@click.option("--aid", type=click.Choice(list(AIDS)), default="both", help="Outdoors: what gives the position.")
@click.option("--strategy", type=click.Choice(list(STRATEGIES)), default="explore", help="In a room: where to go.")
@click.option("--drift-correction/--no-drift-correction", default=True, help="In a room: correct against the walls.")
@_setting(
    "map-size", "X,Y", 1.0, _LONGEST_SIDE, "In a room: the map's extent in m, ahead and to the left at the start."
)
@_setting("cell-size", "M", 0.05, 0.25, "In a room: of the map's cells.")
@_setting(
    "map-start", "X,Y", 0.0, _LONGEST_SIDE, "In a room: the start, in m from the map's corner.  [default: it slides]"
)
@click.option("--companion", is_flag=True, help="In a room: steer a separate flight controller by its radio channels.")
@click.option(
    "--sticks", type=click.Choice(list(STICK_MODES)), default="tilt", help="What that controller's roll and pitch set."
)
@click.option(
    "--mavlink",
    type=Address.parse,
    metavar="udpout:HOST:PORT",
    help=f"Run in real time for a ground station on this computer, until Ctrl-C or --seconds, then {USUAL_SECONDS:g}.",
)
def fly(room: Path | None, out: Path, seeds: range | None, cluster: str | None, on: str, **settings: Any) -> None:
    """Fly the flight stack in the simulator, with its arming checks and failsafes.

    Without ROOM, the craft flies a square outdoors, or --mode or --mission, and lands. With one, it explores, comes
    home, and is scored. With --mavlink it waits to be armed, and does what it is told.
    The status is 0 whenever the files were written, however the flight went.
    """
    _require_agreement(room, settings)
    if settings["mavlink"] and not options.was_given("seconds"):
        settings["seconds"] = USUAL_SECONDS
    mode, mission = settings["mode"], settings["mission"]
    settings["mode"] = ClassName.parse(mode) if mode and (":" in mode or mode.lower().endswith(".py")) else mode
    settings["mission"] = mission and read_mission(mission)
    sortie = make_sortie(room=read_room(room) if room else None, **settings)
    if mode is not None:
        sortie.mode_to_fly()  # refuses a wrong name before anything is compiled
    if seeds:
        _fly_campaign(sortie, seeds, on, out, cluster)
        return
    require_room_for(file_names(sortie), out)
    with progress_bar("Flying") as progress:
        result = fly_and_debrief(sortie, on, progress)
    write_folder(out, result.summary, result.files)
    click.echo(describe(result, sortie))
    click.echo(f"Wrote {', '.join(file_names(sortie))} and {SUMMARY} in {out}.")


def _require_agreement(room: Path | None, settings: dict[str, Any]) -> None:
    """Refuse a flag that would have no effect."""
    for name in filter(options.was_given, (*OUTDOOR_SETTINGS, "mode", "mission") if room else INDOOR_SETTINGS):
        place = "outdoors; leave it or the room out" if room else "in a room; give one"
        raise MidgeError(f"--{'no-' * (settings[name] is False)}{name.replace('_', '-')} is for a flight {place}")
    if settings["companion"] and not room:
        raise MidgeError("--companion is for a flight in a room; give one")
    if options.was_given("sticks") and not settings["companion"]:
        raise MidgeError("--sticks is for a flight with --companion")
    if options.was_given("cluster") and not options.was_given("seeds"):
        raise MidgeError("--cluster is for a campaign; give --seeds")
    for name, others, reason in _CLASHES:
        for other in filter(options.was_given, others if options.was_given(name) else ()):
            raise MidgeError(f"give --{name} or --{other}, but not both: {reason}")


def _fly_campaign(sortie: Sortie, seeds: range, on: str, out: Path, cluster: str | None) -> None:
    with campaign.flying(sortie, seeds, on, out, cluster) as results, progress_bar("Flying") as progress:

        def watched() -> Iterator[Summary]:
            for count, flight in enumerate(results, 1):
                progress(count / len(seeds))
                yield flight

        summary = summarise(watched(), sortie)
    write_folder(out, summary, {})
    print_table(
        ["figure", "least", "mean", "most"],
        [[name, *(f"{x:.3f}" for x in spread.values())] for name, spread in summary["figures"].items()],
    )
    click.echo(describe_campaign(summary))
    seed = next((group["seeds"][0] for group in (*summary["failures"], *summary["unfinished"])), seeds[0])
    again = command_again(("out", "seeds", "cluster"), ["--seed", str(seed), "--out", str(out / f"replay-{seed}")])
    click.echo(f"With the same flags, a seed replays its flight bit for bit:\n  {again}")
    click.echo(f"Wrote {SUMMARY} and a folder for each seed in {out}.")
    if others := campaign.other_flights(out, seeds):
        click.echo(f"The summary leaves out {others} of the seeds' folders there, from an earlier campaign.")

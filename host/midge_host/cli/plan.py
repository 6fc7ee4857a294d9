"""`midge plan`."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from midge_host.cli import options
from midge_host.formats.maps.floor_plan import MapError
from midge_host.formats.maps.reader import read_map
from midge_host.plan.routing import Place, Router
from midge_host.terminal import progress_bar


def _place(context: click.Context, option: click.Parameter, text: str) -> Place:
    try:
        x, y = map(float, text.strip().strip("()[]").replace("\N{MINUS SIGN}", "-").split(","))
    except ValueError:
        x = y = math.nan
    if not (math.isfinite(x) and math.isfinite(y)):
        raise click.BadParameter(f"{text!r} is not two numbers with a comma between them, such as 1.5,-2")
    return x, y


def _distance(context: click.Context, option: click.Parameter, distance: float) -> float:
    if not 0.0 <= distance < math.inf:
        raise click.BadParameter(f"{distance:g} is not a distance of 0 or more")
    return distance


@contextmanager
def _in_memory(file: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise MapError(
            f"{file}: the map does not fit in this computer's memory, where planning takes about 30 bytes a cell; "
            "crop it, or make its cells larger"
        ) from None


@click.command()
@click.argument("file", metavar="MAP", type=options.PATH)
@click.option("--from", "start", required=True, callback=_place, metavar="X,Y", help="The start.")
@click.option("--to", "goal", required=True, callback=_place, metavar="X,Y", help="The goal.")
@click.option(
    "--clearance", default=0.0, callback=_distance, metavar="M", help="Keep this far from all but free space."
)
@click.option("--json", "as_json", is_flag=True, help="Print `length`, `unit`, and `path` with every cell's centre.")
@options.on(default="native", help="Where the planner runs. PORT is a board's.")
def plan(file: Path, start: Place, goal: Place, clearance: float, as_json: bool, on: str) -> None:
    """Find the shortest path with the firmware's planner.

    MAP is a room, a ROS map's YAML file or a map that midge saved, all in metres; or a Moving AI map, in cells, where x
    is the column and y the row from the top. It may have up to 4096 × 4096 cells.
    """
    with _in_memory(file), progress_bar("Planning"), closing(Router(on)) as router:
        floor_plan = read_map(file)
        try:
            route = router.route(floor_plan, start, goal, clearance)
        except MapError as error:
            raise MapError(f"{file}: {error}") from error
    path = (route.path.round().astype(int) if floor_plan.unit == "cells" else route.path.round(9) + 0.0).tolist()
    if as_json:
        click.echo(json.dumps({"length": route.length, "unit": floor_plan.unit, "path": path}))
        return
    corners = [f"{round(path[index][0], 3):z.10g},{round(path[index][1], 3):z.10g}" for index in route.corners]
    click.echo(f"Length {route.length:.3f} {floor_plan.unit}, with {max(len(corners) - 2, 0)} turns:")
    click.echo(click.wrap_text(" ".join(corners), 100))

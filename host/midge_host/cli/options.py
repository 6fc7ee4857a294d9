"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from midge.parameters.angles import to_radians
from midge_tools.targets.boards import board_names

_Command = TypeVar("_Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)  # whoever opens it gives the message


def degrees(given: str | float) -> float:
    """An angle on the command line, which is in degrees unless it says otherwise. Raises ValueError."""
    text = str(given).replace("\N{MINUS SIGN}", "-")
    try:
        return float(text)
    except ValueError:
        return round(math.degrees(to_radians(text)), 12)


def on(*aliases: str, **settings: Any) -> Callable[[_Command], _Command]:
    from midge_host.runtimes.runtime import RUNTIMES, require_runtime  # slow, and `midge build` has no use for it

    settings.setdefault("metavar", f"[{'|'.join(RUNTIMES)}|PORT]")
    return click.option("--on", *aliases, type=require_runtime, **settings)


board = click.option(
    "--board", required=True, metavar="B", help=f"{', '.join(board_names())}, or the path of a board's TOML file."
)
port = click.option(
    "--port", metavar="P", help="The board's serial port.  [default: that of the only board plugged in]"
)
library = click.option("--library", is_flag=True, help="Add the modules of midge that the program does not import.")
bytecode = click.option("--bytecode", is_flag=True, help="Compile nothing natively. Ticks are then slow, and allocate.")
inputs = click.option(
    "--inputs", type=PATH, metavar="SCRIPT", help="A Python script whose calls of your ticks replace made-up ones."
)
estimator = click.option("--estimator", metavar="FILE:Class", help="Your own attitude filter, in the place of ours.")
frame = click.option(
    "--frame",
    type=click.Choice(["flu", "frd"], case_sensitive=False),
    default="flu",
    help="Forward-left-up and east-north-up, or forward-right-down and north-east-down.",
)
seconds = click.option("--seconds", type=float, metavar="S", help="Stop this far into the log.")
vehicle = click.option(
    "--vehicle", default="default", metavar="FILE", help="Your airframe's TOML file, or one of midge's by name."
)
seed = click.option(
    "--seed", type=click.IntRange(0, 10**18), default=0, metavar="N", help="Of the noise and the gusts."
)
declination = click.option(
    "--declination",
    type=degrees,
    metavar="DEG",
    help="Magnetic north, east of true north.  [default: by the GPS, or 0]",
)


def was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE

"""`midge preflight`, `midge calibrate` and `midge param`."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import click

from midge_host.cli import options
from midge_host.vehicle.setup import calibration, motors, parameter_file, parameter_values, radio
from midge_host.vehicle.setup.bench import Bench, Stored
from midge_host.vehicle.setup.parameter_values import Known, UnknownParameter
from midge_host.vehicle.setup.preflight import CALIBRATIONS, check_orientation, check_parameters, check_parts
from midge_tools.device.connection import Connection
from midge_tools.device.ports import find_port
from midge_tools.errors import MidgeError

_CHECKS = {
    "parts": check_parts,
    "parameters": check_parameters,
    "orientation": check_orientation,
    "motors": motors.check,
}
_CALIBRATORS = {
    "gyro": calibration.gyroscope,
    "accel": calibration.accelerometer,
    "compass": calibration.compass,
    "radio": radio.calibrate,
}
_RESTART = "Reset the board, or switch it off and on, to start the flight loop again."


@contextmanager
def _bench(port: str | None) -> Iterator[Bench]:
    with Connection(port or find_port()) as connection:
        yield Bench(connection)


@click.command()
@click.argument("checks", nargs=-1, type=click.Choice(list(_CHECKS), case_sensitive=False))
@options.port
def preflight(checks: tuple[str, ...], port: str | None) -> None:
    """Check a flashed vehicle: which parts answer, how they are turned, and its motors.

    Name the checks to run only those. No motor turns until you say that the propellers are off.
    """
    problems = 0
    with _bench(port) as bench:
        for name in checks or _CHECKS:
            click.echo(f"Checking the {name}.")
            for problem in _CHECKS[name](bench):
                click.echo(f"  WRONG: {problem}.")
                problems += 1
    if problems:
        raise MidgeError(f"Do not fly: {problems} {'thing is' if problems == 1 else 'things are'} wrong.")
    click.echo(f"Nothing is wrong. {_RESTART}")


@click.command()
@click.argument("what", nargs=-1, type=click.Choice([*_CALIBRATORS, "escs"], case_sensitive=False))
@options.port
def calibrate(what: tuple[str, ...], port: str | None) -> None:
    """Calibrate a flashed vehicle's sensors and radio, or its ESCs.

    By default it does all that the vehicle needs to arm. Each result is stored as soon as it is found. Poor data is
    refused, and leaves the old calibration.
    """
    with _bench(port) as bench:
        for name in what or [name for name, (_, role) in CALIBRATIONS.items() if role in bench.sensors]:
            if name == "escs":
                motors.calibrate_escs(bench)
                continue
            done = int(_undamaged(bench).values["CAL_DONE"])
            click.echo(f"Calibrating the {name}.")
            found = _CALIBRATORS[name](bench)
            bench.store(found | {"CAL_DONE": done | CALIBRATIONS[name][0]})
            click.echo("Stored " + ", ".join(f"{key} {value:.4g}" for key, value in found.items()) + ".")
    click.echo(_RESTART)


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME[=VALUE]]...")
@options.port
@click.option("--save", type=options.PATH, metavar="FILE", help="Write those that differ from the defaults, as text.")
@click.option("--load", type=options.PATH, metavar="FILE", help="Set those that the file names.")
@click.option("--reset", is_flag=True, help="First go back to the defaults. The calibration is lost.")
def param(words: tuple[str, ...], port: str | None, save: Path | None, load: Path | None, reset: bool) -> None:
    """Show or set a flashed vehicle's parameters.

    A NAME to show may have * in it. With nothing to do, it shows them all. If one value is refused, none is set.
    An angle is in radians, unless it is written as 3deg.
    """
    patterns = [word.upper() for word in words if "=" not in word]
    if reset and (words or save or load):
        raise MidgeError("give --reset by itself, so that nothing is lost if something else is refused")
    with _bench_for(words, load, port) as bench:
        known = bench.descriptions()
        changes = _changes(words, load, known)
        if reset:
            bench.reset_parameters()
        stored = _undamaged(bench)
        if unknown := [one for one in patterns if not any(fnmatchcase(name, one) for name in stored.values)]:
            raise MidgeError(f"there is no parameter called {unknown[0]}. To set one, write NAME=VALUE")
        if changes:
            bench.store({name: parameter_values.assignable(name, value) for name, value in changes.items()})
            stored = bench.parameters()
    _show(stored, [*patterns, *changes] if words or load or save or reset else ["*"], known)
    if parameter_values.is_unusual("DECLINATION", declination := stored.values["DECLINATION"]):
        click.echo(
            f"Warning: DECLINATION is {math.degrees(declination):.0f}°, which is right only far north or south. "
            f"If you meant degrees, set DECLINATION={declination:.6g}deg.",
            err=True,
        )
    if save:
        _save(stored, save)
    click.echo("The parameters have their defaults. " * reset + _RESTART)


def _changes(words: tuple[str, ...], load: Path | None, known: Known) -> dict[str, float]:
    try:
        typed = dict(parameter_file.parse_setting(word, known) for word in words if "=" in word)
    except ValueError as error:
        raise MidgeError(str(error)) from error
    return (parameter_file.read(load, known) if load else {}) | typed


@contextmanager
def _bench_for(words: tuple[str, ...], load: Path | None, port: str | None) -> Iterator[Bench]:
    """Bad input is refused before the board is disturbed, but only the board can say that a name is not its own."""
    doubt = ""
    try:
        _changes(words, load, parameter_values.descriptions())
    except MidgeError as error:
        if not isinstance(error.__cause__, UnknownParameter):
            raise
        doubt = f"\nAlso, unless your own flight code declares it: {error}"
    with ExitStack() as stack:
        try:
            bench = stack.enter_context(_bench(port))
        except MidgeError as error:
            raise MidgeError(f"{error}{doubt}") from None
        yield bench


def _undamaged(bench: Bench) -> Stored:
    stored = bench.parameters()
    if stored.problem:
        raise MidgeError(f"{stored.problem}. `midge param --reset` sets it aside, and starts from the defaults")
    return stored


def _show(stored: Stored, patterns: list[str], known: Known) -> None:
    for name, value in stored.values.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            click.echo(parameter_values.described(name, value, stored.defaults[name], known))


def _save(stored: Stored, path: Path) -> None:
    """The rest follow from the vehicle's file, and should go on doing so."""
    changed = {name: value for name, value in stored.values.items() if value != stored.defaults[name]}
    try:
        with click.open_file(path, "w", "utf-8", atomic=True) as file:
            file.write(parameter_file.as_text(changed))
    except OSError as error:
        raise MidgeError(f"{path}: {error.strerror}") from None
    click.echo(f"Wrote {len(changed)} in {path}.")

"""Tells what kind of thing a report is asked of."""

from collections.abc import Callable
from pathlib import Path

from midge_host.formats.flight_folder import SUMMARY
from midge_host.formats.recordings import LogError, holds_recording
from midge_host.formats.recordings.quantities import ACCELEROMETER, GYROSCOPE, TIME, TRUTH, read_heading
from midge_host.formats.recordings.table import Table
from midge_host.formats.ulog.collection import RAW
from midge_host.formats.ulog.reader import is_midges
from midge_host.replay.report import Replay, estimates_subject, replay_subject
from midge_host.report.flights import flight_subject, log_subject, recording_subject
from midge_host.report.subject import Subject
from midge_tools.errors import MidgeError


def open_subject(source: Path, replay: Replay, given: set[str], progress: Callable[[float], None]) -> Subject:
    """`given` names the fields of `replay` that the user set, which must not go unused."""
    try:
        reader = _flight_reader(source)
        is_estimates = not reader and _is_estimates(source)
        for flag in sorted(given - {"frame"} if is_estimates else given if reader else ()):
            raise MidgeError(f"{source}: --{flag} is for a recording to be replayed, and this has its estimate already")
        if reader:
            return reader(source)
        return estimates_subject(source, replay.frame) if is_estimates else replay_subject(source, replay, progress)
    except OSError as error:
        raise MidgeError(f"{error.filename or source}: {error.strerror}") from None


def open_flight(source: Path, given: set[str]) -> Subject:
    """One of two that are compared."""
    for flag in sorted(given):
        raise MidgeError(f"--{flag} is for one recording to be replayed, and not for comparing two flights")
    try:
        if reader := _flight_reader(source):
            return reader(source)
    except OSError as error:
        raise MidgeError(f"{error.filename or source}: {error.strerror}") from None
    raise MidgeError(f"{source}: only flights can be compared: a folder of `midge fly`, a .midge, or a .ulg of midge's")


def _flight_reader(source: Path) -> Callable[[Path], Subject] | None:
    if source.is_dir():
        if (source / SUMMARY).exists():
            return flight_subject
        if holds_recording(source):
            return None
        files = sorted(source.iterdir())
        if logs := [file for file in files if file.suffix.lower() in (RAW, ".ulg") and not file.name.startswith("map")]:
            raise MidgeError(f"{source}: a report is of one log; name one in this folder, such as {logs[-1]}")
        raise MidgeError(f"{source}: the folder has neither a flight's {SUMMARY} nor a recording's imu.csv")
    if source.name == SUMMARY:
        raise MidgeError(f"{source}: name the flight's folder, and not its summary")
    with source.open("rb") as file:
        is_raw = file.read(20).startswith(b"midge ")
    return recording_subject if is_raw else log_subject if is_midges(source) else None


def _is_estimates(source: Path) -> bool:
    """Whether it is a table with an attitude and no IMU. The replay explains what is wrong with any other."""
    try:
        headings = Table(source, (TIME, TRUTH)).headings
    except LogError:
        return False
    return not any(read_heading(heading, (GYROSCOPE, ACCELEROMETER)) for heading in headings)

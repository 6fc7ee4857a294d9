"""A flight's folder. Its summary lists the files with their hashes, so that the next flight replaces only those."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from midge_tools.errors import MidgeError
from midge_tools.staging import write_files

SUMMARY, LOG, REPORT = "summary.json", "flight.ulg", "report.html"
TRACKS = ("truth.csv", "estimate.csv")
_FORMAT, _VERSION = "midge-flight", 1
_LARGEST_SUMMARY = 50_000_000  # bytes; the largest campaign's has a fifth of that
_REPORT_MARK = b'<meta name="generator" content="midge report'
_REMEDY = "move it, or choose another --out"


def require_writable(folder: Path) -> None:
    """It need not exist yet."""
    with _writing_in(folder):
        nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
        if not nearest.is_dir():
            raise MidgeError(f"{nearest}: not a folder; choose another --out")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise MidgeError(f"{nearest}: cannot write in this folder; choose another --out")


def require_room_for(names: Iterable[str], folder: Path) -> None:
    """Refuse a folder that cannot be written, or in which one of those names is taken by a file of the user's."""
    require_writable(folder)
    with _writing_in(folder):
        for path in (folder / name for name in sorted(set(names) - _earlier_files(folder))):
            if os.path.lexists(path) and not (_is_plain_file(path) and is_report(path)):
                raise MidgeError(f"{path}: this is not as a flight left it, and would be overwritten; {_REMEDY}")


def write_folder(folder: Path, summary: Mapping[str, object], files: Mapping[str, bytes]) -> None:
    """Put the files in the folder, in place of an earlier flight's. Other files there are left alone."""
    require_room_for(files, folder)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    fields = {"format": _FORMAT, "version": _VERSION, **summary, "files": hashes}
    contents = {**files, SUMMARY: (json.dumps(fields, indent=1, allow_nan=False) + "\n").encode()}
    with _writing_in(folder):
        stale = _earlier_files(folder) - set(files)
        write_files(folder, contents)
        for name in stale:
            (folder / name).unlink()


def withdraw_summary(folder: Path) -> None:
    """Remove an earlier campaign's, before its flights are replaced. A single flight's stays with its files."""
    with _writing_in(folder):
        if not _earlier_files(folder):
            (folder / SUMMARY).unlink(missing_ok=True)


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY
    try:
        with path.open("rb") as file:
            fields: dict[str, Any] = json.loads(file.read(_LARGEST_SUMMARY))
        kind, version, fields["files"] = fields["format"], fields["version"], dict(fields["files"])
    except OSError as error:
        raise MidgeError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        kind = None
    if kind != _FORMAT:
        raise MidgeError(f"{path}: no flight wrote this file")
    if version != _VERSION:
        raise MidgeError(f"{path}: written by another version of midge")
    return fields


def is_report(path: Path) -> bool:
    """Whether `midge report` made it, from whatever source."""
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(200)


def is_changed(path: Path, hashes: Mapping[str, object]) -> bool:
    """Whether a file differs from the one that a summary's `files` lists under its name."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() != hashes.get(path.name)


def _earlier_files(folder: Path) -> set[str]:
    """Those that the summary lists, and that have not been changed since."""
    path = folder / SUMMARY
    if not os.path.lexists(path):
        return set()
    try:
        if not _is_plain_file(path):
            raise MidgeError(f"{path}: no flight wrote this file")
        hashes = read_summary(folder)["files"]
    except MidgeError as error:
        raise MidgeError(f"{error}, and it would be overwritten; {_REMEDY}") from None
    listed = (file for file in folder.iterdir() if file.name in hashes and _is_plain_file(file))
    return {file.name for file in listed if not is_changed(file, hashes)}


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MidgeError(f"{folder}: cannot write the flight's files ({error.strerror})") from None

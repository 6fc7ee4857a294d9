"""A folder of raw files and what was made of them. No file in it is ever replaced."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from midge.navigation import map_file
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.formats.maps.ros import ros_files
from midge_host.formats.ulog.recorded import read_flight
from midge_host.formats.ulog.topics import to_ulog
from midge_tools.errors import MidgeError
from midge_tools.staging import write_files

RAW = ".midge"
LARGEST = 4_000_000  # bytes in a raw file

_MAP_TITLE = re.compile(rb"^[ \t]*midge map ", re.MULTILINE)


@dataclass(frozen=True)
class Added:
    written: list[str]  # names
    present: list[str]  # those that an earlier run left
    warning: str = ""
    refusal: str = ""  # why only the raw file was kept


def is_map(data: bytes) -> bool:
    return not data.startswith(b"midge flight") and bool(_MAP_TITLE.search(data[:10_000].removeprefix(codecs.BOM_UTF8)))


def add(folder: Path, stem: str, data: bytes, source: str, keep_refused: bool) -> Added:
    """Keep a raw file and convert it. If its names are taken by others, they all get `-2`, `-3` and so on."""
    warning = refusal = ""
    grid = ulog = None
    try:
        if is_map(data):
            grid = map_file.parse(data.removeprefix(codecs.BOM_UTF8).splitlines(), source)
        else:
            log, damage = read_flight(data, source)
            ulog, warning = to_ulog(log), damage and f"{source}: {damage}"
    except (MidgeError, map_file.StoredFileError) as error:
        refusal = str(error)
    if refusal and not keep_refused:
        return Added([], [], refusal=refusal)

    plan = grid and FloorPlan.from_grid(grid)
    try:
        for name in _stems(stem):
            files = {name + RAW: data}
            if ulog:
                files[f"{name}.ulg"] = ulog
            if grid and plan:
                files |= {f"{name}.txt": b"".join(map_file.lines(grid)), **ros_files(plan, name)}
            present = [taken for taken in files if os.path.lexists(folder / taken)]
            if all(_holds(folder / taken, files[taken]) for taken in present):
                break
        missing = {name: content for name, content in files.items() if name not in present}
        write_files(folder, missing)
    except OSError as error:
        raise MidgeError(f"{folder}: cannot write the logs ({error.strerror})") from None
    return Added(list(missing), present, warning, refusal)


def _stems(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content

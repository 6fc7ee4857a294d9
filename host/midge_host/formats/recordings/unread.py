"""Names the files that people bring as a log, and that replay does not read."""

import re
from pathlib import Path

from midge_host.formats.recordings.errors import LogError

# By its suffix or its first bytes. A .tlog starts with a time in µs since 1970 and a MAVLink packet.
_KINDS = (
    (
        (".tlog", ".rlog"),
        rb"\0[\x04-\x09].{6}[\xfd\xfe]",
        "a .tlog is a ground station's telemetry, which has too few IMU samples and is not read; "
        "download the autopilot's own log: ArduPilot's .bin, or PX4's .ulg",
    ),
    ((), rb"FMT, ?128,", "this is an ArduPilot log as text, which is not read; give the .bin that it was made from"),
    (
        (".bbl", ".bfl"),
        rb"H Product:Blackbox",
        "a raw blackbox log is not read; make a CSV of it with "
        "`blackbox_decode --unit-rotation deg/s --unit-acceleration g`",
    ),
    ((".xls", ".xlsx", ".ods"), rb"\xd0\xcf\x11\xe0", "a spreadsheet is not read; save or export it as CSV"),
    ((".zip",), rb"PK\x03\x04", "an archive is not read; unzip it, and give the folder"),
)


def refuse_unread(path: Path, start: bytes) -> None:
    for suffixes, mark, cause in _KINDS:
        if path.suffix.lower() in suffixes or re.match(mark, start, re.DOTALL):
            raise LogError(path, None, cause)

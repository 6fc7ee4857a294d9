"""Respells the headings of loggers that have names of their own, or that leave a unit unsaid."""

import math
import re
from collections.abc import Sequence

from midge_host.formats.recordings import quantities as q
from midge_host.formats.recordings.quantities import STANDARD_GRAVITY, Quantity, read_heading

_BLACKBOX = re.compile(r"\W*(gyro[ _]?(?:ADC|Data)|acc[ _]?Smooth|mag[ _]?ADC) ?\[([012])\](.*)", re.IGNORECASE)
_BARE_AXIS = re.compile(r"\W*[xyz](?:[\s_-]?axis)?(?:[\W_].*)?", re.IGNORECASE)
_SETTING = re.compile(r'^"?(\w+)"?[,;\t]"?(\d[-+.,\deE]*?)"?[,;\t]*$', re.MULTILINE)


def respelled(cells: list[str], required: Sequence[Quantity]) -> list[str]:
    """The same columns in words that `read_heading` knows. One that is not to be read is empty."""
    if any(map(_BLACKBOX.fullmatch, cells)):
        return list(map(_blackbox, cells))
    if is_sensor_loggers(cells) and "time" in map(_plain, cells):  # which is in ns since 1970
        cells = [{"time": "", "pressure": "pressure (hPa)"}.get(_plain(cell), cell) for cell in cells]
    if len(required) == 2 and not any(read_heading(cell, required[1:]) for cell in cells):
        return [_of_one_sensor(cell, required[1]) for cell in cells]
    return cells


def is_sensor_loggers(headings: list[str]) -> bool:
    return "seconds_elapsed" in map(_plain, headings)


def is_in_counts(heading: str) -> bool:
    """Whether it is a blackbox's, whose numbers are never in midge's units unless it says so."""
    return bool(_BLACKBOX.fullmatch(heading))


def count_sizes(titles: str) -> dict[Quantity, float]:
    """What one count is in midge's units, from the settings that Blackbox Explorer writes above its header."""
    settings = {}
    for name, text in _SETTING.findall(titles):
        try:
            settings[name] = float(text.replace(",", "."))
        except ValueError:
            continue
    sizes = {}
    if settings.get("acc_1G"):
        sizes[q.ACCELEROMETER] = STANDARD_GRAVITY / settings["acc_1G"]
    if not settings.get("blackbox_high_resolution") and 0 < settings.get("gyroScale", 0) < math.radians(1e-5):
        sizes[q.GYROSCOPE] = settings["gyroScale"] * 1e6  # from rad/µs
    return sizes


def _plain(cell: str) -> str:
    return cell.strip().lower()


def _blackbox(cell: str) -> str:
    """Betaflight's, INAV's and Cleanflight's. Their compass is in counts of no stated size."""
    if not (found := _BLACKBOX.fullmatch(cell)):
        return "time (us)" if _plain(cell) == "time" else cell
    sensor, unit = found[1][0].lower(), found[3].strip()
    return "" if sensor == "m" and not unit else f"{sensor}{'xyz'[int(found[2])]} {unit}"


def _of_one_sensor(cell: str, sensor: Quantity) -> str:
    """In a file of one sensor, a heading need only name the axis. phyphox on iOS calls the pressure X too."""
    if sensor in (q.GYROSCOPE, q.ACCELEROMETER, q.MAGNETOMETER) and _BARE_AXIS.fullmatch(cell):
        return f"{sensor.label} {cell}"
    if sensor is q.ACCELEROMETER:
        return re.sub("(?i)^gravity", sensor.label, cell)
    return re.sub(r"^[xX](?= ?\()", "pressure", cell) if sensor is q.PRESSURE else cell

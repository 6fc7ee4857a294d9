"""The titles and notes of a parameter file: passed over, unless they may be a setting or change one's meaning."""

import re

from midge_host._setup.parameter_values import descriptions, is_number, nearest_name

SEPARATORS = "\t;|,"
TOTAL = re.compile(r"(?:grand |sub ?)?totals?:?|sum:?", re.IGNORECASE)
_DATE = re.compile(r"\d:\d\d|\d([-./])\d+\1\d|[a-z]{3} \d+, \d{4}")
_WORD = re.compile(r"[^\W\d_]+")
_DEGREES = re.compile(r"(\d[\d.,]{0,20})? ?(?:[°º]|(?<![a-z])(?:deg(?:ree)?s?|dps)\b)")


def no_such_parameter(name: str) -> ValueError:
    nearest = nearest_name(name.replace(" ", "_"))
    advice = f"did you mean {nearest}?" if nearest else "start a comment with #"
    return ValueError(f"there is no parameter called {name[:40] or 'that'}; {advice}")


def require_agreement(name: str, value: str, line: str) -> None:
    """An angle is refused if the notes on its line say that it is in degrees, or west, and its value does not."""
    if not descriptions()[name].unit.startswith("rad") or not re.search("[1-9]", value):
        return
    notes = line.lower().replace(value.lower(), "|", 1)
    words = set(_WORD.findall(notes.replace("w/", "")))
    # "30 degrees" beside 0.52 is the same angle again
    is_in_degrees = any(found[1] in (None, value.lstrip("+-")) for found in _DEGREES.finditer(notes))
    if is_in_degrees and value[-1] in "0123456789." and not words & {"rad", "radian", "radians"}:
        raise ValueError(f"{name}'s note speaks of degrees; write {value}deg, or {value}rad if you mean that")
    is_west = words & {"w", "west", "westerly"} and not words & {"east", "negative"}
    if name == "DECLINATION" and is_west and not value.startswith("-"):
        raise ValueError(f"{name}'s note says west, and west is negative; change the sign, or the note")


def _spelt_out(line: str) -> str:
    """The words of `Max speed 3` or `geofence 100`; empty for a title such as `My quad 2`."""
    before, *rest = re.split(r"(?=\d)", line, maxsplit=1)
    if not rest:
        return ""
    words = _WORD.findall(before)
    label = before.strip(SEPARATORS + ' "=:-+.') if words else " ".join(_WORD.findall(rest[0]))
    if nearest_name(label.replace(" ", "_"), 0.8):
        return label
    if not words or not is_number(re.split(f"[{SEPARATORS}(]|  ", rest[0])[0].strip(' "')):
        return ""
    last, parts = words[-1].upper(), {part for name in descriptions() for part in name.split("_") if len(part) > 3}
    return label * (last in parts or last.endswith(tuple(part for part in parts if len(part) > 4)))


def require_prose(line: str, is_first: bool) -> None:
    """A line with no parameter may be a title, a remark or a total. One that may be a misspelt setting is refused."""
    cells = [cell.strip(' "') for cell in re.split(f"[{SEPARATORS}=:]", line) if cell.strip(' "')]
    if not cells or re.fullmatch("sep=.", line) or any(map(TOTAL.fullmatch, [*cells[:2], cells[0].split()[0]])):
        return
    if label := _spelt_out(line):
        raise no_such_parameter(label)
    if len(cells) == 1:
        cells = cells[0].split(maxsplit=1)
        is_set_apart = len(cells) > 1 and (cells[0].isupper() or bool(nearest_name(cells[0])))
    else:
        is_set_apart = True
    words = [cell for cell in cells if not is_number(cell)]
    name = next((word for word in words[:5] if nearest_name(word, 0.8)), words[0] if words else "")
    has_value = any(map(is_number, cells))
    is_setting = (
        (has_value and (is_set_apart or not is_first) and not _DATE.search(line))
        or (name.replace("_", "").isalnum() and ("=" in line or (is_set_apart and not is_first and ":" not in line)))
        or ("_" in name and name.isupper())
        or nearest_name(name, 0.8)
    )
    if is_setting:
        raise no_such_parameter(name)

"""The lines of a parameter file that name no parameter: passed over, unless they may be a misspelt setting."""

import re

from midge_host.vehicle.setup.parameter_values import Known, UnknownParameter, is_number, nearest_name

SEPARATORS = "\t;|,"
TOTAL = re.compile(r"(?:grand |sub ?)?totals?:?|sum:?", re.IGNORECASE)
# "Dec 3" may be a declination, so that month needs its year.
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec(?=em))(?:r?uary|ch|il|e|y|ust|(?:em|o)ber)?"
_DATE = re.compile(
    r"\d+:\d\d(?::\d\d)?|\d+([-./])\d+\1\d+|\b20\d\d-\d\d\b"
    rf"|(?:\d\d?[- ])?(?:{_MONTH}|\bdec)\.?(?:(?: \d\d?,?)?[- ]\d{{4}}|-\d\d\b)|\d\d? {_MONTH}\b|{_MONTH} \d\d?\b",
    re.IGNORECASE,
)
_THING = (
    r"(?:(?:quad|hexa?|octo)(?:copter)?|copter|drone|craft|vehicle|whoop|racer|frame|build|flight|test|tune|setup"
    r"|profile|config|settings|parameters|params|version|rev|mark|mk|no|page|sheet|table|midge|pico)"
)
# Numbers that name or count a thing: F450, Quad 2, 250 racer, 5 inch, 4S, 1500mAh, 2nd.
_IN_A_NAME = re.compile(
    rf"(?<=[a-z])-?\d[\d.]*|\b{_THING}\.? \d[\d.]*|^\d+ ?(?:mm )?{_THING}\b"
    r"|\b\d[\d.]*(?:[- ]?inch|in\b| ?mah|kv|st|nd|rd|th)|\b(?-i:\d[SD])\b",
    re.IGNORECASE,
)
_VALUE = re.compile(r"(?<![\w.])\.?\d[\w.]*|(?<= )(?:o(?:n|ff)|true|false)$", re.IGNORECASE)


def no_such_parameter(name: str, known: Known) -> ValueError:
    if not name:
        return ValueError("this line has a number, and names no parameter; start a title or a comment with #")
    nearest = nearest_name(name.replace(" ", "_"), known)
    advice = f"did you mean {nearest}? Start" if nearest else "start"
    return UnknownParameter(f"there is no parameter called {name[:40]}; {advice} a title or a comment with #")


def _label(line: str) -> str:
    """The words beside a value, as in `Rtl alt 30`. A title's only numbers are dates, or parts of a name."""
    masked = line
    for pattern in (_DATE, _IN_A_NAME):
        masked = pattern.sub(lambda found: "x" * len(found[0]), masked)
    if not (found := _VALUE.search(masked)):
        return ""
    before, after = (side.strip(SEPARATORS + ' "=:-+') for side in (line[: found.start()], line[found.end() :]))
    return before or after


def require_prose(line: str, is_first: bool, known: Known) -> None:
    """A line with no parameter may be a title, a remark or a total. One that may be a misspelt setting is refused."""
    cells = [cell.strip(' "') for cell in re.split(f"[{SEPARATORS}=:]", line) if cell.strip(' "')]
    if not cells or re.fullmatch("sep=.", line) or any(map(TOTAL.fullmatch, [*cells[:2], cells[0].split()[0]])):
        return
    if label := _label(line):
        raise no_such_parameter(label, known)
    if len(cells) == 1:
        cells = cells[0].split(maxsplit=1)
        is_set_apart = len(cells) > 1 and (cells[0].isupper() or bool(nearest_name(cells[0], known)))
    else:
        is_set_apart = True
    words = [cell for cell in cells if not is_number(cell)]
    name = next((word for word in words[:5] if nearest_name(word, known, 0.8)), words[0] if words else "")
    has_value = any(map(is_number, cells))
    is_setting = (
        (has_value and (is_set_apart or not is_first) and not _DATE.search(line))
        or (name.replace("_", "").isalnum() and ("=" in line or (is_set_apart and not is_first and ":" not in line)))
        or ("_" in name and name.isupper())
        or nearest_name(name, known, 0.8)
    )
    if is_setting:
        raise no_such_parameter(name, known)

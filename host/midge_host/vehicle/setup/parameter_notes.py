"""The notes beside a parameter's value: passed over, unless they give it another unit or direction."""

import re

_LENGTHS = (
    r"[kcm]m|(?:kilo|centi|milli)met(?:er|re)s?|ft|feet|yds?|yards|mi|miles|inches"
    r"|(?<=[|;\t])(?:inch|in|yard|')(?![ \w])"  # only as a whole cell, since they are also plain words
)
_METRES = r"m|met(?:er|re)s?"
_SPEEDS = rf"{_LENGTHS}|mph|kph|kmp?h|knots|kts?|fp[sm]|(?:{_METRES})(?:/| per )(?:min(?:ute)?|hr?|hour)"
_DEGREES = r"[°º]|deg(?:ree)?s?|dps"
_PERCENT = r"%|per ?cent"
# For each unit: the ways to write it, and the other units that people give such a quantity in.
_UNITS = {
    "m": (_METRES, _LENGTHS),
    "m/s": (r"m/s(?:ec)?|met(?:er|re)s per second", _SPEEDS),
    "m/s^2": (r"m/s\^?[2²]", rf"{_LENGTHS}|m?g"),
    "s": (r"s|sec(?:ond)?s?", r"[mµμ]s|msecs?|millis|(?:milli|micro)seconds?|min(?! \w)|mins|minutes?|hrs?|hours?"),
    "us": (r"[uµμ]s|microseconds?", rf"ms|milliseconds?|{_PERCENT}"),
    "Hz": (r"hz|hertz", r"khz|rpm|rad/s"),
    "V": (r"v|volts?", rf"mv|millivolts?|mah|{_PERCENT}"),
    "uT": (r"[uµμ]t|microteslas?", r"[nm]t|(?:nano|milli)teslas?|(?:m|milli)?gauss|mg"),
    "rad": (r"rad(?:ian)?s?", rf"{_DEGREES}|cdeg|centidegrees?"),
    "rad/s": (r"rad(?:ian)?s?", rf"{_DEGREES}|cdeg|centidegrees?|rpm|rps"),
    "": (r"fraction", _PERCENT),
}
# What takes a unit for itself, as in "about 100 ft", "a few feet" or "converted from degrees".
_OWNER = (
    r"\d[\d.,]{0,20}|\b(?:not|from|per|an?|few|several|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|[a-z]{3,5}teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred)"
)
_ANGLE = r"\d[\d.,°º'′’\"″ ]{0,20}(?:deg(?:ree)?s? ?)?"
_PLACE = re.compile(
    rf"(?i:{_ANGLE}(?:[ns]|north|south)[ ,;/]*{_ANGLE}w(?:est)?\b"  # 45.5N 122.6W
    rf"|\b[ns] ?{_ANGLE}[ ,;/]*w ?\d"  # N45.5 W122.6
    rf"|(?:\blon[a-z]*\W*|(?<![\d.,])(?=[6-9]\d|1\d\d)){_ANGLE}w(?:est)?\b"  # lon 3 W, or 60 W and over
    r"|(?:north|south)[- ]west|\bwest (?:coast|side|end|field)|\bw/)"
    r"|\bWest (?!Dec|Var|Mag)[A-Z][a-z]"  # West Seattle
)


def require_agreement(name: str, unit: str, value: str, line: str) -> None:
    """`line` holds the value and its notes, and the heading of its column."""
    if not re.search("[1-9]", value):
        return
    notes = re.sub(rf"\b{name}\b", "|", line, flags=re.IGNORECASE)
    if value[-1] in "0123456789.":
        _require_own_unit(name, unit, value, notes)
    else:
        notes = notes.replace(value, "|", 1)  # its unit is checked as it is read
    words = set(re.findall(r"[^\W\d_]+", _PLACE.sub("|", notes).lower()))
    is_west = words & {"w", "west", "westerly"} and not words & {"east", "negative"}
    if name == "DECLINATION" and is_west and not value.startswith(("-", "+")):
        raise ValueError(f"{name}'s note says west, and west is negative; write -{value}, or +{value} if it is east")


def _require_own_unit(name: str, unit: str, value: str, notes: str) -> None:
    if unit not in _UNITS:
        return
    own, other = (_unit_given(spellings, value, notes) for spellings in _UNITS[unit])
    if own or not other:
        return
    if unit.startswith("rad") and re.fullmatch(_DEGREES, other):
        raise ValueError(f"{name}'s note speaks of degrees; write {value}deg, or {value}rad if you mean that")
    wanted = f"in {unit}; convert it, or write {value}{unit} if you mean that" if unit else "a plain number; convert it"
    raise ValueError(f"{name}'s note or heading speaks of {other}, and its value must be {wanted}")


def _unit_given(spellings: str, value: str, notes: str) -> str:
    """The first of these units that the notes give to this value, and not to another number."""
    pattern = rf"(?:({_OWNER})[ -]?)?((?<![a-z'’/])(?:{spellings})(?![a-z])|(?=[°º%])(?:{spellings}))"
    # A comma before a space or a letter ends a cell, so what is before it owns nothing
    found = re.findall(pattern, re.sub(r",(?!\d)", "|", notes.lower()))
    return next((unit for owner, unit in found if owner in ("", value.lstrip("+-"))), "")

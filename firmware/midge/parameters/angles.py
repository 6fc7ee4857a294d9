"""Angles as people type them. A board loads this only when it meets one."""

from math import pi

_DEGREES = ("degrees", "degree", "degs", "deg", "°", "º")
_RADIANS = ("radians", "radian", "rad")


def to_radians(text: str, unit: str = "rad") -> float:
    """`3deg`, `3°` or `0.05 rad`. Where `unit` is rad/s or rad/s^2, the text may end in that too."""
    plain = text.lower().replace("dps", "deg/s").replace("/sec", "/s").replace("²", "2").replace("^", "")
    for spelling in _DEGREES + _RADIANS:
        number, found, per = plain.partition(spelling)
        if found and per.strip() in ("", unit[3:].replace("^", "")):
            try:
                return float(number) * (pi / 180 if spelling in _DEGREES else 1.0)
            except ValueError:
                break
    raise ValueError(f"'{text}' is not a number in {unit} or deg{unit[3:]}")


def likely_degrees(name: str, value: float) -> str:
    return (
        f"{name} is in radians, and {value:g} would be {value * 180 / pi:.0f} degrees; "
        f"write {value:g}deg, or {value:g}rad if you mean that"
    )

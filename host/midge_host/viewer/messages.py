"""What the page sends, checked; and what it is sent, as JSON."""

import base64
import json
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from midge.numerics.spatial import Quaternion, Vector3
from midge_host.formats.maps.room import MOST_CHARACTERS

LARGEST_MESSAGE = 2 * MOST_CHARACTERS  # bytes: the largest room, in base 64

_DIGITS = 7  # significant


class MalformedError(Exception):
    """The page would never have sent this. The text does not quote the message."""


class Message:
    def __init__(self, text: str) -> None:
        try:
            self._fields = json.loads(text)
        except (ValueError, RecursionError):
            raise MalformedError("a message must be JSON") from None
        if not isinstance(self._fields, dict):
            raise MalformedError("a message must be an object")

    def choice(self, name: str, choices: Collection[str]) -> str:
        if (word := self.text(name)) not in choices:
            raise MalformedError(f"{name} must be one of {', '.join(choices)}")
        return word

    def text(self, name: str, longest: int = 255) -> str:
        if not (isinstance(text := self._fields.get(name), str) and len(text) <= longest):
            raise MalformedError(f"{name} must be text of at most {longest} characters")
        return text

    def data(self, name: str) -> bytes:
        try:
            return base64.b64decode(self.text(name, LARGEST_MESSAGE), validate=True)
        except ValueError:
            raise MalformedError(f"{name} must be in base 64") from None

    def flag(self, name: str, default: bool | None = None) -> bool:
        if not isinstance(flag := self._fields.get(name, default), bool):
            raise MalformedError(f"{name} must be true or false")
        return flag

    def number(self, name: str, least: float, most: float) -> float:
        return _within(name, self._fields.get(name), least, most)

    def numbers(self, name: str, count: int, largest: float) -> list[float]:
        if not (isinstance(numbers := self._fields.get(name), list) and len(numbers) == count):
            raise MalformedError(f"{name} must be {count} numbers")
        return [_within(name, number, -largest, largest) for number in numbers]


def _within(name: str, number: Any, least: float, most: float) -> float:
    if type(number) not in (int, float) or not least <= number <= most:
        raise MalformedError(f"{name} must be from {least:g} to {most:g}")
    return float(number)


def to_json(answer: object) -> str:
    return json.dumps(_plain(answer), allow_nan=False, separators=(",", ":"))


def _plain(item: object) -> object:
    """What is not finite becomes null, and bytes become base 64."""
    match item:
        case float():
            return float(f"{item:.{_DIGITS}g}") if math.isfinite(item) else None
        case list() | tuple():
            return [_plain(part) for part in item]
        case dict():
            return {name: _plain(part) for name, part in item.items()}
        case np.ndarray() | np.generic():
            return _plain(item.tolist())
        case Vector3() | Quaternion():
            return _plain(item.components())
        case bytes():
            return base64.b64encode(item).decode()
    return item

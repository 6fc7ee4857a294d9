"""What both kinds of mission file hold: MAVLink's items, and where on Earth they start."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from midge.autopilot import item as layout
from midge_tools.errors import MidgeError


class MissionError(MidgeError):
    """A mission that cannot be read or flown."""


class Home(NamedTuple):
    latitude: float  # degrees north
    longitude: float  # degrees east
    elevation: float  # m above the sea


@dataclass(frozen=True)
class Item:
    """The fields of a MISSION_ITEM. A number that the file leaves unset is NaN."""

    label: str  # finds it in the file, as in "item 3 on line 5"
    command: int  # MAV_CMD
    frame: int  # MAV_FRAME
    parameters: tuple[float, ...]  # four
    x: float  # degrees north, in a global frame
    y: float  # degrees east
    z: float  # m
    continues: bool

    def __str__(self) -> str:
        from pymavlink.dialects.v20.ardupilotmega import enums  # slow, and only messages need it

        known = enums["MAV_CMD"].get(self.command)
        return f"{self.label} ({known.name.removeprefix('MAV_CMD_') if known else f'command {self.command}'})"

    @property
    def is_on_earth(self) -> bool:
        """Whether it sends the craft to a latitude and a longitude. Zeros stand for none."""
        is_stated = math.isfinite(self.x + self.y) and (self.x, self.y) != (0.0, 0.0)
        return is_stated and layout.has_place(self.command) and layout.is_global(self.frame)


@dataclass(frozen=True)
class MissionFile:
    path: Path
    items: tuple[Item, ...]  # as a ground station would upload them
    home: Home | None  # where the craft is to stand; None if no item is on Earth, so that anywhere will do
    notices: tuple[str, ...] = ()  # for the user: what the file lacks, or holds that the craft does not use


def make_item(label: str, command: float, frame: float, numbers: list[float], continues: float) -> Item:
    """numbers: the four parameters, x, y and z."""
    for name, number, most in (("command", command, 0xFFFF), ("frame", frame, 0xFF), ("autocontinue", continues, 1)):
        if not (0 <= number <= most and number == int(number)):
            raise MissionError(f"{label}: its {name} is {number:g}, and must be a whole number from 0 to {most}")
    if any(abs(number) > 1e38 for number in numbers):
        raise MissionError(f"{label} has a number that is infinite, or too large for MAVLink")
    *parameters, x, y, z = numbers
    return Item(label, int(command), int(frame), tuple(parameters), x, y, z, bool(continues))

"""What a report is about, wherever it came from."""

from dataclasses import dataclass, field

from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.formats.maps.room import Room
from midge_host.formats.ulog.flight_log import FlightLog, Series


@dataclass(frozen=True)
class Indoors:
    """All in the room's frame. The estimate is the one that was corrected against the map."""

    room: Room
    plan: FloorPlan
    truth: Series
    estimate: Series
    radius: float  # m, the craft's


@dataclass(frozen=True)
class Subject:
    title: str
    origin: str  # a sentence that says what was run on what
    log: FlightLog
    figures: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_in_room: bool = False
    indoors: Indoors | None = None  # if the room's files can be read

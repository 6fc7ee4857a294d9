"""The room view: an exploring flight, in a room that can be changed around it."""

import io
import math
import time
from dataclasses import replace

import numpy as np

from midge.numerics.spatial import Quaternion
from midge_host._flight.flight import Flight
from midge_host._flight.records import Record
from midge_host._flight.sortie import STRATEGIES, Sortie
from midge_host._simulator.room import decode_room
from midge_host._viewer import instruments
from midge_host._viewer.exhibit import Answer, Exhibit, Seen, is_news
from midge_host._viewer.messages import Message
from midge_host._viewer.orders import Orders
from midge_host._viewer.sheet import BRUSHES, Sheet
from midge_host._viewer.survey import Survey
from midge_host._viewer.trails import Trails
from midge_tools._errors import MidgeError

_UNLIMITED = 1e9  # s: only the battery ends a flight
_FARTHEST = 2000.0  # m, of a place that the page may name
_SURVEY_PERIOD = 0.1  # s of real time
_SURVEY_SHARE = 0.2  # of the real time, on a runtime from which fetching is slow


class RoomExhibit(Exhibit):
    """The craft starts facing east, so the axes of its map are the room's."""

    PERIODS_IN_STEP = 5

    def __init__(self, sortie: Sortie, name: str, on: str) -> None:
        super().__init__(speed=1.0, is_running=False)
        assert sortie.room
        self._sortie, self._on = replace(sortie, seconds=_UNLIMITED), on
        self._sheet = Sheet(sortie.room, name, sortie.vehicle.radius)
        self._begin()
        self.commands |= {
            "paint": self._paint,
            "go": self._go,
            "explore": lambda message: self._orders.explore(),
            "home": lambda message: self._orders.go_home(),
            "strategy": self._set_strategy,
            "correction": self._set_correction,
            "load": self._load,
            "save": lambda message: {"name": self._sheet.name, "text": self._sheet.text()},
        }

    def close(self) -> None:
        self._flight.close()

    def _reset(self) -> None:
        self.close()
        self._begin()

    def _begin(self) -> None:
        sortie = replace(self._sortie, room=self._sheet.room())
        self._flight = Flight(sortie.world(), sortie.autopilot(), self._on, record_rate=0.0)
        self._built = self._sheet.edition  # the one that stands in the simulator
        self._orders = Orders(self._flight)
        self._trails = Trails()
        self._survey = Survey(self._flight.autopilot, self._sheet.start)
        self._surveyed_at, self._next_survey = 0.0, 0.0  # s of the flight; s of real time

    def _advance(self) -> None:
        if self._built != self._sheet.edition:  # here and not for each stroke, since fetching the world is slow
            self._flight.world.space.blocks[:] = self._sheet.blocks.tobytes()
            self._built = self._sheet.edition
        self._flight.advance(self.PERIOD)
        now = self._flight.now
        self._orders.follow_up(now)
        self._trails.follow(*self._places(now))

    def _describe(self, seen: Seen) -> Answer:
        now, sheet, goal = self._flight.now, self._sheet, self._orders.goal
        self._refresh_survey()
        true, believed = self._places(now)
        frame: Answer = {
            "time": now.t,
            "radius": self._sortie.vehicle.radius,
            "true": [*true, Quaternion(*now.truth.attitude.tolist()).euler()[2]],
            "believed": [*believed, now.map_pose[2]],
            "height": now.truth.position[2],
            "drift": math.dist(true, believed),
            "contacts": now.truth.contacts,
            "state": "Crashed" if now.truth.crashed else self._survey.state,
            "route": self._survey.route,
            "goal": goal and sheet.start + goal,
            "strategy": self._sortie.strategy,
            "correction": self._sortie.drift_correction,
            "beams": instruments.beams(now),
            "readings": instruments.readings(now),
            "motors": instruments.motors(now, self._sortie.vehicle),
            "health": instruments.health(now),
            "trails": self._trails.news(seen),
        }
        if is_news(seen, "sheet", sheet.edition):
            frame["sheet"] = sheet.describe()
        if is_news(seen, "map", self._survey.edition):
            frame["map"] = self._survey.map
        return frame

    def _places(self, now: Record) -> tuple[list[float], list[float]]:
        """Where the craft is, and where it believes that it is."""
        true, believed = now.truth.position[:2] + self._sheet.corner, now.map_pose[:2] + self._sheet.start
        return true.tolist(), believed.tolist()

    def _refresh_survey(self) -> None:
        began = time.monotonic()
        if self._surveyed_at != self._flight.time and (began > self._next_survey or not self.is_running):
            self._survey.refresh(self._flight.autopilot)
            self._surveyed_at = self._flight.time
            self._next_survey = began + max(_SURVEY_PERIOD, (time.monotonic() - began) / _SURVEY_SHARE)

    def _paint(self, message: Message) -> Answer:
        ends = message.numbers("start", 2, _FARTHEST), message.numbers("end", 2, _FARTHEST)
        kind = BRUSHES[message.choice("brush", BRUSHES)]
        return {"note": self._sheet.paint(*ends, kind, self._places(self._flight.now)[0])}

    def _go(self, message: Message) -> None:
        place = message.numbers("place", 2, _FARTHEST)
        if self._sheet.is_solid(place):
            raise MidgeError("That is inside a wall. Click on the floor to send the vehicle there.")
        self._orders.go_to(*(np.array(place) - self._sheet.start).tolist())

    def _set_strategy(self, message: Message) -> None:
        strategy = message.choice("strategy", STRATEGIES)
        if strategy != self._sortie.strategy:
            self._sortie = replace(self._sortie, strategy=strategy)
            self._orders.use_strategy(strategy)

    def _set_correction(self, message: Message) -> None:
        self._sortie = replace(self._sortie, drift_correction=message.flag("on"))
        self._orders.correct_drift(self._sortie.drift_correction)

    def _load(self, message: Message) -> None:
        name = message.text("name")
        room = decode_room(io.BytesIO(message.data("data")), name)
        replace(self._sortie, room=room).world()  # refuses a start too near a wall, while the old room still stands
        self._sheet, self.is_running = Sheet(room, name, self._sortie.vehicle.radius), False
        self.start_again()

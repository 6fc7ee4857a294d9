"""The room view: an exploring flight, in a room that can be changed around it."""

import io
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from midge.numerics.spatial import Quaternion, Vector2
from midge_host.flight.records import Record
from midge_host.flight.sortie import STRATEGIES, Sortie
from midge_host.formats.maps.room import decode_room
from midge_host.viewer import instruments
from midge_host.viewer.coverage import coverage
from midge_host.viewer.messages import Message
from midge_host.viewer.orders import Orders, explorer_of, stack_of
from midge_host.viewer.ration import Ration
from midge_host.viewer.sheet import BRUSHES, Sheet
from midge_host.viewer.survey import Survey
from midge_host.viewer.trails import Trails
from midge_host.viewer.view import Answer, Seen, View, is_news
from midge_tools.errors import MidgeError

_LONGEST = 3600.0  # s of flying, unless the battery or EXP_TIME allows less
_FARTHEST = 2000.0  # m, of a place that the page may name

Check = Callable[[], str | None]  # why a command cannot be followed now


class RoomView(View):
    """The craft starts facing east, so the axes of its map are the room's."""

    PERIODS_IN_STEP = 5

    def __init__(self, sortie: Sortie, name: str, on: str) -> None:
        super().__init__(speed=1.0, is_running=False)
        assert sortie.room
        self._sortie, self._on = replace(sortie, seconds=_LONGEST), on
        self._radius = sortie.vehicle.radius
        self._sheet = Sheet(sortie.room, name, self._radius)
        self._refusals: dict[str, Check] = {}  # each that has been given, so that a page can tell when it has ended
        self._begin()
        self.commands |= {
            "paint": self._paint,
            "undo": self._undo,
            "go": self._go,
            "explore": self._explore,
            "home": self._go_home,
            "strategy": self._set_strategy,
            "correction": self._set_correction,
            "load": self._load,
            "save": self._save,
        }

    def close(self) -> None:
        self._flight.close()

    def _reset(self) -> None:
        self.close()
        self._begin()

    def _begin(self) -> None:
        sortie = replace(self._sortie, room=self._sheet.room())
        self._flight = sortie.flight(self._on, record_rate=0.0)
        self._mounts = self._flight.autopilot.mounts
        self._built = self._sheet.edition  # the one that stands in the simulator
        self._standing = self._sheet.blocks != 0  # its solid blocks
        self._orders = Orders(self._flight, self._radius)
        self._trails, self._health = Trails(), instruments.FilterHealth()
        self._survey = Survey(stack_of(self._flight), self._sheet.start, self._radius)
        self._surveys, self._scorings = Ration(period=0.1, share=0.2), Ration(period=0.5, share=0.05)
        self._surveyed_at = 0.0  # s of the flight
        self._people = [walk[0] for walk in self._sheet.furniture.walks]
        self._scored = 0, 0  # the editions of the sheet and the map

    def _advance(self) -> None:
        if self._built != self._sheet.edition:  # here and not for each stroke, since fetching the world is slow
            self._rebuild()
        self._flight.fly_on(self.PERIOD)
        now = self._flight.now
        self._orders.follow_up(now)
        self._trails.follow(*self._places(now))
        self._health.follow(now)

    def _describe(self, seen: Seen) -> Answer:
        now, sheet, goal = self._flight.now, self._sheet, self._orders.goal
        if self._surveys.is_due or not self.is_running:
            self._refresh_survey()
        self._refresh_coverage()
        true, believed = self._places(now)
        frame: Answer = {
            "time": now.t,
            "radius": self._radius,
            "true": [*true, Quaternion(*now.truth.attitude.tolist()).euler()[2]],
            "believed": [*believed, now.map_pose[2]],
            "height": now.truth.position[2],
            "drift": math.dist(true, believed),
            "contacts": now.truth.contacts,
            "state": "Crashed" if now.truth.crashed else self._orders.errand(now) or self._survey.state,
            "mapped": self._mapped,
            "refusals": {refusal: check() == refusal for refusal, check in self._refusals.items()},
            "route": self._survey.route,
            "people": self._people,
            "goal": goal and sheet.start + goal,
            "strategy": self._sortie.strategy,
            "correction": self._sortie.drift_correction,
            "beams": instruments.beams(now, self._mounts),
            "readings": instruments.readings(now),
            "motors": instruments.motors(now, self._sortie.vehicle),
            "health": self._health.describe(now),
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
        if self._surveyed_at != self._flight.time:
            with self._surveys.spent():
                self._survey.refresh(stack_of(self._flight))
                if self._people:  # or the world need not be fetched
                    corner = Vector2(*self._sheet.corner.tolist())
                    self._people = [(one.body.centre + corner).components() for one in self._flight.world.space.people]
            self._surveyed_at = self._flight.time

    def _refresh_coverage(self) -> None:
        editions = self._sheet.edition, self._survey.edition
        if self._scored != editions and self._scorings.is_due:
            with self._scorings.spent():
                self._mapped, self._scored = coverage(self._sheet, self._survey.plan), editions

    def _require(self, check: Check) -> None:
        self._refresh_survey()
        if refusal := check():
            self._refusals[refusal] = check
            raise MidgeError(refusal)

    def _why_unable(self) -> str | None:
        if self._flight.now.truth.crashed:
            return "The vehicle has crashed. Reset to fly again."
        return self._survey.why_unable

    def _craft(self) -> list[float]:
        return self._places(self._flight.now)[0]

    def _rebuild(self) -> None:
        """The craft can have mapped only what has stood in the simulator, so strokes that cancel out are no news."""
        sheet, was, now = self._sheet, self._standing, self._sheet.blocks != 0
        self._flight.world.space.blocks[:] = sheet.blocks.tobytes()
        self._built, self._standing = sheet.edition, now
        standing, *changes = (sheet.centres(chosen) - sheet.start for chosen in (now, now & ~was, was & ~now))
        built, rubbed_out = ({(x, y) for x, y in places.tolist()} for places in changes)
        self._orders.note_walls(standing, built, rubbed_out)

    def _paint(self, message: Message) -> Answer:
        ends = message.numbers("start", 2, _FARTHEST), message.numbers("end", 2, _FARTHEST)
        kind = BRUSHES[message.choice("brush", BRUSHES)]
        if not message.flag("continues", default=False):
            self._sheet.begin_stroke()
        return {"note": self._sheet.paint(*ends, kind, self._craft())}

    def _undo(self, message: Message) -> None:
        self._require(lambda: self._sheet.why_no_undo(self._craft()))
        self._sheet.undo()

    def _go(self, message: Message) -> None:
        place = message.numbers("place", 2, _FARTHEST)
        refusal = "That is inside a wall. Choose a place on the floor to send the vehicle there."
        self._require(lambda: refusal if self._sheet.is_solid(place) else None)
        self._require(self._why_unable)
        self._orders.go_to(*(np.array(place) - self._sheet.start).tolist())

    def _explore(self, message: Message) -> None:
        self._require(self._why_unable)
        self._orders.explore()

    def _go_home(self, message: Message) -> None:
        self._require(lambda: None if self._flight.now.armed else "The vehicle is not flying.")
        self._orders.go_home()

    def _save(self, message: Message) -> Answer:
        self._require(lambda: None if self._sheet.blocks.any() else "There is nothing to save: draw a wall first.")
        return {"name": self._sheet.name, "text": self._sheet.drawn_part().text()}

    def _set_strategy(self, message: Message) -> None:
        strategy = message.choice("strategy", STRATEGIES)
        if strategy != self._sortie.strategy:
            self._sortie = replace(self._sortie, strategy=strategy)
            explorer_of(stack_of(self._flight)).use_strategy(STRATEGIES[strategy])

    def _set_correction(self, message: Message) -> None:
        self._sortie = replace(self._sortie, drift_correction=message.flag("on"))
        explorer_of(stack_of(self._flight)).localiser.enabled = self._sortie.drift_correction

    def _load(self, message: Message) -> None:
        name = message.text("name")
        room = decode_room(io.BytesIO(message.data("data")), name)
        replace(self._sortie, room=room).world()  # refuses a start too near a wall, while the old room still stands
        self._sheet, self.is_running = Sheet(room, name, self._radius), False
        self.start_again()

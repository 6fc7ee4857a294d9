"""Owns the exhibits. One thread runs them and answers every tab, so nothing needs a lock."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from midge_host.flight.sortie import Sortie
from midge_host.viewer.airframe import AirframeExhibit
from midge_host.viewer.dynamics import DynamicsExhibit
from midge_host.viewer.exhibit import Answer, Exhibit, Seen
from midge_host.viewer.flyer import FlyerExhibit
from midge_host.viewer.messages import MalformedError, Message, to_json
from midge_host.viewer.room import RoomExhibit
from midge_tools.errors import MidgeError

_BEAT = 0.02  # s between turns, while no message comes
_ATTENTION = 0.5  # s for which an exhibit runs after its last frame. The room's flight needs no audience


class Studio:
    def __init__(self, sortie: Sortie, room_name: str, on: str) -> None:
        self._makers: dict[str, Callable[[], Exhibit]] = {
            "room": lambda: RoomExhibit(sortie, room_name, on),
            "filter": lambda: FlyerExhibit(sortie.seed, "cpython" if on == "cpython" else "native"),
            "dynamics": DynamicsExhibit,
            "airframe": lambda: AirframeExhibit(sortie.vehicle),
        }
        self._exhibits: dict[str, Exhibit] = {}
        self._watched_at: dict[str, float] = {}
        self._questions: SimpleQueue[tuple[Message, Seen, Future[str]]] = SimpleQueue()
        self._clock = time.monotonic()

    def close(self) -> None:
        for exhibit in self._exhibits.values():
            exhibit.close()

    def exhibit(self, view: str) -> Exhibit:
        """It is compiled when it is first wanted, and meanwhile the others stand still."""
        if view not in self._exhibits:
            self._exhibits[view] = self._makers[view]()
            self._clock = time.monotonic()
        return self._exhibits[view]

    def ask(self, message: Message, seen: Seen) -> Future[str]:
        """From any thread."""
        answer: Future[str] = Future()
        self._questions.put((message, seen, answer))
        return answer

    def run(self) -> None:
        """Until it is interrupted."""
        while True:
            question, is_behind = None, any(exhibit.is_behind for exhibit in self._active())
            with suppress(Empty):
                question = self._questions.get(not is_behind, _BEAT)
            self._catch_up()
            if question:
                self._settle(*question)

    def answer(self, message: Message, seen: Seen) -> Answer:
        view = message.choice("view", self._makers)
        try:
            exhibit = self.exhibit(view)
            command = message.choice("do", ["frame", *exhibit.commands])
            if command != "frame":
                return exhibit.commands[command](message) or {}
            self._watched_at[view] = time.monotonic()
            return exhibit.frame(seen)
        except MidgeError as error:
            return {"refusal": str(error)}

    def _settle(self, message: Message, seen: Seen, answer: Future[str]) -> None:
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(to_json(self.answer(message, seen)))
            except MalformedError as error:
                answer.set_exception(error)

    def _active(self) -> list[Exhibit]:
        watched = [view for view, at in self._watched_at.items() if time.monotonic() - at < _ATTENTION]
        return [exhibit for view, exhibit in self._exhibits.items() if view in ("room", *watched)]

    def _catch_up(self) -> None:
        before, self._clock = self._clock, time.monotonic()
        for exhibit in self._active():
            exhibit.catch_up(self._clock - before)

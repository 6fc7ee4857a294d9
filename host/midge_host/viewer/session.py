"""Owns the views. One thread runs them and answers every tab, so nothing needs a lock."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from midge_host.flight.sortie import Sortie
from midge_host.viewer.airframe import AirframeView
from midge_host.viewer.dynamics import DynamicsView
from midge_host.viewer.flyer import FlyerView
from midge_host.viewer.messages import MalformedError, Message, to_json
from midge_host.viewer.room import RoomView
from midge_host.viewer.view import Answer, Seen, View
from midge_tools.errors import MidgeError

_BEAT = 0.02  # s between turns, while no message comes
_ATTENTION = 0.5  # s for which a view runs after its last frame. The room's flight needs no audience


class Session:
    def __init__(self, sortie: Sortie, room_name: str, on: str) -> None:
        self._makers: dict[str, Callable[[], View]] = {
            "room": lambda: RoomView(sortie, room_name, on),
            "filter": lambda: FlyerView(sortie.seed, "cpython" if on == "cpython" else "native"),
            "dynamics": DynamicsView,
            "airframe": lambda: AirframeView(sortie.vehicle),
        }
        self._views: dict[str, View] = {}
        self._watched_at: dict[str, float] = {}
        self._questions: SimpleQueue[tuple[Message, Seen, Future[str]]] = SimpleQueue()
        self._clock = time.monotonic()

    def close(self) -> None:
        for view in self._views.values():
            view.close()

    def view(self, name: str) -> View:
        """It is compiled when it is first wanted, and meanwhile the others stand still."""
        if name not in self._views:
            self._views[name] = self._makers[name]()
            self._clock = time.monotonic()
        return self._views[name]

    def ask(self, message: Message, seen: Seen) -> Future[str]:
        """From any thread."""
        answer: Future[str] = Future()
        self._questions.put((message, seen, answer))
        return answer

    def run(self) -> None:
        """Until it is interrupted."""
        while True:
            question, is_behind = None, any(view.is_behind for view in self._active())
            with suppress(Empty):
                question = self._questions.get(not is_behind, _BEAT)
            self._catch_up()
            if question:
                self._settle(*question)

    def answer(self, message: Message, seen: Seen) -> Answer:
        name = message.choice("view", self._makers)
        try:
            view = self.view(name)
            command = message.choice("do", ["frame", *view.commands])
            if command != "frame":
                return view.commands[command](message) or {}
            self._watched_at[name] = time.monotonic()
            return view.frame(seen)
        except MidgeError as error:
            return {"refusal": str(error)}

    def _settle(self, message: Message, seen: Seen, answer: Future[str]) -> None:
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(to_json(self.answer(message, seen)))
            except MalformedError as error:
                answer.set_exception(error)

    def _active(self) -> list[View]:
        watched = [name for name, at in self._watched_at.items() if time.monotonic() - at < _ATTENTION]
        return [view for name, view in self._views.items() if name in ("room", *watched)]

    def _catch_up(self) -> None:
        before, self._clock = self._clock, time.monotonic()
        for view in self._active():
            view.catch_up(self._clock - before)

"""A transmitter in a pilot's hands, and the receiver that hears it."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from midge.signals import CHANNELS, Sticks
from midge_host.flight.attachment import Attachment
from midge_tools.errors import MidgeError

if TYPE_CHECKING:
    from midge_host.flight.flight import Flight

_POSITIONS = (1000, 1500, 2000)  # µs, of a switch
_STICKS = ("RC_ROLL", "RC_PITCH", "RC_YAW", "RC_THR")


class Receiver(Attachment):
    """It sends 50 frames a second, on the channels and with the travel that the stack's parameters state at the start.

    The sticks start centred, with the throttle and every switch down.
    script: pairs of a time in s and the keywords for `set` at that time.
    """

    def __init__(self, script: Iterable[tuple[float, Mapping[str, Any]]] = ()) -> None:
        self._script = deque(sorted(script, key=lambda line: line[0]))

    def attach(self, flight: "Flight") -> None:
        super().attach(flight)
        stack = flight.stack
        if not (stack and stack.status.fitted & CHANNELS):
            raise MidgeError("a Receiver needs the stack of a board that has a [receiver]")
        parameters, travels = stack.parameters, []
        for stick in _STICKS:
            low, high = parameters[f"{stick}_LOW"], parameters[f"{stick}_HIGH"]
            middle = (low + high) / 2.0 if stick == "RC_THR" else parameters[f"{stick}_MIDDLE"]
            travels.append((int(parameters[f"{stick}_CHANNEL"]) - 1, low, middle, high))
        flight.world_harness.travels = tuple(travels)
        self._channels = {name: int(parameters[f"RC_{name.upper()}_CHANNEL"]) for name in ("arm", "mode", "kill")}
        flight.controls["channels"] = _POSITIONS[0]
        self.set(sticks=Sticks(0.0, 0.0, 0.0, 0.0))

    def set(
        self,
        *,
        sticks: Sticks | None = None,
        arm: bool | None = None,
        mode: int | None = None,
        kill: bool | None = None,
    ) -> None:
        """Move those that are given. The mode switch's positions are 0, 1 and 2, from low to high."""
        if mode not in (None, 0, 1, 2):
            raise MidgeError(f"the mode switch's position is 0, 1 or 2, not {mode!r}")
        if sticks is not None:
            self._flight.set_sticks(sticks)
        for name, position in {"arm": arm and 2, "mode": mode, "kill": kill and 2}.items():
            if position is not None and self._channels[name]:
                self._flight.controls["channels"][self._channels[name] - 1] = _POSITIONS[position]

    def before_span(self) -> None:
        while self._script and self._script[0][0] <= self._flight.time:
            self.set(**self._script.popleft()[1])

"""A tick whose objects stay on the runtime from one call to the next."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from midge_host.runtimes.guarded import Held
from midge_host.runtimes.job import Backend, Stay, make_job
from midge_host.runtimes.tripwire import Tripwire
from midge_tools.errors import MidgeError


class Session:
    """Steps a method `tick(self, inbox, outbox)` that returns nothing. It owns the backend.

    `inbox` is copied to the runtime before each step and `outbox` from it afterwards; neither may change its length.
    All else that the tick reaches moves to the runtime at the first step, and comes back at `pause`. Any use of one of
    its instances here pauses first.
    """

    def __init__(
        self, backend: Backend, tick: Callable[[bytearray, bytearray], None], inbox: bytearray, outbox: bytearray
    ) -> None:
        self._backend: Backend | None = backend
        self._job = make_job(tick, (inbox, outbox), {}, {}, [])
        self._stay: Stay | None = None
        self._tripwire = Tripwire(self._pause_for_use)

    def stepping(self) -> AbstractContextManager[Callable[[], None]]:
        """Gives a function that takes one step, and raises what the tick raises."""
        if not self._backend:
            raise MidgeError("the runtime has been closed")
        if not self._stay:
            self._stay = self._backend.hold(self._job)
            self._tripwire.set(self._stay.instances if isinstance(self._stay, Held) else ())
        return self._stay.stepping()

    def refresh(self) -> None:
        """Let the next step see a change to a buffer, a @value or a class. Raises if it cannot."""
        if isinstance(self._stay, Held) and self._stay.is_outdated():
            self.pause()

    def pause(self) -> None:
        """Copy the objects back, to be read and changed on CPython. The next step takes them as they are then."""
        stay, self._stay = self._stay, None
        if stay:
            _, inbox, outbox = self._job.mailboxes()
            pending = bytes(inbox), bytes(outbox)
            self._tripwire.clear()
            try:
                stay.end()
            finally:
                inbox[:], outbox[:] = pending

    def _pause_for_use(self) -> None:
        if isinstance(self._stay, Held) and self._stay.is_stepping:
            raise MidgeError(
                "this object is in the middle of a step; use it between calls of advance, "
                "and give the world and the autopilot objects of their own"
            )
        self.pause()

    def close(self) -> None:
        """Copies the objects back first, unless an exception is on its way, which may have broken the runtime."""
        backend, self._backend = self._backend, None
        try:
            if not sys.exception():
                self.pause()
        finally:
            self._stay = None
            self._tripwire.clear()
            if backend:
                backend.close()

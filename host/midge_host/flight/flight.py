"""Closes the loop between a world and the firmware. Only the readings cross one way, and only the pulses the other."""

import inspect
import math
import struct
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from midge.autopilot.autopilot import Autopilot
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Quaternion
from midge.safety.commander import Commander
from midge.signals import CHANNELS, STICKS, Sticks
from midge.stack import FlightStack
from midge_host.flight.attachment import Attachment
from midge_host.flight.computer import Event, Firmware, FlightComputer
from midge_host.flight.harness.stack import StackHarness
from midge_host.flight.harness.wire import Wire
from midge_host.flight.harness.world import WorldHarness
from midge_host.flight.receiver import Receiver
from midge_host.flight.records import READINGS, Record, layout_of, span_of
from midge_host.formats.flight_folder import LOG, REPORT, write_folder
from midge_host.formats.maps.room import Room, read_room
from midge_host.runtimes.runtime import On
from midge_host.runtimes.session import Session
from midge_host.simulator.clock import RATE
from midge_host.simulator.library import start_simulator
from midge_host.simulator.world import World
from midge_tools.errors import MidgeError

if TYPE_CHECKING:
    from midge_host.flight.debrief import Debrief

WORLD_HARNESS = Path(inspect.getfile(WorldHarness))

_WATCH_STEPS = 20  # between two tests of a condition
_TIME = struct.Struct("<d")

_Path = str | PathLike[str]
_Attached = TypeVar("_Attached", bound=Attachment)


class Flight:
    """The world runs as a 64-bit library, and the firmware on the runtime `on`. Use it in `with`, or call `close`.

    autopilot: a flight stack, or a bare autopilot.
    attachments: a stack that has a receiver is given a `Receiver` if these have none.
    record_rate: samples a second, up to one for each step; 0 records nothing. keep: s of the latest samples to hold.
    """

    def __init__(
        self,
        world: World,
        autopilot: Firmware,
        on: On = "native",
        *,
        attachments: Iterable[Attachment] = (),
        record_rate: float = 50.0,
        keep: float = 3600.0,
    ) -> None:
        if not (0.0 <= record_rate <= RATE and 0.0 <= keep < math.inf):
            raise MidgeError(f"record_rate must be from 0 to {RATE} a second, and keep a finite time")
        self.steps = world.steps
        self._record_steps = int(RATE / record_rate) if record_rate else 0
        self._samples: deque[bytes] = deque(
            maxlen=math.ceil(keep * RATE / self._record_steps) + 1 if record_rate else 0
        )
        firmware = StackHarness(autopilot, world.steps) if isinstance(autopilot, FlightStack) else autopilot
        with ExitStack() as self._closing:
            self.computer = self._closing.enter_context(FlightComputer(firmware, on))
            self._start_world(world, on)
            self._attach(list(attachments), autopilot)
            self.start = self.now  # the first sample, which `keep` may drop from the record
            self._samples.append(self._sample())
            self._closing = self._closing.pop_all()

    def _start_world(self, world: World, on: On) -> None:
        computer, harness = self.computer, WorldHarness(world, self.computer.ticks_in_step)
        world.sensors.place(computer.harness.autopilot.mounts)
        if (motors := len(computer.now.pulses)) != len(world.rotors):
            raise MidgeError(f"the autopilot drives {motors} motors, but the vehicle has {len(world.rotors)}")
        controls, truth = layout_of(harness.take), layout_of(harness.report_truth)
        self.sample_type = np.dtype([("t", "<f8"), ("readings", READINGS), ("truth", truth), *computer.telemetry.descr])
        self._to_world, self._from_world = bytearray(controls.itemsize), bytearray(READINGS.itemsize + truth.itemsize)
        harness.report(Wire().writing(self._from_world))
        self.world_harness, self.controls = harness, np.frombuffer(self._to_world, controls)[0]
        self._driven, self._moved = (
            memoryview(self._to_world)[span_of(controls, name)] for name in ("pulses", "has_moved_sticks")
        )
        self._sensed, self._told = (memoryview(box)[: READINGS.itemsize] for box in (self._from_world, computer.inbox))
        self._link_at = READINGS.itemsize + span_of(truth, "has_link").start
        # Interpreted firmware sees what is replaced in its modules, though the world has some of them compiled in.
        exempt = computer.modules.sources.modules if on == "cpython" else ()
        backend = start_simulator(WORLD_HARNESS, exempt=exempt)
        self._session = Session(backend, harness.step, self._to_world, self._from_world)
        self._closing.callback(self._session.close)
        self.sessions = [self._session, computer.session]  # an attachment adds its own

    def _attach(self, attachments: list[Attachment], stack: Firmware) -> None:
        if isinstance(stack, FlightStack):
            self.world_harness.wired = stack.status.fitted | STICKS
            attachments.insert(0, _GroundStation())
            if stack.status.fitted & CHANNELS and not any(isinstance(one, Receiver) for one in attachments):
                attachments.append(Receiver())
        self._attachments = attachments
        for attachment in attachments:
            attachment.attach(self)
            self._closing.callback(attachment.close)
        self._periods = {_WATCH_STEPS, self._record_steps or _WATCH_STEPS, *(one.period for one in attachments)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    @property
    def time(self) -> float:
        """s."""
        return self.steps / RATE

    @property
    def now(self) -> Record:
        """The sample after the last step."""
        return Record(np.frombuffer(self._sample(), self.sample_type)[0])

    @property
    def record(self) -> Record:
        """The samples that have been kept, as arrays."""
        return Record(np.frombuffer(b"".join(self._samples), self.sample_type))

    @property
    def has_link(self) -> bool:
        """False during a fault of the link."""
        return bool(self._from_world[self._link_at])

    @property
    def world(self) -> World:
        """Fetches it, to be read or changed until the next step."""
        self._session.pause()
        return self.world_harness.world

    @property
    def stack(self) -> FlightStack | None:
        """Fetches it, to be read or commanded until the next step. None for a bare autopilot."""
        return self.computer.stack

    @property
    def autopilot(self) -> Autopilot:
        """Fetches it too."""
        return self.computer.autopilot

    @property
    def commander(self) -> Commander | Autopilot:
        """Fetches whichever takes commands such as `arm`: the stack's commander, or a bare autopilot."""
        return stack.commander if (stack := self.stack) else self.autopilot

    @property
    def explorer(self) -> Explorer | None:
        """Fetches it too."""
        return next(filter(None, (one.explorer for one in self._attachments)), None) or self.autopilot.explorer

    @property
    def events(self) -> list[Event]:
        """All that the stack has reported. This fetches it."""
        return self.computer.events

    def attached(self, kind: type[_Attached]) -> _Attached:
        """The attachment of that class."""
        for attachment in self._attachments:
            if isinstance(attachment, kind):
                return attachment
        raise MidgeError(f"this flight has no {kind.__name__}")

    def set_sticks(self, sticks: Sticks) -> None:
        """From the next step on. It fetches nothing."""
        self.controls["sticks"] = sticks.roll, sticks.pitch, sticks.yaw, sticks.throttle
        self._moved[0] = True

    def run(self, seconds: float, until: Callable[[Record], object] | None = None) -> bool:
        """Like `advance`, but then fetches the world and the firmware, so that kept buffers are up to date."""
        was_met = self.advance(seconds, until)
        for session in self.sessions:
            session.pause()
        return was_met

    def advance(self, seconds: float, until: Callable[[Record], object] | None = None) -> bool:
        """Fly that long, or until the condition holds of `now`, which is tested at 50 Hz. Returns whether it did.

        The world and the firmware stay on their runtimes until they are next used.
        """
        if not 0.0 <= seconds < math.inf:
            raise MidgeError(f"a flight's time must be finite and not negative, not {seconds!r}")
        for session in self.sessions:
            session.refresh()  # takes in what has been assigned without a fetch: to a buffer, a @value or a class
        return self.fly_on(seconds, until)

    def fly_on(self, seconds: float, until: Callable[[Record], object] | None = None) -> bool:
        """`advance` without its slow search for changes, for a caller that makes them only after a fetch."""
        end = self.steps + round(seconds * RATE)
        while self.steps < end:
            self._fly_span(min([end - self.steps, *(period - self.steps % period for period in self._periods)]))
            if self._record_steps and self.steps % self._record_steps == 0:
                self._samples.append(self._sample())
            if until and self.steps % _WATCH_STEPS == 0 and until(self.now):
                return True
        return False

    def write_folder(self, folder: _Path, room: Room | _Path | None = None) -> None:
        """Write the files that `midge fly` does. With the room, a map is scored too."""
        result = self._debrief(room)
        write_folder(Path(folder), result.summary, result.files)

    def write_ulog(self, path: _Path) -> None:
        Path(path).write_bytes(self._debrief(None, has_report=False).files[LOG])

    def write_report(self, path: _Path, room: Room | _Path | None = None) -> None:
        Path(path).write_bytes(self._debrief(room).files[REPORT])

    def _debrief(self, room: Room | _Path | None, has_report: bool = True) -> "Debrief":
        from midge_host.flight.debrief import debrief, with_report  # which import this module
        from midge_host.flight.outcomes import outcome_of

        if not self._samples:
            raise MidgeError("this flight recorded nothing; give it a record_rate above 0")
        room = room if room is None or isinstance(room, Room) else read_room(Path(room))
        heading = math.degrees(Quaternion(*self.start.truth.attitude.tolist()).euler()[2])
        result = debrief(self, outcome_of(self, "the flight ended"), {"heading": round(heading, 4)}, room)
        return with_report(result) if has_report else result

    def _fly_span(self, count: int) -> None:
        taps = []
        for attachment in self._attachments:
            attachment.before_span()
            if tap := attachment.tap():
                taps.append(tap)
        if taps:
            with ExitStack() as tapping:
                self._step(count, [tapping.enter_context(tap) for tap in taps])
        else:
            self._step(count, ())
        self.steps += count
        self._moved[0] = False
        self.computer.keep_events()
        for attachment in self._attachments:
            attachment.after_span()

    def _step(self, count: int, taps: Sequence[Callable[[], None]]) -> None:
        commanded, driven, sensed, told = self.computer.pulses, self._driven, self._sensed, self._told
        with self._session.stepping() as step_world, self.computer.session.stepping() as step_firmware:
            for _ in range(count * self.computer.ticks_in_step):
                driven[:] = commanded
                step_world()
                told[:] = sensed
                for tap in taps:
                    tap()
                step_firmware()

    def _sample(self) -> bytes:
        computer = self.computer
        sample = _TIME.pack(self.time) + self._from_world + computer.outbox[: computer.telemetry.itemsize]
        for attachment in self._attachments:
            sample = attachment.amend(sample)
        return sample


class _GroundStation(Attachment):
    """Whoever calls `stack.commander` is the ground station, which the craft hears unless the link has a fault."""

    def attach(self, flight: Flight) -> None:
        super().attach(flight)
        self._at = span_of(flight.computer.told, "has_ground_station").start

    def before_span(self) -> None:
        self._flight.computer.inbox[self._at] = self._flight.has_link

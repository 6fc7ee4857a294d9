"""Runs compiled ticks with no interpreter around them, on a machine whose memory the host can read and write."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from midge_host.runtimes.arena import Arena, Memory
from midge_host.runtimes.job import Job, Outcome, Stay, tick_error, with_row
from midge_host.runtimes.linkage import Linkage, Port, is_filled_in_place, with_uncompiled
from midge_host.runtimes.machines import HostLibrary
from midge_host.runtimes.slots import Slots
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.layout import TAG_SIZE
from midge_tools.compiler.places import parse_error


class Machine(Memory, Protocol):
    def working(self) -> AbstractContextManager[None]:
        """The span of one job. The memory allocated for it lasts until the next."""

    def caller(self, entry: int, frame: int, globals_: int) -> Callable[[], bytes | None]:
        """A function that runs the tick, and gives the text of the error that it raised, if any."""

    def serve(self, slots: Slots) -> None:
        """Have them answer the job's calls of the interpreter. What they raise, and no tick catches, is raised here."""

    def address_of(self, variable: str) -> int: ...

    def measures(self) -> dict[str, list[float]]: ...


class Direct:
    def __init__(self, linkage: Linkage, machine: Machine) -> None:
        self._linkage = linkage
        self._machine = machine

    def run(self, job: Job) -> Outcome:
        with self._machine.working():
            return self._run(job)

    def hold(self, job: Job) -> Stay:
        assert isinstance(self._machine, HostLibrary), "the other machines only measure and test"
        with self._machine.working():
            arena, _, call = self._load(job)
        return _InLibrary(self._machine, arena, call, job)

    def close(self) -> None:
        pass

    def _load(self, job: Job) -> tuple[Arena, int, Callable[[], None]]:
        """Lay the job's objects out, and give the address of the tick's frame and a function that calls it."""
        linkage, machine = self._linkage, self._machine
        index = linkage.entry_index(job)
        entry = linkage.code.entries[index]
        arena, shape = Arena(linkage, machine), linkage.shape(entry.frame)
        frame = machine.allocate(shape.size)
        for name, type_, offset in zip(entry.names, entry.frame.items, shape.offsets, strict=False):
            given = job.arguments[name]
            given = float(given) if name in entry.rounded and isinstance(given, int) else given
            machine.write(frame + offset, arena.encode(type_, given, name))
        if linkage.code.uses_interpreter:
            machine.serve(Slots(arena, machine, linkage.layout.word_size, linkage.code.texts))
        enter = machine.caller(index, frame, arena.place_globals(linkage.shared_by(entry)))
        arena.fill_records()

        def call() -> None:
            try:
                text = enter()
            except Exception as error:
                self._note_site(error)
                raise
            if text:
                raise _raised(text)

        return arena, frame, call

    def _note_site(self, error: Exception) -> None:
        """Tell an exception of the interpreter's which line of tick code it came through."""
        if self._linkage.code.uses_interpreter:
            address, texts = self._machine.address_of("mg_site"), self._linkage.code.texts
            number, line = divmod(int.from_bytes(self._machine.read(address, 4), "little"), 2**16)
            self._machine.write(address, bytes(4))
            if number:
                error.add_note(f"({texts[number - 1]}, line {line}, in {texts[number]})")

    def _run(self, job: Job) -> Outcome:
        linkage, machine = self._linkage, self._machine
        entry = linkage.entry(job)
        inputs, outputs = linkage.ports(job, entry)
        arena, frame, call = self._load(job)
        offsets = linkage.shape(entry.frame).offsets

        def locate(port: Port) -> int:
            return self._locate(arena, port, frame + offsets[port.item], entry.frame.items[port.item])

        feeds = [_pack(port, job) for port in inputs]
        traces: list[list[bytes]] = [[] for _ in outputs]
        read, write, may_move = machine.read, machine.write, _moves_objects(entry) or linkage.code.uses_interpreter
        try:
            for row in range(job.count):
                if may_move or not row:
                    sources = [(locate(port), feed) for port, feed in zip(inputs, feeds, strict=True)]
                for address, feed in sources:
                    write(address, feed[row])
                try:
                    call()
                except Exception as raised:
                    with_row(raised, row, job)
                    raise
                if may_move or not row:
                    sinks = [(locate(port), port.size, trace) for port, trace in zip(outputs, traces, strict=True)]
                for address, size, trace in sinks:
                    trace.append(read(address, size))
        finally:
            arena.copy_back()
        returned = entry.function.result
        result = arena.decode(returned, read(frame + offsets[-1], linkage.shape(returned).size))
        found = {port.path: _unpack(port, trace) for port, trace in zip(outputs, traces, strict=True)}
        measures = {name: np.array(values) for name, values in machine.measures().items()}
        return Outcome(result, with_uncompiled(job, found), measures)

    def _locate(self, arena: Arena, port: Port, address: int, type_: t.Type) -> int:
        for slot in port.slots:
            if isinstance(type_, t.Union):
                held = type_.members[int.from_bytes(self._machine.read(address, TAG_SIZE), "little")]
                if getattr(held, "cls", None) is not slot.owner:
                    raise TypeError(f"{port.path} leads through an object that changed its class between ticks")
                address += self._linkage.shape(type_).offsets[1]
            type_ = slot.type
            record, shape = arena.pointer(address), self._linkage.records[slot.owner]
            bit = list(shape.offsets).index(slot)
            if not self._machine.read(record + shape.bits_offset + bit // 8, 1)[0] >> bit % 8 & 1:
                raise AttributeError(f"{port.path} is not set")
            address = record + shape.offsets[slot]
        if is_filled_in_place(port.type):
            length, address = arena.sequence(arena.pointer(address))
            if length != len(port.columns):
                raise ValueError(f"{port.path} changed its length between ticks")
        return address


class _InLibrary:
    def __init__(self, library: HostLibrary, arena: Arena, call: Callable[[], None], job: Job) -> None:
        self._watch_for_interrupt = library.watch_for_interrupt
        self._arena = arena
        _, inbox, outbox = job.mailboxes()
        their_inbox, their_outbox = (library.view(arena.items_of(box), len(box)) for box in (inbox, outbox))
        our_inbox, our_outbox = memoryview(inbox), memoryview(outbox)

        def step() -> None:
            their_inbox[:] = our_inbox
            call()
            our_outbox[:] = their_outbox

        self._step = step

    def end(self) -> None:
        self._arena.copy_back()

    def stepping(self) -> "_InLibrary":
        return self

    def __enter__(self) -> Callable[[], None]:
        self._watch_for_interrupt(True)
        return self._step

    def __exit__(self, *exception: object) -> None:
        self._watch_for_interrupt(False)


def _raised(text: bytes) -> BaseException:
    error = parse_error(text)
    return tick_error(error.exception, error.message)


def _moves_objects(entry: ir.Entry) -> bool:
    """Whether a path may lead somewhere else after a tick, as when two buffers are swapped."""
    held = (member for slot in entry.function.stores for member in t.members(slot.type))
    return any(isinstance(member, t.Buffer | t.List | t.Instance) for member in held)


def _row_type(port: Port) -> "np.dtype[np.void]":
    names = [str(index) for index in range(len(port.parts))]
    formats, offsets = [part.code for part in port.parts], [part.offset for part in port.parts]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": port.size})


def _pack(port: Port, job: Job) -> list[bytes]:
    rows = np.zeros((job.count, port.size), np.uint8)
    for part, values in zip(port.parts, port.encode(job.inputs[port.path]), strict=True):
        encoded = np.ascontiguousarray(values).view(np.uint8).reshape(job.count, -1)
        rows[:, part.offset : part.offset + encoded.shape[1]] |= encoded  # a union's members overlap
    data = rows.tobytes()
    return [data[row * port.size : (row + 1) * port.size] for row in range(job.count)]


def _unpack(port: Port, trace: list[bytes]) -> "np.ndarray":
    rows = np.ndarray(len(trace), _row_type(port), b"".join(trace))
    return port.decode([rows[str(index)] for index in range(len(port.parts))], len(trace))

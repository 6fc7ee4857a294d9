"""Wraps a compiled runtime, so that whatever is assigned on CPython either reaches the ticks or raises."""

from array import array
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from inspect import getattr_static
from types import MethodType
from typing import Any

from midge_host._runtimes.compiled_in import CompiledIn, refusal
from midge_host._runtimes.job import Backend, Job, Outcome, Stay
from midge_host._runtimes.linkage import Linkage
from midge_host._runtimes.snapshot import Snapshot
from midge_host._runtimes.wire import attribute
from midge_tools._compiler.definitions import Class


class Guarded:
    def __init__(self, backend: Backend, linkage: Linkage) -> None:
        self._backend = backend
        self._linkage = linkage
        self._compiled_in = CompiledIn(linkage.code, linkage.modules)
        self._classes = {cls.full_name: cls for cls in linkage.code.compiled_in if isinstance(cls, Class)}

    def run(self, job: Job) -> Outcome:
        self._check(job)
        return self._backend.run(job)

    def hold(self, job: Job) -> Stay:
        _, inbox, outbox = job.mailboxes()
        objects = [item for item in self._check(job) if item is not inbox and item is not outbox]
        return Held(self._backend.hold(job), objects, self._compiled_in)

    def close(self) -> None:
        self._backend.close()

    def _check(self, job: Job) -> list[Any]:
        """Raises AttributeError. Gives the instances, @values and buffers that the job leads to."""
        linkage = self._linkage
        entry = linkage.code.entries[linkage.entry_index(job)]
        shared = [getattr(*linkage.global_place(slot), None) for slot in linkage.shared_by(entry)]
        self._compiled_in.check()
        found: dict[int, object] = {}
        pending = [*job.arguments.values(), *shared]
        for item in pending:  # which grows
            if isinstance(item, tuple):
                pending += item
            elif id(item) not in found and not isinstance(item, int | float):
                cls = self._classes.get(f"{type(item).__module__}.{type(item).__name__}")
                if cls or isinstance(item, array | bytearray):
                    found[id(item)] = item
                    pending += self._fields(cls, item) if cls else ()
        return list(found.values())

    def _fields(self, cls: Class, item: object) -> Iterable[object]:
        code, own = self._linkage.code, getattr(item, "__dict__", {})
        for name in code.compiled_in[cls] if own else ():
            key = attribute(type(item), name)
            if key in own and not name.endswith("__") and not _is_inherited(item, key):
                raise refusal(cls.name, name)
        if cls.kind == "value":
            return own.values()
        return (getattr(item, attribute(type(item), slot.name), None) for slot in code.records.get(cls, []))


def _is_inherited(item: object, name: str) -> bool:
    """Whether the object's own attribute is just what its class would give, as after a patch has been undone."""
    own, found = vars(item)[name], getattr_static(type(item), name, None)
    found = found.__get__(item, type(item)) if hasattr(found, "__get__") else found
    return own is found or (isinstance(own, MethodType) and own == found)


class Held:
    """A stay. A reference that was kept meanwhile leads to old objects, but no change made through it is lost."""

    def __init__(self, stay: Stay, objects: list[Any], compiled_in: CompiledIn) -> None:
        self._stay = stay
        self._compiled_in = compiled_in
        buffers = (item for item in objects if isinstance(item, array | bytearray))
        self._as_sent = Snapshot((vars(item) for item in objects if hasattr(item, "__dict__")), buffers)

    def is_outdated(self) -> bool:
        self._compiled_in.check()
        return self._as_sent.has_changed()

    def stepping(self) -> AbstractContextManager[Callable[[], None]]:
        return self._stay.stepping()

    def end(self) -> None:
        changes = self._as_sent.changes()
        self._stay.end()
        for holder, key, value in changes:
            holder[key] = value

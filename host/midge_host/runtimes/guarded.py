"""Wraps a compiled runtime, so that whatever is assigned on CPython either reaches the ticks or raises."""

from array import array
from collections.abc import Callable, Container, Iterable
from inspect import getattr_static
from types import MethodType
from typing import Any

from midge_host.runtimes.compiled_in import CompiledIn, refusal
from midge_host.runtimes.job import Backend, Job, Outcome, Stay
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.snapshot import Snapshot
from midge_host.runtimes.wire import attribute
from midge_tools.compiler.definitions import Class
from midge_tools.errors import MidgeError


class Guarded:
    def __init__(self, backend: Backend, linkage: Linkage, exempt: Container[str] = ()) -> None:
        """exempt: the modules whose constants, functions and classes may be replaced, for other code's sake."""
        self._backend = backend
        self._linkage = linkage
        self._compiled_in = CompiledIn(linkage.code, linkage.modules, exempt)
        self._classes = {
            cls.full_name: cls for cls in [*linkage.code.compiled_in, *linkage.code.records] if isinstance(cls, Class)
        }

    def run(self, job: Job) -> Outcome:
        self._check(job)
        return self._backend.run(job)

    def hold(self, job: Job) -> Stay:
        _, inbox, outbox = job.mailboxes()
        found = self._check(job)
        instances, values = (
            [item for item, cls in found if cls and cls.kind == kind] for kind in ("instance", "value")
        )
        buffers = [item for item, cls in found if not cls and item is not inbox and item is not outbox]
        return Held(self._backend.hold(job), instances, values, buffers, self._compiled_in)

    def close(self) -> None:
        self._backend.close()

    def _check(self, job: Job) -> list[tuple[object, Class | None]]:
        """Raises AttributeError. Gives the instances, @values and buffers that the job leads to, with their classes."""
        linkage = self._linkage
        shared = [getattr(*linkage.global_place(slot), None) for slot in linkage.shared_by(linkage.entry(job))]
        self._compiled_in.check()
        found: dict[int, tuple[object, Class | None]] = {}
        pending = [*job.arguments.values(), *shared]
        for item in pending:  # which grows
            if isinstance(item, tuple):
                pending += item
            elif isinstance(item, memoryview):
                pending.append(item.obj)
            elif id(item) not in found and not isinstance(item, int | float):
                cls = self._class_of(item)
                if cls or isinstance(item, array | bytearray | list):
                    found[id(item)] = item, cls
                    pending += self._fields(cls, item) if cls else item if isinstance(item, list) else ()
        return list(found.values())

    def _class_of(self, item: object) -> Class | None:
        """A subclass from outside the program runs its base's ticks, which would never see what it overrides."""
        cls = self._linkage.class_of(item)
        if cls is None:
            return self._classes.get(f"{type(item).__module__}.{type(item).__name__}")
        code, compiled = self._linkage.code, self._linkage.host_class(cls)
        for added in (base for base in type(item).__mro__ if base not in compiled.__mro__):
            for name in [*cls.reached, *cls.lacked, *(slot.name for slot in code.records[cls])]:
                if name in vars(added):
                    reason = f"overrides '{name}', which is compiled in; give the runtime its file too"
                    raise TypeError(f"{added.__name__} {reason}")
        return cls

    def _fields(self, cls: Class, item: object) -> Iterable[object]:
        code, own = self._linkage.code, getattr(item, "__dict__", {})
        for name in code.compiled_in.get(cls, ()) if own else ():
            key = attribute(type(item), name)
            if key in own and not name.endswith("__") and not _is_inherited(item, key):
                raise refusal(cls, name)
        if cls.kind == "value":
            return own.values()
        return (getattr(item, attribute(type(item), slot.name), None) for slot in code.records.get(cls, []))


def _is_inherited(item: object, name: str) -> bool:
    """Whether the object's own attribute is just what its class would give, as after a patch has been undone."""
    own, found = vars(item)[name], getattr_static(type(item), name, None)
    found = found.__get__(item, type(item)) if hasattr(found, "__get__") else found
    return own is found or (isinstance(own, MethodType) and own == found)


def _contents(buffer: Any) -> Any:
    return buffer[:] if isinstance(buffer, list) else bytes(buffer)


class Held:
    """A stay. Its `instances` are out of date here until it ends, so its session must let nothing use them.

    A buffer cannot be made to tell of a use, and ticks never change a @value, so those two are compared with copies.
    """

    def __init__(
        self, stay: Stay, instances: list[object], values: list[object], buffers: list[Any], compiled_in: CompiledIn
    ) -> None:
        self.instances = instances
        self.is_stepping = False
        self._stay = stay
        self._compiled_in = compiled_in
        self._values = Snapshot(getattr(value, "__dict__", {}) for value in values)
        self._buffers = buffers
        self._as_sent = list(map(_contents, buffers))

    def is_outdated(self) -> bool:
        """Whether the runtime lacks something that has been assigned here. Raises if that is compiled in."""
        is_class_changed = self._compiled_in.check()
        return is_class_changed or self._values.has_changed() or list(map(_contents, self._buffers)) != self._as_sent

    def stepping(self) -> "Held":
        return self

    def __enter__(self) -> Callable[[], None]:
        self._span = self._stay.stepping()
        step = self._span.__enter__()
        self.is_stepping = True
        return step

    def __exit__(self, *exception: Any) -> None:
        self.is_stepping = False
        self._span.__exit__(*exception)

    def end(self) -> None:
        """A write to a buffer stands only if ticks left that buffer alone, since else it rests on old contents."""
        pairs = zip(self._buffers, self._as_sent, strict=True)
        written = [(buffer, sent, buffer[:]) for buffer, sent in pairs if _contents(buffer) != sent]
        for buffer, sent, _ in written:
            buffer[:] = array(buffer.typecode, sent) if isinstance(buffer, array) else sent
        self._stay.end()
        standing = [(buffer, items) for buffer, sent, items in written if _contents(buffer) == sent]
        for buffer, items in standing:
            buffer[:] = items
        if len(standing) < len(written):
            raise MidgeError(
                "a buffer was written through a reference that was kept while ticks changed it, so the write was "
                "dropped; reach it through flight.autopilot or flight.world each time"
            )

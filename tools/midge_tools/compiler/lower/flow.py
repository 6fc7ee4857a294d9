"""What is known at one point of a function: the type of each local, and which unions have been narrowed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from midge_tools.compiler import types as t

Path = tuple[str, ...]  # a variable, then the fields that lead from it: `self.sensor.bus`


@dataclass(frozen=True)
class Flow:
    """A local has one C variable for each type that it takes, so `total = 0` may later become a float."""

    locals: dict[str, t.Type] = field(default_factory=dict)
    narrowed: dict[Path, t.Type] = field(default_factory=dict)

    def type_of(self, name: str) -> t.Type:
        return self.narrowed.get((name,), self.locals[name])

    def assign(self, name: str, type_: t.Type) -> "Flow":
        return replace(self._forget(lambda path: path[0] == name), locals={**self.locals, name: type_})

    def narrow(self, path: Path | None, type_: t.Type) -> "Flow":
        return replace(self, narrowed={**self.narrowed, path: type_}) if path else self

    def after_stores(self, fields: set[str]) -> "Flow":
        """Any object may be an alias of any other, so a store to a field voids what was known through that name."""
        return self._forget(lambda path: not fields.isdisjoint(path[1:]))

    def _forget(self, is_void: Callable[[Path], bool]) -> "Flow":
        return replace(self, narrowed={path: type_ for path, type_ in self.narrowed.items() if not is_void(path)})


def join_flows(*candidates: Flow | None) -> Flow | None:
    """What holds after any one of them. None stands for code that cannot be reached."""
    flows = [flow for flow in candidates if flow]
    if not flows:
        return None
    joined = Flow()
    retyped = set()
    for name, type_ in flows[0].locals.items():
        if not all(name in flow.locals for flow in flows):
            continue
        if any(flow.locals[name] != type_ for flow in flows):
            retyped.add(name)
            type_ = t.join(flow.type_of(name) for flow in flows)
            if type_ != t.REFUSED and not all(t.converts(flow.type_of(name), type_) for flow in flows):
                continue
        joined.locals[name] = type_
    for path in flows[0].narrowed:
        if path[0] not in retyped and all(path in flow.narrowed for flow in flows):
            joined.narrowed[path] = t.join(flow.narrowed[path] for flow in flows)
    return joined

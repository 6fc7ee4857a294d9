"""Compares two outcomes, as `Rig.outcome` gives them. All NaNs are alike, and subnormals count as zero."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from midge_host.runtimes.crosscheck import same_bits
from midge_host.vehicle.self_test.cases import Case
from midge_host.vehicle.self_test.rig import UNSET
from midge_tools.compiler import types as t


def first_difference(case: Case, result: t.Type, board: list[Any], host: list[Any]) -> str | None:
    if board[0] != host[0]:
        ours, theirs = (f"raised {error}" if error else "returned" for error in (host[0], board[0]))
        return f"it {theirs} on the board, but {ours} on this computer"
    places = [("its result", result), *case.compared]
    for (path, type_), theirs, ours in zip(places, board[1:], host[1:], strict=True):
        for place, a, b in _differences(path, type_, theirs, ours):
            return f"{place} is {a} on the board, but {b} on this computer"
    return None


def _differences(path: str, type_: t.Type, a: Any, b: Any) -> Iterator[tuple[str, object, object]]:
    if a == b:
        return
    options = [member for member in t.members(type_) if _could_be(member, a) and _could_be(member, b)]
    match options:
        case [t.Buffer(code=code), *_] if len(a) == len(b):
            x, y = (np.frombuffer(bytes.fromhex(text), f"<{code}") for text in (a, b))
            yield from ((f"{path}[{i}]", x[i], y[i]) for i in np.flatnonzero(~same_bits(x, y)))
        case [t.Tuple() | t.Table() | t.Value() as whole, *_] if len(a) == len(b):
            items = [whole.item] * len(a) if isinstance(whole, t.Table) else whole.items
            for i, item in enumerate(items):
                step = f".{whole.names[i]}" if isinstance(whole, t.Value) else f"[{i}]"
                yield from _differences(path + step, item, a[i], b[i])
        case [t.FLOAT, *_]:
            x, y = (np.frombuffer(bytes.fromhex(text), "<f4") for text in (a, b))
            yield from [(path, x[0], y[0])] * (not same_bits(x, y)[0])
        case _:
            yield path, a, b


def _could_be(type_: t.Type, described: Any) -> bool:
    if isinstance(type_, t.Tuple | t.Value):
        return isinstance(described, list) and len(described) == len(type_.items)
    if isinstance(type_, t.Table):
        return isinstance(described, list)
    if not isinstance(described, str) or described == UNSET:
        return False
    if isinstance(type_, t.Buffer):
        return len(described) % (2 * np.dtype(type_.code).itemsize) == 0
    return type_ == t.FLOAT and len(described) == 8

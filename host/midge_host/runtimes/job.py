"""One tick, run once for each row of inputs: what every runtime is asked to do."""

import builtins
import inspect
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESULT = "return"  # the path of what the tick returns

Rows = NDArray[Any]  # one row a tick, one column a number. An input that mixes large ints with floats holds objects


@dataclass(frozen=True)
class Job:
    """A path is a parameter's name and the fields that lead from it, such as `sample.gyroscope`."""

    function: Callable[..., object]
    arguments: dict[str, object]
    inputs: dict[str, Rows]
    outputs: Sequence[str]
    count: int
    repeat: int = 0  # if not 0, measure each row, calling the tick that many times; its changes may be dropped

    def at(self, path: str) -> object:
        """What the path leads to now."""
        parameter, *fields = path.split(".")
        if parameter not in self.arguments:
            raise ValueError(f"the path {path!r} must start with one of: {', '.join(self.arguments)}")
        return reduce(getattr, fields, self.arguments[parameter])

    def mailboxes(self) -> tuple[object, bytearray, bytearray]:
        """The arguments of a session's tick."""
        owner, inbox, outbox = self.arguments.values()
        assert isinstance(inbox, bytearray) and isinstance(outbox, bytearray)
        return owner, inbox, outbox


@dataclass
class Outcome:
    result: object = None  # of the last tick
    outputs: dict[str, Rows] = field(default_factory=dict)
    measures: dict[str, Rows] = field(default_factory=dict)  # one number a row, of those that the runtime can take


class Stay(Protocol):
    """A session's objects, while they are on the runtime."""

    def stepping(self) -> AbstractContextManager[Callable[[], None]]: ...

    def end(self) -> None:
        """Copy the changes back."""


class Backend(Protocol):
    def run(self, job: Job) -> Outcome: ...

    def hold(self, job: Job) -> Stay:
        """Move the job's objects to the runtime, which must be given nothing else until the stay ends."""

    def close(self) -> None: ...


def make_job(
    tick: Callable[..., object],
    arguments: Sequence[object],
    keywords: Mapping[str, object],
    inputs: Mapping[str, ArrayLike],
    outputs: Sequence[str],
    repeat: int = 0,
) -> Job:
    function = tick
    if inspect.ismethod(tick):
        function, arguments = tick.__func__, (tick.__self__, *arguments)
    bound = inspect.signature(function).bind(*arguments, **keywords)
    bound.apply_defaults()
    rows = {path: np.asarray(values) for path, values in inputs.items()}
    if any(values.ndim not in (1, 2) or values.dtype.kind not in "biuf" for values in rows.values()):
        raise ValueError("each input must be numbers, with one number or one row for each tick")
    counts = {len(values) for values in rows.values()} or {1}
    if len(counts) > 1 or 0 in counts:
        raise ValueError("the inputs must have the same number of rows, and at least one")
    rows = {path: _with_large_ints(values, inputs[path]).reshape(len(values), -1) for path, values in rows.items()}
    job = Job(function, dict(bound.arguments), rows, list(outputs), counts.pop(), repeat)
    for path, values in rows.items():
        if (width := len(numbers_in(job.at(path)))) != values.shape[1]:
            raise ValueError(f"{path} holds {width} numbers, but each row of its input has {values.shape[1]}")
    return job


def _with_large_ints(rows: Rows, given: ArrayLike) -> Rows:
    """NumPy makes floats of the ints that a list has among floats. Keep those that a 32-bit float may round."""
    if rows.dtype.kind != "f" or isinstance(given, np.ndarray) or not (is_large := abs(rows) > 2.0**24).any():
        return rows
    exact = np.asarray(given, object)
    ints = [at for at in zip(*is_large.nonzero(), strict=True) if isinstance(exact[at], int | np.integer)]
    rows = rows.astype(object) if ints else rows
    for at in ints:
        rows[at] = int(exact[at])
    return rows


def numbers_in(value: object) -> list[float]:
    """A number, or the numbers of a buffer, tuple or record, in order."""
    if isinstance(value, int | float):
        return [value]
    if isinstance(value, array | bytearray | memoryview):
        return list(value)
    return [number for part in _parts(value).values() for number in numbers_in(part)]


def refilled(value: object, numbers: Iterator[Any]) -> object:
    """The inverse of `numbers_in`. A buffer is filled in place."""
    if isinstance(value, int | float):
        number = next(numbers)  # a row that mixes ints and floats holds them all as floats
        return int(number) if type(value) is int and float(number).is_integer() else number
    if isinstance(value, list):
        value[:] = [refilled(item, numbers) for item in value]
        return value
    if isinstance(value, array | bytearray | memoryview):
        for index in range(len(value)):
            value[index] = next(numbers)
        return value
    parts = {name: refilled(part, numbers) for name, part in _parts(value).items()}
    return tuple(parts.values()) if isinstance(value, tuple) else make_record(type(value), parts)


def make_record(cls: type, fields: Mapping[str, object]) -> object:
    record: object = object.__new__(cls)
    for name, value in fields.items():
        setattr(record, name, value)
    return record


def tick_error(name: str, message: str) -> BaseException:
    """The built-in exception that a compiled tick raised."""
    kind = getattr(builtins, name, None)
    if isinstance(kind, type) and issubclass(kind, BaseException):
        return kind(message)
    return RuntimeError(f"{name}: {message}")


def with_row(error: BaseException, row: int, job: Job) -> BaseException:
    if job.inputs:
        vars(error)["row"] = row
        error.add_note(f"in row {row} of the inputs")
    return error


def _parts(value: object) -> dict[str, object]:
    if isinstance(value, tuple | list):
        return {str(index): item for index, item in enumerate(value)}
    if not hasattr(value, "__dict__") and not hasattr(value, "__slots__"):
        raise TypeError(f"an input or output must be a number, a buffer, a tuple or a @value, not {value!r}")
    fields = vars(value) if hasattr(value, "__dict__") else {name: getattr(value, name) for name in value.__slots__}  # type: ignore[attr-defined]
    annotated = [name for name in inspect.get_annotations(type(value)) if name in fields]
    return {name: fields[name] for name in [*annotated, *fields]}

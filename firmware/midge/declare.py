"""Your own parameters and logged fields. Make each in `__init__`, keep it in a field, and use its `value`."""

from math import isfinite

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import const

MOST_PARAMETERS = const(64)
MOST_LOGGED = const(16)  # numbers; each takes 1 kB of the recorder's memory

_LONGEST_NAME = const(16)  # MAVLink's limit
_LONGEST_LOGGED_NAME = const(40)
_LARGEST = 3e38  # that a 32-bit float holds
_CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Parameter:
    """A setting that is stored on the board, and that `midge param` and a ground station can change, even in flight."""

    value: float
    index: int  # in the stack's `parameters`

    def __init__(
        self, name: str, default: float, low: float = -1e9, high: float = 1e9, unit: str = "", meaning: str = ""
    ) -> None:
        if not _is_name(name, _CAPITALS, _LONGEST_NAME):
            raise ValueError(f"a parameter's name is up to 16 capitals, digits and _, such as MY_GAIN, not {name!r}")
        if not (isfinite(default) and -_LARGEST <= low <= default <= high <= _LARGEST):
            raise ValueError(f"{name} needs finite numbers with low <= default <= high, not {low}, {default}, {high}")
        self.name, self.unit, self.meaning = name, _one_line(unit), _one_line(meaning)
        self.default, self.low, self.high = float(default), float(low), float(high)
        self.value, self.index = self.default, 0


class Logged:
    """A number that goes into the flight's log, and from there into the ULog and the report."""

    value: float
    index: int  # in the recorder's `logged`

    def __init__(self, name: str, unit: str = "") -> None:
        self.name, self.unit, self.count = _logged_name(name), _one_line(unit), 1
        self.value, self.index = 0.0, 0


class LoggedVector:
    """The same for a `Vector3`."""

    value: Vector3
    index: int

    def __init__(self, name: str, unit: str = "") -> None:
        self.name, self.unit, self.count = _logged_name(name), _one_line(unit), 3
        self.value, self.index = ZERO, 0


def declared_in(root: object) -> "tuple[tuple[Parameter, ...], tuple[Logged | LoggedVector, ...]]":
    """All that the fields of an object lead to, however deeply. Raises ValueError if they cannot share a vehicle."""
    reached = _reached(root)
    parameters = [one for one in reached if isinstance(one, Parameter)]
    logged = [one for one in reached if isinstance(one, (Logged, LoggedVector))]
    parameters.sort(key=lambda one: one.name)
    logged.sort(key=lambda one: one.name)
    for names in ([one.name for one in parameters], [one.name for one in logged]):
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name} is declared twice; give each its own name")
    if len(parameters) > MOST_PARAMETERS or sum(one.count for one in logged) > MOST_LOGGED:
        raise ValueError(f"a vehicle has room for {MOST_PARAMETERS} parameters and {MOST_LOGGED} logged numbers")
    return tuple(parameters), tuple(logged)


def share_declarations(parts: "list[object]") -> None:
    """Where two parts declare the very same, as modes with one base class do, the later takes the earlier's object."""
    earlier: dict[object, object] = {}
    for part in parts:
        found: dict[object, object] = {}
        for holder in _reached(part):
            for name, one in _fields(holder).items():
                if (shared := _shared(one, earlier, found)) is not one:
                    setattr(holder, name, shared)
        earlier.update(found)


def _shared(item: object, earlier: "dict[object, object]", found: "dict[object, object]") -> object:
    """A list is changed in place. A tuple is made anew, if it must be."""
    if isinstance(item, (Parameter, Logged, LoggedVector)):
        key = (type(item), tuple(_fields(item).values()))
        found[key] = earlier.get(key, item)
        return found[key]
    if isinstance(item, (list, tuple)):
        items = [_shared(one, earlier, found) for one in item]
        if isinstance(item, list):
            item[:] = items
        elif any(one is not item[i] for i, one in enumerate(items)):
            return tuple(items)
    return item


def _reached(root: object) -> "list[object]":
    seen, reached = {id(root)}, [root]
    for item in reached:  # which grows
        for one in item if isinstance(item, (tuple, list)) else _fields(item).values():
            if id(one) not in seen:
                seen.add(id(one))
                reached.append(one)
    return reached


def _fields(item: object) -> "dict[str, object]":
    fields = dict(getattr(item, "__dict__", {}))
    for cls in getattr(type(item), "__mro__", ()):  # only CPython has it, and heeds `__slots__`
        fields.update({name: getattr(item, name, None) for name in cls.__dict__.get("__slots__", ())})
    return fields


def _logged_name(name: str) -> str:
    if not _is_name(name, _CAPITALS + _CAPITALS.lower(), _LONGEST_LOGGED_NAME):
        raise ValueError(f"a logged field's name is up to 40 letters, digits and _, such as rate_error, not {name!r}")
    return name


def _is_name(name: str, letters: str, longest: int) -> bool:
    return 0 < len(name) <= longest and name[0] in letters and not name.strip(letters + "0123456789_")


def _one_line(text: str) -> str:
    return " ".join(text.split())

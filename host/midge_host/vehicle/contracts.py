"""What a user's controller, estimator, attitude filter or mode must have, and the message if it does not."""

import ast
import difflib
import dis
import inspect
from array import array
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from midge.control.controller import Controller
from midge.declare import Logged, LoggedVector, Parameter
from midge.estimation.estimator import Estimator
from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import ALTITUDE, ATTITUDE, HEIGHT, NORTH, POSITION, State
from midge_host.runtimes.job import numbers_in
from midge_host.runtimes.modules import HostModules, describe, place_of
from midge_tools.compiler.names import Names
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import ClassName

_KNOWN = ATTITUDE | ALTITUDE | POSITION | NORTH | HEIGHT

Faults = Iterator[str]


@dataclass(frozen=True)
class Contract:
    role: str
    arguments: str  # of the constructor
    methods: Mapping[str, str]  # with their parameters
    fields: Mapping[str, type] = field(default_factory=dict)
    stock: type = object
    more: Callable[[Any, HostModules], Faults] = lambda example, modules: iter(())


def make(chosen: ClassName, modules: HostModules, contract: Contract, *arguments: object) -> Any:
    """An example of the class."""
    (module,) = (module for module in modules.sources.given if module.file == chosen.file)
    if not isinstance(cls := getattr(modules.get(module.name), chosen.name, None), type):
        raise MidgeError(f"{module.path}: has no class {chosen.name}")
    if not _takes(cls, len(arguments)):
        raise _refusal(chosen, contract, f"its `__init__` cannot be called as {chosen.name}({contract.arguments})")
    try:
        return cls(*arguments)
    except Exception as error:
        place = place_of(error, modules.sources, own=True) or module.path
        raise MidgeError(f"{place}: {chosen.name}({contract.arguments}) raised {describe(error)}") from error


def check(chosen: ClassName, modules: HostModules, contract: Contract, *arguments: object) -> Any:
    """Gives an example of the class, or raises MidgeError with the first member that is wrong."""
    example = make(chosen, modules, contract, *arguments)
    for faults in (_members(example, contract, modules), contract.more(example, modules), _declarations(modules)):
        if fault := next(faults, None):
            raise _refusal(chosen, contract, fault)
    return example


def is_attitude_filter(example: object) -> bool:
    return not hasattr(example, "sense") and (hasattr(example, "attitude") or not hasattr(example, "state"))


def field_names(record: object) -> list[str]:
    """Those of a @value, in order; none for a tuple or a buffer."""
    return list(dict.fromkeys([*inspect.get_annotations(type(record)), *getattr(record, "__dict__", ())]))


def fault_in_numbers(example: object, name: str, order: list[str], modules: HostModules) -> str | None:
    """Why compiled code could not give that field as those numbers, if it could not."""
    if isinstance(getattr(type(example), name, None), property):
        return f"its `{name}` is a property, not a field"
    if (content := getattr(example, name, None)) is None:
        return f"its __init__ does not set `{name}`"
    kind, values = (
        type(content).__name__,
        {one.name for one in Names(modules.sources).definitions() if one.kind == "value"},
    )
    if not isinstance(content, int | tuple | array) and kind not in values:
        return f"its `{name}` is a {kind}, not a @value, a tuple or a buffer"
    try:
        count = len(numbers_in(content))
    except TypeError:
        return f"its `{name}` holds something other than numbers"
    if count != len(order):
        return f"its `{name}` has {count} numbers, where it needs {' '.join(order)}"
    if sorted(declared := field_names(content)) == sorted(order) and declared != order:
        return f"{kind} has its fields in the order {' '.join(declared)}, where it needs {' '.join(order)}"
    return None


def _refusal(chosen: ClassName, contract: Contract, fault: str) -> MidgeError:
    return MidgeError(f"{chosen.file}: {chosen.name} is not {contract.role}, since {fault}")


def _takes(function: Callable[..., object], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def _own_nodes(modules: HostModules) -> Iterator[ast.AST]:
    return (node for module in modules.sources.modules.values() if not module.is_firmware for node in module.nodes)


def _members(example: object, contract: Contract, modules: HostModules) -> Faults:
    used = {node.attr for node in _own_nodes(modules) if isinstance(node, ast.Attribute)}
    is_subclass = contract.stock is not object and isinstance(example, contract.stock)
    for name, parameters in contract.methods.items():
        if not inspect.ismethod(method := getattr(example, name, None)):
            yield f"it has no method `{name}({parameters})`"
        elif not _takes(method, len(parameters.split())):
            yield f"its `{name}` cannot be called as `{name}({parameters})`"
        elif method.__func__ is getattr(contract.stock, name, None):
            others = [
                one for one in dir(example) if one[0] != "_" and not (one in used or hasattr(contract.stock, one))
            ]
            if near := difflib.get_close_matches(
                name, [one for one in others if callable(getattr(example, one))], 1, 0.9
            ):
                yield f"its `{near[0]}` would never be called; the flight stack calls `{name}`"
    for name, kind in contract.fields.items():
        if not hasattr(example, name):
            yield f"it has no `{name}`" + ("; call `super().__init__` in its `__init__`" if is_subclass else "")
        elif not isinstance(content := getattr(example, name), int | float if kind is float else kind):
            yield f"its `{name}` is of type {type(content).__name__}, not {kind.__name__}"


def _declarations(modules: HostModules) -> Faults:
    """One that is not in an object's field would be neither stored nor logged."""
    own: list[Any] = [modules.get(name) for name, module in modules.sources.modules.items() if not module.is_firmware]
    classes = [one for module in own for one in vars(module).values() if isinstance(one, type)]
    for holder in (*own, *classes):
        for name, content in vars(holder).items():
            if isinstance(content, Parameter | Logged | LoggedVector):
                yield f"`{name}` is declared in {holder.__name__} itself; make it in `__init__`, as `self.{name} = ...`"
    for node in _own_nodes(modules):
        match node:
            case ast.ClassDef():
                yield from _replaced(node)
            case ast.Attribute(ast.Call(ast.Name(kind)) as call, "value") if any(
                getattr(module, kind, None) is Parameter for module in own
            ):
                yield f"`{ast.unparse(node)}` is only the default; keep `{ast.unparse(call)}` in a field"


def _replaced(cls: ast.ClassDef) -> Faults:
    """A field that is given a declaration and then a number would leave the log with zeros."""
    stores = [
        (ast.unparse(target), ast.unparse(getattr(node.value, "func", node)).rpartition(".")[2], method.name)
        for method in cls.body
        if isinstance(method, ast.FunctionDef)
        for node in ast.walk(method)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Attribute)
    ]
    declared = {field: kind for field, kind, _ in stores if kind in ("Logged", "LoggedVector")}
    for target, kind, method in stores:
        if target in declared and kind not in declared.values() and method != "__init__":
            yield f"its `{method}` replaces the {declared[target]} in `{target}`; assign `{target}.value`"


def _inherited(example: object, stock: object) -> Faults:
    """A subclass must leave the stock class's own fields to it."""
    for name, content in vars(stock).items():
        if not hasattr(example, name):
            yield f"it has no `{name}`; call `super().__init__` in its `__init__`"
        elif not isinstance(getattr(example, name), int | float if isinstance(content, float) else type(content)):
            yield f"its `{name}` replaces a field of {type(stock).__name__}'s; give yours another name"


def _estimator(example: Any, modules: HostModules) -> Faults:
    cls = type(example)
    overridden = {
        name for name in ("update", *ESTIMATOR.methods) if getattr(cls, name, 0) is not getattr(Estimator, name)
    }
    if overridden == {"update"}:
        yield "the flight stack never calls its `update`; override `sense`, `advance` or `work`"
    if isinstance(example, Estimator):
        yield from _inherited(example, Estimator())


def _attitude_filter(example: Any, modules: HostModules) -> Faults:
    if fault := fault_in_numbers(example, "attitude", list("wxyz"), modules):
        yield fault


def _mode(example: Any, modules: HostModules) -> Faults:
    if example.needs & ~_KNOWN:
        yield f"its `needs` is {example.needs}, which is not made of ATTITUDE, ALTITUDE, POSITION, NORTH and HEIGHT"
    if _may_return_none(example.update):
        yield "its `update` can end without a result; return True to go on, and False when it has finished"


def _may_return_none(method: Callable[..., object]) -> bool:
    steps = [(one.opname, one.argval) for one in dis.get_instructions(method)]
    return ("RETURN_CONST", None) in steps or any(
        step == ("LOAD_CONST", None) and after[0] == "RETURN_VALUE" for step, after in pairwise(steps)
    )


CONTROLLER = Contract(
    "a controller",
    "airframe, tuning, period",
    {
        "track_position": "setpoint, state, mixer",
        "track_attitude": "setpoint, state, mixer",
        "track_rates": "setpoint, state",
    },
    {"attitude": Quaternion, "rates": Vector3, "thrust": float, "torque": Vector3},
    Controller,
)
ESTIMATOR = Contract(
    "an estimator",
    "",
    {"sense": "readings", "advance": "", "work": ""},
    {"state": State, "motors_off": bool},
    Estimator,
    _estimator,
)
ATTITUDE_FILTER = Contract("an attitude filter", "", {"update": "sample"}, more=_attitude_filter)
MODE = Contract(
    "a mode", "", {"enter": "state, setpoint", "update": "state, sticks, setpoint, dt"}, {"needs": int}, more=_mode
)

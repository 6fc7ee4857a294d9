"""Puts `machine` and `utime` over a Wiring into `sys.modules`, so that drivers run on CPython."""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from midge_host._hardware.stand_ins.buses import I2C, SPI, SoftI2C
from midge_host._hardware.stand_ins.clock import WDT, Time
from midge_host._hardware.stand_ins.pins import ADC, PWM, Pin
from midge_host._hardware.stand_ins.uart import UART
from midge_host._hardware.wiring import Wiring

_KINDS = Pin, ADC, PWM, I2C, SoftI2C, SPI, UART, WDT
_wirings: list[Wiring] = []  # the last is in force


@contextlib.contextmanager
def machine_over(wiring: Wiring) -> Iterator[Any]:
    """Gives the module `machine`. Names that a driver has imported follow whichever wiring is in force."""
    before = {name: sys.modules.get(name) for name in _MODULES}
    _wirings.append(wiring)
    sys.modules.update(_MODULES)
    try:
        yield _MODULES["machine"]
    finally:
        _wirings.pop()
        for name, module in before.items():
            if module is None:
                del sys.modules[name]
            else:
                sys.modules[name] = module


def _wired(kind: Any) -> type:
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        kind.__init__(self, _wirings[-1], *arguments, **keywords)

    return type(kind.__name__, (kind,), {"__init__": __init__})


def _timed(name: str) -> Any:
    return lambda *arguments: getattr(Time(_wirings[-1]), name)(*arguments)


def _module(name: str, contents: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(contents)
    return module


_MODULES = {
    "machine": _module("machine", {kind.__name__: _wired(kind) for kind in _KINDS}),
    "utime": _module("utime", {name: _timed(name) for name in vars(Time) if not name.startswith("_")}),
}

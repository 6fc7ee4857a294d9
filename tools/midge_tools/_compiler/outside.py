"""What belongs to the interpreter: the modules, classes and functions that a program imports but does not hold."""

import sys

from midge_tools._compiler import types as t
from midge_tools._compiler.definitions import Definition, External

CLOCKS = ("time.ticks_us", "time.ticks_ms", "time.ticks_cpu")
TICKS_ADD, TICKS_DIFF = "time.ticks_add", "time.ticks_diff"
MEMORIES = {"machine.mem8": 1, "machine.mem16": 2, "machine.mem32": 4}  # bytes

# CPython's other modules either are compiled, as `math` is, or deal in objects that tick code cannot hold.
_SHARED_WITH_CPYTHON = ("time", "errno", "io", "socket", "select", "asyncio", "_thread", "gc", "random", "hashlib")


def is_outside(definition: Definition | None) -> bool:
    root = definition.name.partition(".")[0] if isinstance(definition, External) else "midge"
    return root != "midge" and (root in _SHARED_WITH_CPYTHON or root not in sys.stdlib_module_names)


def made_by(callee: Definition | None) -> t.Type | None:
    """The type of a call in set-up code, such as `Pin(25)` or `ticks_ms()`, where the name alone tells."""
    if not (isinstance(callee, External) and is_outside(callee)):
        return None
    if callee.name in (*CLOCKS, TICKS_ADD):
        return t.TICKS
    name = callee.name.rpartition(".")[2]
    return t.Foreign(name) if name[:1].isupper() else None

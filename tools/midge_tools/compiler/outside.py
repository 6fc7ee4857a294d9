"""What belongs to the interpreter: the modules, classes and functions that a program imports but does not hold."""

import sys

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Definition, External

CLOCKS = ("time.ticks_us", "time.ticks_ms", "time.ticks_cpu")
TICKS_ADD, TICKS_DIFF = "time.ticks_add", "time.ticks_diff"
TIMING = (*CLOCKS, TICKS_ADD, TICKS_DIFF)
MEMORIES = {"machine.mem8": 1, "machine.mem16": 2, "machine.mem32": 4}  # bytes
# The built-in ones that MicroPython has.
EXCEPTIONS = (
    *ir.EXCEPTIONS, "BaseException", "EOFError", "ImportError", "KeyboardInterrupt", "LookupError", "MemoryError",
    "NameError", "OSError", "StopIteration", "SystemExit",
)  # fmt: skip
# What `from module import *` gives, on every port.
STARRED = {
    "time": """
        ticks_us ticks_ms ticks_cpu ticks_add ticks_diff sleep sleep_ms sleep_us time time_ns localtime gmtime mktime
    """.split(),  # noqa: SIM905
    "machine": """
        Pin Signal ADC PWM I2C SoftI2C SPI SoftSPI UART I2S Timer WDT RTC mem8 mem16 mem32 disable_irq enable_irq idle
        time_pulse_us bitstream freq reset
    """.split(),  # noqa: SIM905
}
_OBJECT_PRIMITIVES = """
    invoke invoke_method load_attribute store_attribute load_item store_item is_true exchange_word
""".split()  # noqa: SIM905
_REACH = {
    **dict.fromkeys(_OBJECT_PRIMITIVES, "objects"),
    **dict.fromkeys(("peek", "poke"), "memory"),
    **dict.fromkeys(("ticks_diff", "ticks_add"), "period"),
    "read_clock": "clock",
    "raise_new": "classes",
}

# CPython's other modules either are compiled, as `math` is, or deal in objects that tick code cannot hold.
_SHARED_WITH_CPYTHON = ("time", "errno", "io", "socket", "select", "asyncio", "_thread", "gc", "random", "hashlib")


def is_outside(definition: Definition | None) -> bool:
    root = definition.name.partition(".")[0] if isinstance(definition, External) else "midge"
    return root != "midge" and (root in _SHARED_WITH_CPYTHON or root not in sys.stdlib_module_names)


def is_its_type(type_: t.Type) -> bool:
    return isinstance(type_, t.Foreign) or type_ == t.TICKS


def made_by(callee: Definition | None) -> t.Type | None:
    """The type of a call in set-up code, such as `Pin(25)` or `ticks_ms()`, where the name alone tells."""
    if not (isinstance(callee, External) and is_outside(callee)):
        return None
    if callee.name in (*CLOCKS, TICKS_ADD):
        return t.TICKS
    name = callee.name.rpartition(".")[2]
    return t.Foreign(name) if name[:1].isupper() else None


def reach(entry: ir.Entry) -> set[str]:
    """Which of these the tick may use: the interpreter's "objects"; "memory", by `mem32`; the "clock";
    the "period", of tick counts, which differs between ports; and "classes", of exceptions that the interpreter makes.
    """
    nodes = (node for function in ir.reached(entry.function) for node in ir.walk(function.body))
    return {_REACH[node.name] for node in nodes if isinstance(node, ir.Primitive) and node.name in _REACH}

"""Lets a function build a long list on a small heap."""

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ROOMY = 500_000  # bytes of heap


def call_compactly(f: "Callable[[Any], Any]", argument: "Any") -> "Any":
    """`f(argument)`, with the collector run early on a board.

    MicroPython collects only when the heap is full, and never moves an object. So results that are made among much
    garbage end up strewn over the whole heap, and leave no gap for their own list to grow into. Collecting early keeps
    them to the start of it.
    """
    collector: Any = gc
    if not hasattr(collector, "threshold") or collector.mem_free() + collector.mem_alloc() > _ROOMY:
        return f(argument)
    setting = collector.threshold()
    collector.collect()
    collector.threshold(collector.mem_free() // 3)
    try:
        return f(argument)
    finally:
        collector.threshold(setting)

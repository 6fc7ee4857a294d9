"""Stops a program's own code on CPython once it has run too long, as made-up arguments may make it do."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from midge_tools.compiler.sources import Sources


class Endless(BaseException):
    """Not an Exception, so that the program's handlers let it pass."""


@contextmanager
def line_limit(sources: Sources, lines: int, call_cost: int = 0) -> Iterator[None]:
    """Each call outside the program, such as of a stand-in for a pin or the clock, counts as `call_cost` lines."""
    names = set(sources.modules)

    def count(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal lines
        lines -= 1
        if lines < 0:
            raise Endless(f"{sources.modules[frame.f_globals['__name__']].path}:{frame.f_lineno}")
        return count

    def enter(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal lines
        if frame.f_globals.get("__name__") in names:
            return count
        lines -= call_cost
        return None

    before = sys.gettrace()
    sys.settrace(enter)
    try:
        yield
    finally:
        sys.settrace(before)

"""Runs firmware from a computer. The names here are the whole public interface; docs/runtimes.md describes them."""

from midge_host._runtimes.runtime import RUNTIMES, Runtime
from midge_tools._errors import MidgeError

__all__ = ["RUNTIMES", "MidgeError", "Runtime"]

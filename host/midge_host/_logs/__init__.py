"""Reads recordings as people save them, a block at a time. docs/logs.md gives the formats."""

from midge_host._logs.errors import LogError
from midge_host._logs.reader import Block, Samples, is_part_of_log, read_log

__all__ = ["Block", "LogError", "Samples", "is_part_of_log", "read_log"]

"""Reads recordings as people and autopilots save them, a block at a time. See docs/reference/sensor-recordings.md."""

from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.folder import holds_recording, is_part_of_log
from midge_host.formats.recordings.reader import AidedSamples, Block, Log, Samples, read_log

__all__ = ["AidedSamples", "Block", "Log", "LogError", "Samples", "holds_recording", "is_part_of_log", "read_log"]

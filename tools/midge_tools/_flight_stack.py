"""The program that is built when the user names none."""

from pathlib import Path

from midge_tools._compiler.sources import FIRMWARE, firmware_files


def flight_stack_files() -> list[Path]:
    """Of the numerics, a program holds only the modules that it imports."""
    return [path for path in firmware_files() if not path.is_relative_to(FIRMWARE / "numerics")]

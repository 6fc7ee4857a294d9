"""The program that is built when the user names none."""

from pathlib import Path

from midge_tools._compiler.sources import FIRMWARE

_ROOTS = ("autopilot/autopilot", "control/rotor_lag", "navigation/wall_follower")


def flight_stack_files() -> list[Path]:
    """The program is these and all that they import."""
    return [FIRMWARE / f"{name}.py" for name in _ROOTS]

"""The program that is built when the user names none."""

from pathlib import Path

from midge_tools.compiler.sources import FIRMWARE, Sources

_ROOTS = ("autopilot/autopilot", "control/rotor_lag", "navigation/wall_follower")


def flight_stack_files() -> list[Path]:
    """The program is these and all that they import."""
    return [FIRMWARE / f"{name}.py" for name in _ROOTS]


def is_flight_stack(sources: Sources) -> bool:
    """Whether it has the autopilot, and nothing but the library."""
    modules = sources.modules
    return "midge.autopilot.autopilot" in modules and all(module.is_firmware for module in modules.values())

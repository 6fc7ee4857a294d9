"""The program that is built when the user names none."""

from pathlib import Path

from midge_tools.compiler.sources import FIRMWARE, Sources

WITHOUT_AUTOPILOT = (
    "The autopilot and the explorer are left out, since this chip has no room to make them. "
    "To fly, build a vehicle from a board file that names its parts."
)

_AUTOPILOT = ("autopilot/autopilot",)
_ITS_PARTS = ("estimation/estimator", "control/controller", "control/mixer")
_OTHERS = ("control/rotor_lag", "navigation/wall_follower")


def flight_stack_files(with_autopilot: bool = True) -> list[Path]:
    """The program is these and all that they import."""
    return [FIRMWARE / f"{name}.py" for name in (_AUTOPILOT if with_autopilot else _ITS_PARTS) + _OTHERS]


def is_flight_stack(sources: Sources) -> bool:
    """Whether it has the autopilot, and nothing but the library."""
    modules = sources.modules
    return "midge.autopilot.autopilot" in modules and all(module.is_firmware for module in modules.values())

"""Refuses a vehicle that nothing could pilot."""

from collections.abc import Collection

from midge_tools.settings import SettingsError
from midge_tools.targets.boards.code import Code


def has_position(roles: Collection[str]) -> bool:
    return "flow" in roles or "gps" in roles


def check_piloted(roles: Collection[str], code: Code) -> None:
    """A link carries no sticks, so a ground station can steer only a craft that knows its position."""
    if not roles or "receiver" in roles:
        return
    if "link" not in roles:
        raise SettingsError("nothing could command this vehicle; add a [receiver] or a [link]")
    if not (has_position(roles) or code.estimator or code.modes):  # the user's code may need no such sensor
        raise SettingsError(
            "nothing could pilot this vehicle: a [link] carries no sticks, so it steers only by position, "
            "and no sensor gives one; add a [receiver], a [flow] or a [gps]"
        )

"""The table of a board file that shapes the explorer. These choices are built in, so they are not parameters."""

from collections.abc import Collection
from dataclasses import dataclass

from midge_tools.settings import SettingsError, checked_table, choice
from midge_tools.targets.boards.placing import checked_number

EXPLORING_PARTS = {"flow", "front", "left", "right", "sonar"}

_RANGES = {"speed": (0.1, 1.0, "in m/s"), "cell_size": (0.05, 0.25, "in m")}


@dataclass(frozen=True)
class Exploring:
    strategy: str = "explore"
    speed: float = 0.7
    cell_size: float = 0.125


def read_explorer(content: object, roles: Collection[str]) -> Exploring:
    if content is None:
        return Exploring()
    if missing := sorted(EXPLORING_PARTS - set(roles)):
        raise SettingsError(f"[explorer] needs [{missing[0]}], without which the vehicle cannot explore")
    given = checked_table(content, ("strategy", *_RANGES), "explorer")
    strategy = choice("explorer.strategy", given.pop("strategy", Exploring.strategy), ("explore", "wall"))
    return Exploring(strategy, **{key: checked_number("explorer", key, given[key], *_RANGES[key]) for key in given})

"""A workload for the companion, which is not in the flight stack's image, from a closed-loop flight."""

import copy
from dataclasses import replace

import numpy as np

from midge.autopilot.companion import Report
from midge.signals import Readings
from midge_host.flight.companion.attachment import CompanionMode
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_tools.compiler.sources import FIRMWARE, Sources

_TIMED = slice(6000, 6050)  # steps after `start`: exploring, for a whole period of the slowest ranger
_PULSE_TOLERANCE = 1.0  # µs


def companion_workloads() -> tuple[HostModules, list[Workload]]:
    """Its worst ticks are sought in the whole flight."""
    flown = flight_workload(Sortie(room=read_room(DEMO_ROOM), seed=1, heading=10.0, companion=True))
    inputs = {path: rows[: _TIMED.stop] for path, rows in flown.inputs.items()}
    modules = HostModules(Sources([FIRMWARE / "autopilot" / "companion.py"]))
    return modules, [replace(flown, inputs=inputs, timed=_TIMED, searched=lambda: [flown])]


def flight_workload(sortie: Sortie) -> Workload:
    """Fly it, and give the steps after `start`, since that is a command and not a reading."""
    with sortie.flight() as flight:
        sortie.arm(flight)
        mode = flight.attached(CompanionMode)
        started, mode.told = copy.deepcopy(mode.companion), []
        sortie.finish(flight)
    rows, told = np.frombuffer(b"".join(mode.told), mode.told_type), mode.told_type
    return Workload(
        "companion",
        lambda: Subject(copy.deepcopy(started).step, (Readings(), Report())),
        {f"{part}.{name}": rows[part][name].copy() for part in told.names or () for name in told[part].names or ()},
        ["self.channels"],
        tolerance=_PULSE_TOLERANCE,
        unit=" µs",
        is_repeatable=False,
    )

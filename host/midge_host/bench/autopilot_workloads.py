"""Workloads for the autopilot and its estimator, from the readings of closed-loop flights."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from midge.autopilot.autopilot import Autopilot
from midge.estimation.estimator import Estimator
from midge.numerics.spatial import Vector3
from midge.signals import Readings
from midge_host.flight.flight import Flight
from midge_host.flight.records import Record
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.replay.position import position_workload
from midge_host.runtimes.job import Rows
from midge_host.runtimes.workload import Subject, Workload
from midge_host.simulator.clock import RATE
from midge_host.simulator.conditions import Fault

_UPSET, _UPSET_TIME = Vector3(math.radians(45.0), math.radians(40.0), 0.0), 7.0  # rad, and s after power-on
# With no flow to contradict it, the GPS fault lasts long enough to reset the estimate.
_FAULTS = Fault("gps", "offset", start=14.0, until=34.0, offset=(30.0, -40.0)), Fault("flow", "dead", 12.0, 40.0)
_CLIMB = slice(0, 3000)  # steps after arming
_TIMED = slice(2400, 2600)  # a whole period of the slowest sensor
_PULSE_TOLERANCE = 1.0  # µs


def autopilot_workload() -> Workload:
    """A take-off outdoors. Its worst ticks are sought in the whole of that flight, and of one indoors."""
    _, flown = _outdoors()
    inputs = {path: rows[_CLIMB] for path, rows in flown.inputs.items()}
    return replace(flown, name="autopilot", inputs=inputs, timed=_TIMED, searched=lambda: [*_outdoors(), *_indoors()])


def estimator_workload() -> Workload:
    """All of the estimator's work in each step, as a replay runs it, from power-on into that take-off."""
    waiting, flown = _outdoors()
    return replace(
        position_workload()[1],
        name="estimator",
        make=lambda: Subject(Estimator().update, (Readings(),)),
        inputs={path: np.concatenate([rows, flown.inputs[path][_CLIMB]]) for path, rows in waiting.inputs.items()},
        timed=slice(waiting.count + _TIMED.start, waiting.count + _TIMED.stop),
        is_repeatable=False,
    )


def outdoor_legs(seed: int) -> list[Workload]:
    """The square with every sensor, in gusts, through an upset that saturates the rotors and a GPS fault."""
    sortie = Sortie(seed=seed, seconds=120.0, heading=30.0, wind=2.0, gusts=5.0, faults=_FAULTS)
    return legs_of(sortie, "outdoors", lambda flight: flight.world.upset(_UPSET, delay=_UPSET_TIME))


def legs_of(sortie: Sortie, name: str, prepare: Callable[[Flight], None] = lambda flight: None) -> list[Workload]:
    """Fly it, and give the steps up to arming and those after, since arming is a command and not a reading."""
    with Flight(sortie.world(), sortie.autopilot(), record_rate=RATE, keep=sortie.seconds) as flight:
        prepare(flight)
        sortie.arm(flight)
        armed, first = copy.deepcopy(flight.autopilot), len(flight.record)
        sortie.finish(flight)
        readings = flight.record.readings
    return [
        _leg(f"{name}, before arming", sortie.autopilot(), readings[1:first]),
        _leg(f"{name}, armed", armed, readings[first:]),
    ]


@cache
def _outdoors() -> list[Workload]:
    return outdoor_legs(seed=1)


@cache
def _indoors() -> list[Workload]:
    return legs_of(Sortie(room=read_room(DEMO_ROOM), seed=1, heading=10.0), "indoors")


def _leg(name: str, start: Autopilot, readings: Record) -> Workload:
    return Workload(
        name,
        lambda: Subject(copy.deepcopy(start).step, (Readings(),)),
        {f"readings.{field}": _columns(readings.rows[field]) for field in dir(readings)},
        ["self.pulses"],
        tolerance=_PULSE_TOLERANCE,
        unit=" µs",
        is_repeatable=False,
    )


def _columns(field: Rows) -> Rows:
    return structured_to_unstructured(field, np.float64) if field.dtype.names else field.copy()

"""The position estimator, as a thing that runs over a log with GPS on any runtime."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np

from midge.signals import BAROMETER, GPS, MAGNETOMETER, Readings
from midge_host.formats.recordings import AidedSamples, Samples
from midge_host.replay.estimator import angle_between, by_field, inputs_for
from midge_host.runtimes.job import Rows
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload, largest_difference
from midge_tools.compiler.sources import FIRMWARE, Sources

TOLERANCE = 0.5  # °, m or m/s, between 64-bit and 32-bit floats, which may put a reading on either side of a gate

_OUTPUTS = ("attitude", "position", "velocity", "known")
_ORIGIN = ("latitude", "longitude", "altitude", "is_set")


def position_workload(declination_degrees: float | None = None) -> tuple[HostModules, Workload]:
    """With no inputs yet: see `inputs_of`."""
    modules = _modules()
    estimator = modules.get("midge.estimation.estimator").Estimator
    return modules, Workload(
        "position",
        lambda: Subject(estimator(declination=in_radians(declination_degrees)).update, (Readings(),)),
        {},
        [*(f"self.state.{name}" for name in _OUTPUTS), *(f"self.filter.origin.{name}" for name in _ORIGIN)],
        _distance,
        TOLERANCE,
    )


def in_radians(degrees: float | None) -> float | None:
    return None if degrees is None else math.radians(degrees)


@cache  # so that a process checks and compiles them once
def _modules() -> HostModules:
    return HostModules(Sources([FIRMWARE / "estimation" / "estimator.py"]))


def inputs_of(workload: Workload, samples: Samples) -> dict[str, Rows]:
    """For this workload, if the samples have GPS, and otherwise for an attitude filter's."""
    if not isinstance(samples, AidedSamples):
        return inputs_for(workload, samples)
    has_barometer, has_fix, fixes = samples.has_barometer, samples.has_fix, samples.gps.copy()
    fixes[~has_fix, :2] = 0  # ints have no NaN
    return {
        "readings.dt": samples.dt,
        "readings.gyroscope": samples.gyroscope,
        "readings.accelerometer": samples.accelerometer,
        "readings.fresh": samples.has_magnetometer * MAGNETOMETER | has_barometer * BAROMETER | has_fix * GPS,
        "readings.magnetometer": samples.magnetometer,
        "readings.barometer": samples.barometer,
        "readings.gps": fixes,
    }


def estimates_from(traces: Mapping[str, Rows]) -> dict[str, Rows]:
    """The workload's outputs, as a replay takes them."""
    fields = by_field(traces)
    *place, is_set = (fields.pop(name) for name in _ORIGIN)
    return {**fields, "origin": np.where(is_set, np.hstack(place), math.nan)}


def _distance(path: str, a: Rows, b: Rows) -> Rows:
    is_vector = path.endswith((".position", ".velocity"))
    return largest_difference(path, a, b) if is_vector else angle_between(path, a, b)

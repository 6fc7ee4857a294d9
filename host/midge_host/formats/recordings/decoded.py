"""The sensors' readings in an autopilot's log, whichever autopilot wrote it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from midge_host.formats.recordings.gps import as_fixes, is_3d_fix, is_on_earth
from midge_host.formats.recordings.quaternions import Floats


@dataclass(frozen=True)
class Decoded:
    """For each sensor, the rows of each one fitted, the preferred first. A row starts with its time in µs.

    Axes are forward, right, down.
    """

    imus: list[Floats]  # rad/s × 3, m/s² × 3
    magnetometers: list[Floats]  # µT × 3
    barometers: list[Floats]  # m
    receivers: list[Floats]  # as `fixes_among` gives them
    is_cut: bool
    is_damaged: bool
    seconds_without_imu: float  # that its other messages span, if it has no IMU sample


def fixes_among(
    times: Floats, kinds: Floats, degrees: Floats, altitudes: Floats, velocities: Floats, accuracies: Floats
) -> Floats:
    """The times and values of the 3D fixes. Velocities are east, north, up."""
    rows = np.column_stack([times, as_fixes(degrees, altitudes, velocities, accuracies)])
    return rows.compress(is_3d_fix(kinds, degrees, altitudes) & is_on_earth(degrees), axis=0)


def preferred(instances: Iterable[Floats]) -> Floats | None:
    """The first that has readings through at least half as many seconds as any has, since one may have failed."""
    spans = [(rows, len(np.unique(rows[:, 0] // 1e6))) for rows in instances if len(rows)]
    return next((rows for rows, span in spans if 2 * span >= max(other for _, other in spans)), None)

"""How far estimated attitudes are from true ones.

The measures are those of Laidig, Caruso, Cereatti and Seel, "BROAD", Data 6(7):72, 2021. The error is the rotation
from truth to estimate in world axes, split into a turn about the vertical (heading) and a tilt (inclination).
"""

from dataclasses import dataclass

import numpy as np

from midge_host.formats.recordings.quaternions import Floats, angles, is_attitude, turns_between


@dataclass(frozen=True)
class AttitudeError:
    """Root mean square errors in degrees. They are NaN if an estimate on a scored row was no attitude."""

    total: float
    heading: float
    inclination: float
    rows: int  # how many were scored


class AttitudeScore:
    """Sums squared errors block by block."""

    def __init__(self) -> None:
        self._squares = np.zeros(3)
        self._rows = 0

    def add(self, estimates: Floats, truth: Floats) -> None:
        """Score each row that has truth. Both are n × 4, w x y z, body to world, and need not be of unit length."""
        scored = is_attitude(truth)
        estimates, truth = estimates[scored], truth[scored]
        with np.errstate(all="ignore"):
            turns = turns_between(truth, estimates)
            w, x, y, z = np.abs(turns).T
            errors = np.stack([angles(turns), 2 * np.arctan2(z, w), 2 * np.arctan2(np.hypot(x, y), np.hypot(w, z))])
        errors[:, ~is_attitude(estimates)] = np.nan
        self._squares += np.square(errors).sum(axis=1)
        self._rows += len(truth)

    def result(self) -> AttitudeError | None:
        """The errors so far, or None if no row has been scored."""
        if self._rows == 0:
            return None
        total, heading, inclination = np.degrees(np.sqrt(self._squares / self._rows)).tolist()
        return AttitudeError(total, heading, inclination, self._rows)

"""What a flight reports at each moment, as views of the bytes that the harnesses pack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge.estimation.health import GYROSCOPE_BIAS_ERROR, MEASUREMENTS

_SCALAR, _VECTOR, _QUATERNION, _INT = "<f4", "<3f4", "<4f4", "<i4"
_MOTION = [("position", _VECTOR), ("attitude", _QUATERNION), ("velocity", _VECTOR), ("angular_velocity", _VECTOR)]
_GPS = [("latitude", _INT), ("longitude", _INT), ("altitude", _SCALAR), ("velocity", _VECTOR), ("accuracy", _SCALAR)]
_SETPOINT = [
    ("position", _VECTOR),
    ("velocity", _VECTOR),
    ("heading", _SCALAR),
    ("attitude", _QUATERNION),
    ("rates", _VECTOR),
    ("thrust", _SCALAR),
    ("steering", "<u2"),
    ("lift", "<u2"),
]

# In the order of `readings_wire.py`, with the names of `Readings`.
READINGS = np.dtype(
    [
        ("dt", _SCALAR),
        ("gyroscope", _VECTOR),
        ("accelerometer", _VECTOR),
        ("fresh", _INT),
        ("magnetometer", _VECTOR),
        ("barometer", _SCALAR),
        ("gps", _GPS),
        ("flow", _VECTOR),
        *((name, _SCALAR) for name in ("front", "left", "right", "sonar", "down", "up")),
        ("sticks", "<4f4"),
        ("battery", _SCALAR),
    ]
)

# In the order of `autopilot_harness.py`, before the pulses.
TELEMETRY = np.dtype(
    [
        ("mode", "u1"),
        ("armed", "?"),
        ("landed", "?"),
        ("known", "u1"),
        ("waypoint", _INT),
        ("estimate", _MOTION),
        ("setpoint", _SETPOINT),
        ("height", _SCALAR),
        ("position_jumps", _VECTOR),
        ("heading_jumps", _SCALAR),
        ("map_pose", _VECTOR),  # the localiser's x, y and heading
        ("map_turn", "<2f4"),  # the estimate's x axis, in the map's axes
        ("mixer_status", "<u2"),
        ("task", "<u2"),  # the explorer's
        ("health", _INT),
        ("variances", _SCALAR, (GYROSCOPE_BIAS_ERROR,)),  # of the position, the velocity and the attitude
        ("innovations", _SCALAR, (MEASUREMENTS,)),
        ("innovation_variances", _SCALAR, (MEASUREMENTS,)),
    ]
)

# In the order of `world_harness.py`, after the readings.
TRUTH = np.dtype([*_MOTION, ("contacts", "<u2"), ("on_ground", "?"), ("crashed", "?")])


def telemetry_type(rotors: int) -> "np.dtype[np.void]":
    return np.dtype([*TELEMETRY.descr, ("pulses", _SCALAR, (rotors,))])


def sample_type(rotors: int) -> "np.dtype[np.void]":
    return np.dtype([("t", "<f8"), ("readings", READINGS), ("truth", TRUTH), *telemetry_type(rotors).descr])


class Record:
    """One moment, or many. Each field is a number or an array, or for a group such as `truth`, another record."""

    __slots__ = ("rows",)

    def __init__(self, rows: NDArray[np.void] | np.void) -> None:
        self.rows = rows

    def __getattr__(self, name: str) -> Any:
        if name == "rows" or name not in self.__dir__():
            raise AttributeError(f"a record has no {name}")
        field = self.rows[name]
        return Record(field) if field.dtype.names else field

    def __dir__(self) -> tuple[str, ...]:
        return self.rows.dtype.names or ()

    def __getitem__(self, index: Any) -> "Record":
        """Of many moments: one, a slice, or those that a mask picks."""
        return Record(self.rows[index])

    def __len__(self) -> int:
        return int(self.rows.size)

    def __repr__(self) -> str:
        return f"Record({', '.join(self.__dir__())})"

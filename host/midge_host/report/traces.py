"""A log's series as charts want them: in seconds and degrees, and with gaps where they mean nothing."""

import numpy as np
from numpy.typing import NDArray

from midge import signals
from midge_host.formats.recordings.quaternions import angles, is_attitude, turns_between
from midge_host.formats.ulog.flight_log import FlightLog, Numbers, Series
from midge_host.report.charts import Line
from midge_host.report.thinning import as_bits

# The flag of `known` that each column of an estimate needs.
_NEEDS = {
    "attitude": [signals.ATTITUDE] * 4,
    "position": [signals.POSITION, signals.POSITION, signals.ALTITUDE],
    "velocity": [signals.POSITION, signals.POSITION, signals.ALTITUDE],
}
_LONGEST_GAP = 1.0  # s that a line is drawn across


class Traces:
    def __init__(self, log: FlightLog) -> None:
        self._series = dict(log.series)
        for name, flags in _NEEDS.items():
            if name in self and "known" in self:
                self._blank(name, self.bits("known", self[name])[:, None] & flags == 0)
        for name in [name for name in self._series if name.endswith("_setpoint") and "armed" in self]:
            self._blank(name, self.bits("armed", self[name])[:, None] == 0)

    def __contains__(self, name: str) -> bool:
        return name in self._series and bool(np.isfinite(self._series[name].values).any())

    def __getitem__(self, name: str) -> Series:
        return self._series[name]

    def span(self) -> tuple[float, float]:
        ends = [time / 1e6 for one in self._series.values() for time in one.times[[0, -1]].tolist()]
        return min(ends, default=0.0), max(ends, default=0.0)

    def bits(self, name: str, when: Series | None = None) -> NDArray[np.int64]:
        """A series of flags, at its own times or at another's."""
        return as_bits((self[name].at(when.times) if when else self[name].values)[:, 0])

    def shown(self, name: str) -> Series | None:
        """An attitude becomes roll, pitch and yaw, and angles degrees."""
        if name not in self:
            return None
        times, values = self[name].times, self[name].values
        if "attitude" in name:
            return Series(times, _euler_degrees(values))
        return Series(times, np.degrees(values) if "rates" in name or "bias" in name else values)

    def errors(self, name: str) -> Series | None:
        """The estimate less the truth, where both have a sample. An attitude's is a rotation vector, in degrees."""
        if name not in self or f"true_{name}" not in self:
            return None
        estimate, truth = self[name], self[f"true_{name}"]
        true = alongside(estimate, truth)
        if name != "attitude":
            return Series(estimate.times, estimate.values - true)
        turns = turns_between(true, estimate.values)
        axes = turns[:, 1:] / np.copysign(np.linalg.norm(turns[:, 1:], axis=1) + 1e-300, turns[:, 0])[:, None]
        return Series(estimate.times, np.degrees(axes * np.where(is_attitude(turns), angles(turns), np.nan)[:, None]))

    def while_armed(self, series: Series) -> Numbers:
        """Its rows over which a flight's figures are taken: all of them, if it was never armed."""
        is_armed = self.bits("armed", series) != 0 if "armed" in self else np.False_
        return series.values[is_armed] if is_armed.any() else series.values

    def fresh_innovations(self) -> NDArray[np.bool_]:
        """Each stands until the next, so a reading was weighed where its column changes."""
        values = self["innovations"].values
        return np.asarray((np.diff(values, axis=0, prepend=0.0) != 0.0) & np.isfinite(values))

    def _blank(self, name: str, is_void: NDArray[np.bool_]) -> None:
        self._series[name] = Series(self[name].times, np.where(is_void, np.nan, self[name].values))


def error_length(estimate: Series, truth: Series, axes: int = 3) -> Series:
    """How far apart they are, in the first `axes` columns."""
    offsets = (estimate.values - alongside(estimate, truth))[:, :axes]
    return Series(estimate.times, np.linalg.norm(offsets, axis=1, keepdims=True))


def seconds(series: Series) -> Numbers:
    return series.times / 1e6


def alongside(series: Series, other: Series) -> Numbers:
    """The other's row at each of the series' times, or NaN where it has none."""
    return np.where(np.isin(series.times, other.times)[:, None], other.at(series.times), np.nan)


def line(label: str, colour: str, series: Series | None, column: int = 0, *, wraps: bool = False) -> list[Line]:
    """It, or nothing if it has no numbers. It is broken where rows are missing, and where an angle wraps."""
    if series is None or not np.isfinite(values := series.values[:, column]).any():
        return []
    return [Line(label, colour, *broken(seconds(series), values, wraps & (np.abs(np.diff(values)) > 180.0)))]


def broken(times: Numbers, values: Numbers, is_jump: NDArray[np.bool_] | bool = False) -> tuple[Numbers, Numbers]:
    """Both, with a row of NaN where rows are missing, and at each step that `is_jump` marks. Times are in s."""
    steps = np.diff(times)
    is_gap = steps > max(_LONGEST_GAP, 3.0 * float(np.median(steps)) if len(steps) else 0.0)
    breaks = np.flatnonzero(is_gap | is_jump) + 1
    return np.insert(times, breaks, times[breaks]), np.insert(values, breaks, np.nan, axis=0)


def rms(values: Numbers) -> float:
    finite = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(finite**2))) if len(finite) else np.nan


def _euler_degrees(attitudes: Numbers) -> Numbers:
    """Roll, pitch and yaw."""
    w, x, y, z = (attitudes / np.linalg.norm(attitudes, axis=1)[:, None]).T
    roll, yaw = np.arctan2(w * x + y * z, 0.5 - x * x - y * y), np.arctan2(w * z + x * y, 0.5 - y * y - z * z)
    return np.asarray(np.degrees(np.column_stack([roll, np.arcsin(np.clip(2.0 * (w * y - x * z), -1, 1)), yaw])))

"""The tracking error of each control loop: how far the estimate was from the setpoint, in flight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from midge.safety.states import FlightState
from midge_host.formats.recordings.quaternions import angles, turns_between
from midge_host.formats.ulog.flight_log import LIFT_OFF, TOUCHDOWN, FlightLog, Numbers, Series, Times
from midge_host.formats.ulog.setpoints import with_followed_setpoints
from midge_host.report.traces import rms

_ALOFT = [FlightState.FLYING, FlightState.RETURNING, FlightState.LANDING]


@dataclass(frozen=True)
class Loop:
    name: str
    series: str  # of its estimate
    unit: str
    key: str  # in a flight's summary

    def text(self, error: float | None) -> str:
        return "–" if error is None else f"{error:.{3 if 'm' in self.unit else 2}f} {self.unit}".replace(" °", "°")


LOOPS = (
    Loop("Position", "position", "m", "tracking_error_m"),
    Loop("Velocity", "velocity", "m/s", "velocity_tracking_error_m_s"),
    Loop("Attitude", "attitude", "°", "attitude_tracking_error_deg"),
    Loop("Rate", "rates", "°/s", "rate_tracking_error_deg_s"),
)


def rms_tracking_errors(log: FlightLog) -> dict[Loop, float]:
    """Rounded as a summary holds them, so that every place shows the same digits."""
    return {loop: round(rms(errors.values), 4) for loop, errors in tracking_errors(log).items()}


def tracking_errors(log: FlightLog) -> dict[Loop, Series]:
    """At each sample of a loop's setpoint; NaN on the ground, and while the loop is not in use.

    A loop that was never in use in flight is left out.
    """
    series, found = with_followed_setpoints(log.series), {}
    for loop in LOOPS:
        wanted, estimate = series.get(f"{loop.series}_setpoint"), series.get(loop.series)
        if wanted and estimate:
            with np.errstate(all="ignore"):
                errors = _distances(wanted.values, _interpolated(estimate, wanted.times))
                errors = np.where(_is_flying(log, wanted.times) & np.isfinite(errors), errors, np.nan)
            if np.isfinite(errors).any():
                found[loop] = Series(wanted.times, (np.degrees(errors) if "°" in loop.unit else errors)[:, None])
    return found


def _distances(wanted: Numbers, estimates: Numbers) -> Numbers:
    """Between attitudes, the angle. Between vectors, over the axes that have a setpoint."""
    if wanted.shape[1] == 4:
        return angles(turns_between(wanted, estimates))
    is_followed = ~np.isnan(wanted)
    lengths = np.linalg.norm(np.where(is_followed, estimates - wanted, 0.0), axis=1)
    return np.where(is_followed.any(axis=1), lengths, np.nan)


def _interpolated(series: Series, times: Times) -> Numbers:
    """A board samples an estimate and its setpoint at different times, so the latest would add the motion between."""
    rows = np.searchsorted(series.times, times, "right") - 1
    following = np.minimum(rows + 1, len(series.times) - 1)
    before, after = series.values[rows], series.values[following]
    if before.shape[1] == 4:  # q and −q are one attitude
        after = after * np.sign(np.sum(before * after, axis=1, keepdims=True))
    shares = ((times - series.times[rows]) / (series.times[following] - series.times[rows]))[:, None]
    between = np.where(rows[:, None] < 0, np.nan, before + shares * (after - before))
    return np.where((times == series.times[rows])[:, None], before, between)


def _is_flying(log: FlightLog, times: Times) -> NDArray[np.bool_]:
    """The firmware notices a touchdown late. The errors meanwhile are the ground's doing, and are left out."""
    is_flying = np.full(len(times), True)
    for name, values in (("armed", [1]), ("landed", [0]), ("state", _ALOFT)):
        if name in log.series:
            is_flying &= np.isin(log.series[name].at(times)[:, 0], values)
    if changes := sorted((one.time, one.text == LIFT_OFF) for one in log.messages if one.text in (LIFT_OFF, TOUCHDOWN)):
        moments, is_aloft = zip(*changes, strict=True)
        is_flying &= np.array([not is_aloft[0], *is_aloft])[np.searchsorted(moments, times, "right")]
    return is_flying

"""A simulated flight's record as a flight log, with the truth."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge import events, signals
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.control import mixer
from midge.navigation import explorer
from midge_host.flight.records import Record
from midge_host.formats.ulog.flight_log import FILTER_SERIES, RANGERS, FlightLog, Message, Numbers, Series
from midge_host.formats.ulog.frames import turned_attitudes, turned_vectors

_CLEAR = 0.02  # m above where the craft stood
_MODE_NAMES = {number: name.lower().replace("_", " ") for name, number in vars(modes).items() if name.isupper()}
_TASK_NAMES = {
    getattr(explorer, name): name.lower().replace("_", " ")
    for name in ("WAITING", "EXPLORING", "GOING", "ARRIVED", "NO_WAY", "RETURNING", "FINISHED")
}


def simulated_log(
    record: Record, autopilot: Autopilot, heading: float, outcome: str, ticks: Numbers | None
) -> FlightLog:
    """The truth is moved into the estimate's frame by the start alone, whose true `heading` is in rad.

    ticks: for each sample, the slowest and the mean tick before it, in µs.
    """
    times = np.rint(record.t * 1e6).astype(np.int64)
    readings, estimate, setpoint = record.readings, record.estimate, record.setpoint
    off, full = np.array([(curve.off, curve.full) for curve in autopilot.curves]).T
    everywhen = {
        "attitude": estimate.attitude,
        "rates": estimate.angular_velocity,
        "position": estimate.position,
        "velocity": estimate.velocity,
        "height": record.height,
        "attitude_setpoint": setpoint.attitude,
        "rates_setpoint": setpoint.rates,
        "position_error": setpoint.position.astype(float) - estimate.position,
        "velocity_setpoint": setpoint.velocity,
        "steering": setpoint.steering,
        "lift": setpoint.lift,
        "thrust": setpoint.thrust / sum(channel.high for channel in autopilot.mixer.channels),
        "motors": (record.pulses - off) / (full - off) * 2.0 - 1.0,
        "ranges": np.column_stack([*(getattr(readings, name) for name in RANGERS[:-1]), readings.flow[:, 2]]),
        "sticks": readings.sticks,
        "battery": readings.battery,
        "known": record.known,
        "armed": record.armed,
        "landed": record.landed,
        "mode": record.mode,
        "saturated": record.mixer_status == mixer.SATURATED,
        **{name: getattr(record, name) for name in FILTER_SERIES},
        **({} if ticks is None else {"slowest_tick": ticks[:, 0], "mean_tick": ticks[:, 1]}),
        **_truth(record, heading),
    }

    def series(values: NDArray[Any], kept: NDArray[np.bool_] | slice = slice(None)) -> Series:
        return Series(times[kept], values.astype(float).reshape(len(times), -1)[kept])

    found = {name: series(values) for name, values in everywhen.items()}
    was_read = readings.dt > 0.0  # the first sample comes before any step
    found |= {name: series(getattr(readings, name), was_read) for name in ("gyroscope", "accelerometer")}
    gps = readings.gps
    fixes = np.column_stack([gps.latitude / 1e7, gps.longitude / 1e7, gps.altitude, gps.velocity, gps.accuracy])
    for name, values in (("magnetometer", readings.magnetometer), ("barometer", readings.barometer), ("gps", fixes)):
        found[name] = series(values, _is_new(values))
    messages = [*_changes(record, times.tolist()), Message(int(times[-1]), events.INFO, f"Outcome: {outcome}")]
    return FlightLog({name: one for name, one in found.items() if len(one.times)}, messages, is_simulated=True)


def _truth(record: Record, heading: float) -> dict[str, Numbers]:
    """Without a compass, the estimate's x is where the nose pointed at the start."""
    truth, turn = record.truth, np.where(record.known & signals.NORTH, 0.0, -heading)
    return {
        "true_attitude": turned_attitudes(truth.attitude, turn),
        "true_rates": truth.angular_velocity,
        "true_position": turned_vectors(truth.position.astype(float) - truth.position[0], turn),
        "true_velocity": turned_vectors(truth.velocity, turn),
    }


def _is_new(values: NDArray[Any]) -> NDArray[np.bool_]:
    """A slow sensor's reading stands until its next, so it is logged only where it changes."""
    rows = np.nan_to_num(values.reshape(len(values), -1))
    return np.append(False, (rows[1:] != rows[:-1]).any(axis=1))


def _is_airborne(record: Record) -> NDArray[np.bool_]:
    """In truth. Feet that only rock or skip on the ground have not left it."""
    is_off, heights = ~record.truth.on_ground, record.truth.position[:, 2]
    stretches = np.cumsum(~is_off)
    return np.asarray(is_off & np.isin(stretches, stretches[is_off & (heights > heights[0] + _CLEAR)]))


def _changes(record: Record, times: list[int]) -> Iterator[Message]:
    truth = record.truth
    watched: list[tuple[NDArray[Any], int, Callable[[int], str]]] = [
        (record.mode, events.INFO, lambda mode: f"Mode: {_MODE_NAMES[mode]}"),
        (record.armed, events.INFO, lambda is_armed: "Armed" if is_armed else "Disarmed"),
        (record.task, events.INFO, lambda task: f"Explorer: {_TASK_NAMES[task]}"),
        (record.waypoint, events.INFO, lambda done: f"Mission items done: {done}"),
        (_is_airborne(record), events.INFO, lambda is_airborne: "Lift-off" if is_airborne else "Touchdown"),
        (truth.contacts, events.WARNING, lambda count: f"Truth: contact {count} with a wall or the ceiling"),
        (truth.crashed, events.CRITICAL, lambda _: "Truth: crashed"),
    ]
    for values, level, describe in watched:
        for row in np.flatnonzero(values[1:] != values[:-1]) + 1:
            yield Message(times[row], level, describe(int(values[row])))

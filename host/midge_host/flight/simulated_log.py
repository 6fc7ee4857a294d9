"""A simulated flight's record as a flight log, with the truth."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge import events, signals
from midge.control import mixer
from midge.declare import declared_in
from midge.navigation import explorer
from midge.parameters.parameters import NAME_SIZE, Parameters
from midge_host.flight.flight import Flight
from midge_host.flight.records import Record
from midge_host.formats.ulog.flight_log import (
    FILTER_SERIES,
    LIFT_OFF,
    OWN,
    RANGERS,
    TOUCHDOWN,
    FlightLog,
    Message,
    Numbers,
    Series,
)
from midge_host.formats.ulog.frames import turned_attitudes, turned_vectors

_CLEAR = 0.02  # m above where the craft stood
_TASK_NAMES = {
    getattr(explorer, name): name.lower().replace("_", " ")
    for name in ("WAITING", "EXPLORING", "GOING", "ARRIVED", "NO_WAY", "RETURNING", "FINISHED")
}


def simulated_log(flight: Flight, heading: float, outcome: str, ticks: Numbers | None) -> FlightLog:
    """The truth is moved into the estimate's frame by the start alone, whose true `heading` is in rad.

    ticks: for each sample, the slowest and the mean tick before it, in µs.
    """
    record, stack, autopilot = flight.record, flight.stack, flight.autopilot
    logged = declared_in(stack)[1] if stack else ()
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
        **({"state": record.state, "failsafes": record.failsafe} if stack else {}),
        **{OWN + one.name: record.logged[:, one.index : one.index + one.count] for one in logged},
        **_truth(record, heading, flight.start.truth.position),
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
    log = FlightLog(
        {name: one for name, one in found.items() if len(one.times)},
        [Message(round(event.time * 1e6), event.level, event.text) for event in flight.events],
        _by_name(stack.parameters) if stack else {},
        is_simulated=True,
        units={OWN + one.name: one.unit for one in logged},
        own_modes={number: mode.name for number, mode in enumerate(autopilot.modes) if mode.name},
    )
    log.messages.extend(_changes(record, times.tolist(), log.mode_name, tells_of_arming=stack is None))
    log.messages.append(Message(int(times[-1]), events.INFO, f"Outcome: {outcome}"))
    return log


def _by_name(parameters: Parameters) -> dict[str, float]:
    found = {}
    for index in range(parameters.count):
        parameters.put_name(index, name := bytearray(NAME_SIZE), 0)
        found[name.rstrip(b"\0").decode()] = parameters.values[index]
    return found


def _truth(record: Record, heading: float, start: Numbers) -> dict[str, Numbers]:
    """Without a compass, the estimate's x is where the nose pointed at the start."""
    truth, turn = record.truth, np.where(record.known & signals.NORTH, 0.0, -heading)
    return {
        "true_attitude": turned_attitudes(truth.attitude, turn),
        "true_rates": truth.angular_velocity,
        "true_position": turned_vectors(truth.position.astype(float) - start, turn),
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


def _changes(
    record: Record, times: list[int], mode_name: Callable[[int], str], tells_of_arming: bool
) -> Iterator[Message]:
    """What the firmware has no event for. A flight stack has its own for arming."""
    truth = record.truth
    watched: list[tuple[NDArray[Any], int, Callable[[int], str]]] = [
        (record.mode, events.INFO, lambda mode: f"Mode: {mode_name(mode)}"),
        (record.armed & tells_of_arming, events.INFO, lambda is_armed: "Armed" if is_armed else "Disarmed"),
        (record.task, events.INFO, lambda task: f"Explorer: {_TASK_NAMES[task]}"),
        (record.waypoint, events.INFO, lambda done: f"Mission items done: {done}"),
        (_is_airborne(record), events.INFO, lambda is_airborne: LIFT_OFF if is_airborne else TOUCHDOWN),
        (truth.contacts, events.WARNING, lambda count: f"Truth: contact {count} with a wall or the ceiling"),
        (truth.crashed, events.CRITICAL, lambda _: "Truth: crashed"),
    ]
    for values, level, describe in watched:
        for row in np.flatnonzero(values[1:] != values[:-1]) + 1:
            yield Message(times[row], level, describe(int(values[row])))

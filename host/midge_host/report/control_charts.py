"""The report's sections on control: setpoints, motors, tick times, and the flags over time."""

import re
from collections.abc import Mapping
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from midge.estimation import attitude, health
from midge.estimation.health import RECENT
from midge_host.formats.ulog.flight_log import FlightLog, Numbers, Series
from midge_host.formats.ulog.topics import FAILSAFES
from midge_host.report.aids import AIDS
from midge_host.report.charts import Area, Chart, Section
from midge_host.report.filter_charts import ANGLES, XYZ
from midge_host.report.traces import Traces, line, rms, seconds
from midge_host.report.tracking import tracking_errors

STANDBY = "on standby"

_LOOPS = {
    "position": ("m", [f"Position {axis}" for axis in XYZ]),
    "velocity": ("m/s", [f"Velocity {axis}" for axis in XYZ]),
    "attitude": ("°", list(ANGLES)),
    "rates": ("°/s", [f"{angle} rate" for angle in ANGLES]),
}
_MOTOR_COLOURS = ("red", "green", "blue", "orange", "violet", "accent", "yellow", "grey")
_NEAR_FULL = 99.0  # %
_MOST_MODES = 32
_SLOTS = 600  # across a chart of flags
_NOT_FLOWN = "A replay runs only the estimator."


def _flags(module: object, *names: str) -> dict[str, int]:
    return {_label(name): getattr(module, name) for name in names}


def _label(name: str) -> str:
    return re.sub(r"(?i)\b(gps|imu)\b", lambda initials: initials[0].upper(), name.replace("_", " ").capitalize())


_FLAGS = {  # of each series: what is merely so, and what is wrong
    "armed": ({"Armed": 1}, {}),
    "health": (
        _flags(health, "STANDING"),
        {_label(f"{name} fault"): aid.has_fault for name, aid in AIDS.items()} | _flags(health, "IMU_FAULT", "UNAIDED"),
    ),
    "status": (
        _flags(attitude, "AT_REST"),
        _flags(attitude, "ACCELERATION_REJECTED", "MAGNETIC_DISTURBANCE", "BAD_SAMPLE"),
    ),
    "failsafes": ({}, {_label(name): bit for name, bit in FAILSAFES.items()}),
}


def setpoint_section(traces: Traces, log: FlightLog) -> Section:
    charts = [
        Chart(f"{loop.name} tracking error", loop.unit, line("", "red", one), remark=f"RMS {rms(one.values):.3g}")
        for loop, one in tracking_errors(log).items()
    ]
    for name, (unit, titles) in _LOOPS.items():
        setpoint, estimate = traces.shown(f"{name}_setpoint"), traces.shown(name)
        for axis, title in enumerate(titles):
            if wanted := line("Setpoint", "violet", setpoint, axis, wraps=name == "attitude"):
                response = line("Estimate", "green", estimate, axis, wraps=name == "attitude")
                charts.append(Chart(title, unit, wanted + response))
    text = (
        "The response is what the firmware believed. A setpoint has a gap while no loop follows it. "
        "A tracking error is the distance between the two, in flight."
    )
    absent = "The vehicle was never armed." if "motors" in traces else _NOT_FLOWN
    return Section("Setpoints against response", text if charts else absent, charts)


def own_section(log: FlightLog) -> Section:
    """The fields that the user's code logs."""
    charts = []
    for name, (series, unit) in log.own_series.items():
        count = series.values.shape[1]
        labels = {1: [""], 3: XYZ}.get(count) or map(str, range(count))
        keys = zip(labels, cycle(_MOTOR_COLOURS if count > 1 else ["accent"]))
        charts.append(Chart(name, unit, [one for i, key in enumerate(keys) for one in line(*key, series, i)]))
    empty = [chart.title for chart in charts if not chart.lines]
    return Section("Your logged fields", f"Never a finite number: {', '.join(empty)}." * bool(empty), charts)


def motor_section(traces: Traces) -> Section:
    if "motors" not in traces:
        return Section("Motors and saturation", _NOT_FLOWN, [])
    motors = Series(traces["motors"].times, 50.0 * (traces["motors"].values + 1.0))
    lines = [
        one
        for i in range(motors.values.shape[1])
        for one in line(str(i + 1), _MOTOR_COLOURS[i % len(_MOTOR_COLOURS)], motors, i)
    ]
    rows = {f"Motor {i + 1} at full": shares >= _NEAR_FULL for i, shares in enumerate(motors.values.T)}
    if "saturated" in traces:
        rows = {"Mixer saturated": traces.bits("saturated", motors) != 0, **rows}
    is_armed = traces.bits("armed", motors) != 0 if "armed" in traces else np.full(len(motors.times), True)
    remark = f"{np.any([*rows.values()], axis=0)[is_armed].mean():.1%} of the time armed" if is_armed.any() else ""
    bars = {name: ("orange", seconds(motors)[is_so & is_armed]) for name, is_so in rows.items()}
    return Section(
        "Motors and saturation",
        "The mixer saturates when a rotor is at its greatest or least thrust. It gives up yaw first, and then thrust.",
        [
            Chart("Pulses", "% of their range", lines),
            _bars("Saturation", traces, bars, _step(motors), remark),
            Chart("Battery", "V", line("", "accent", traces.shown("battery"))),
        ],
    )


def tick_section(traces: Traces, is_simulated: bool) -> Section:
    if "slowest_tick" not in traces:
        text = "None are estimated on cpython or in companion mode. With --mavlink, they are only on native."
        return Section(
            "Tick times", text if is_simulated else "None were recorded. midge bench times an estimator.", []
        )
    lines = []
    for label, colour, name in (("Slowest", "orange", "slowest_tick"), ("Mean", "accent", "mean_tick")):
        if ticks := traces.shown(name):
            lines += line(label, colour, Series(ticks.times, np.where(ticks.values > 0, ticks.values, np.nan)))
    text = (
        "Estimated, and not measured: the firmware's step on a Pico at 125 MHz, without drivers, by counting its work."
        if is_simulated
        else "As the board's own clock measured them, with the drivers."
    )
    remark = f"{np.nanmax(traces['slowest_tick'].values):.0f} at worst"
    counter = traces.shown("overruns")
    since = counter and Series(counter.times, counter.values - counter.values[0])  # its earlier wraps are not known
    overruns = Chart("Overruns", "since the log's start", line("", "red", since))
    return Section("Tick times", text, [Chart("Ticks", "µs", lines, remark=remark), overruns])


def mode_charts(traces: Traces, log: FlightLog) -> list[Chart]:
    if "mode" not in traces:
        return []
    numbers, times = traces.bits("mode"), seconds(traces["mode"])
    flown = list(dict.fromkeys(numbers.tolist()))[:_MOST_MODES]
    rows = {log.mode_name(number): ("violet", times[numbers == number]) for number in flown}
    return [_bars("Modes", traces, rows, _step(traces["mode"]))]


def flag_charts(traces: Traces) -> list[Chart]:
    """A row for each flag that was ever set."""
    bars: dict[str, tuple[str, Numbers]] = {}
    step = 0.0
    for name in (name for name in _FLAGS if name in traces):
        if name == "health":
            bars |= _sensor_rows(traces)
        for colour, flags in zip(("accent", "orange"), _FLAGS[name], strict=True):
            bars |= {
                label: (colour, seconds(traces[name])[traces.bits(name) & bit != 0]) for label, bit in flags.items()
            }
        step = max(step, _step(traces[name]))
    bars = {label: bar for label, bar in bars.items() if len(bar[1])}
    return [_bars("Flags", traces, bars, step)] if bars else []


def _sensor_rows(traces: Traces) -> dict[str, tuple[str, Numbers]]:
    """A sensor is in use only while it has innovations. With none recorded, all that is known is that it is sound."""
    rows, times = {}, seconds(traces["health"])
    for name, aid in AIDS.items():
        sound = times[traces.bits("health") & aid.is_sound != 0]
        if "innovations" not in traces:
            rows[_label(f"{name} working")] = "accent", sound
            continue
        weighed = seconds(traces["innovations"])[traces.fresh_innovations()[:, aid.measurements].any(axis=1)]
        is_used = np.searchsorted(weighed, sound - RECENT) < np.searchsorted(weighed, sound + RECENT)
        rows[f"Using {name}"] = "accent", sound[is_used]
        rows[_label(f"{name} {STANDBY}")] = "grey", sound[~is_used]
    return rows


def _step(series: Series) -> float:
    return float(np.median(np.diff(seconds(series)))) if len(series.times) > 1 else 0.0


def _bars(title: str, traces: Traces, rows: Mapping[str, tuple[str, Numbers]], step: float, remark: str = "") -> Chart:
    """Each row has a colour, and the times at which it holds for a step. The shortest still shows."""
    start, end = traces.span()
    step = max(step, (end - start) / _SLOTS)
    areas = []
    for row, (colour, times) in enumerate(rows.values()):
        breaks: NDArray[np.bool_] = np.diff(times, prepend=-np.inf, append=np.inf) > 1.5 * step
        first, last = times[breaks[:-1]], times[breaks[1:]] + step
        x = np.column_stack([first, last, last, first])
        areas.append(Area("", colour, np.stack(np.broadcast_arrays(x, np.array([-0.3, -0.3, 0.3, 0.3]) - row), -1)))
    return Chart(title, "", areas=areas, remark=remark, rows=tuple(rows))

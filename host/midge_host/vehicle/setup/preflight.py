"""The checks of a vehicle's parts, their orientation and its parameters. Each gives what is wrong."""

import math
from collections.abc import Iterator

import click
import numpy as np

from midge_host.vehicle.setup import dialogue
from midge_host.vehicle.setup.bench import Bench, Numbers
from midge_host.vehicle.setup.calibration import SIDES, at_rest
from midge_host.vehicle.setup.mounting import best_turn, complaint
from midge_tools.targets.boards.kinds import ROLES

# The bits of CAL_DONE, and the part that makes each necessary.
CALIBRATIONS = {"gyro": (1, "imu"), "accel": (2, "imu"), "compass": (4, "compass"), "radio": (8, "receiver")}

_SILENCES = {
    "receiver": "gives no channels. Check its wires, and that the transmitter is on and bound to it",
    "gps": "answers, but has no fix. Take it outdoors, and give it a few minutes",
}
_WORST_POSE = 0.5  # the distance between two unit vectors that are 29° apart
_LEAST_ROCKING = 0.3  # rad/s RMS


def check_parts(bench: Bench) -> Iterator[str]:
    started = []
    for role in bench.sensors:
        if problem := bench.fit(role):
            yield f"{role}: {problem}"
        else:
            started.append(role)
    recording, latest = bench.record(2.5), bench.latest()
    latest["imu"] = float(np.linalg.norm(recording.accelerometer.mean(axis=0)))
    latest["compass"] = float(np.linalg.norm(np.nan_to_num(recording.magnetometer), axis=1).max())
    for role in started:
        if not (math.isfinite(latest[role]) if role == "imu" else recording.heard & ROLES[role]):
            yield f"{role}: {_SILENCES.get(role, 'gives no readings. Check its wires')}"
        elif role == "gps":
            accuracy = f", good to {latest[role]:.1f} m; arming needs ARM_GPS_ERROR or less"
            click.echo("  gps: has a fix" + (accuracy if math.isfinite(latest[role]) else ""))
        elif role == "receiver":
            click.echo(f"  receiver: {' '.join(map(str, latest[role][:8]))} µs")
        else:
            unit = {"imu": "m/s²", "compass": "µT", "battery": "V"}.get(role, "m")
            click.echo(f"  {role}: " + (f"{latest[role]:.2f} {unit}" if math.isfinite(latest[role]) else "no echo"))


def check_parameters(bench: Bench) -> Iterator[str]:
    stored = bench.parameters()
    if stored.problem:
        yield f"{stored.problem}. Run `midge param --reset`"
        return
    for name, (bit, role) in CALIBRATIONS.items():
        if role in bench.sensors and not int(stored.values["CAL_DONE"]) & bit:
            click.echo(f"  Still to do before it will arm: midge calibrate {name}")


def check_orientation(bench: Bench) -> Iterator[str]:
    """The compass's is checked as it is calibrated, since its offsets would hide it."""
    bench.require("imu")
    sides = list(SIDES)[:2]
    forces = np.array([at_rest(bench, side, 0.6).accelerometer.mean(axis=0) for side in sides])
    ups, wanted = forces / np.linalg.norm(forces, axis=1, keepdims=True), np.array([SIDES[side] for side in sides])

    def misfit(turn: Numbers) -> float:
        return float(np.linalg.norm(ups @ turn.T - wanted, axis=1).max())

    if misfit(turn := best_turn(misfit)) > _WORST_POSE:
        yield "imu: the two poses were not at right angles, or it is not square on the craft"
    elif problem := complaint("imu", turn, bench.axes.get("imu")):
        yield f"imu: {problem}"
    elif "flow" in bench.sensors and not bench.fit("flow"):
        yield from _check_flow(bench)


def _check_flow(bench: Bench) -> Iterator[str]:
    """A camera that is rocked sees the floor sweep by as the gyroscope says."""
    dialogue.answer("Hold the craft 0.5 m above a lit, patterned floor, and be ready to rock its nose up and down.")
    recording = bench.record(4.0)
    seen = np.isfinite(recording.flow).all(axis=1)
    rates, flow = recording.gyroscope[seen], np.column_stack([recording.flow[seen], np.zeros(seen.sum())])
    expected = np.cross([0.0, 0.0, 1.0], rates)
    if seen.mean() < 0.5 or np.mean(expected**2) * 3 < _LEAST_ROCKING**2:
        yield "flow: it could not see the floor, or the craft was not rocked enough to tell how it is turned"
        return

    def misfit(turn: Numbers) -> float:
        return float(np.mean((flow @ turn.T - expected) ** 2)) if turn[2, 2] == 1 else math.inf

    if misfit(turn := best_turn(misfit)) > 0.5 * np.mean(expected**2):
        yield "flow: it does not follow the gyroscope. Rock the craft without carrying it along"
    elif problem := complaint("flow", turn, bench.axes.get("flow")):
        yield f"flow: {problem}"

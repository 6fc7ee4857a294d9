"""The guided calibrations of the sensors. Each gives the parameters to store."""

import click
import numpy as np

from midge_host.terminal import progress_bar
from midge_host.vehicle.setup import dialogue, fits
from midge_host.vehicle.setup.bench import Bench, Numbers, Recording
from midge_host.vehicle.setup.mounting import best_turn, complaint
from midge_tools.errors import MidgeError

# The body axis that then points up.
SIDES = {
    "level": (0, 0, 1),
    "with its nose straight up": (1, 0, 0),
    "with its nose straight down": (-1, 0, 0),
    "on its right side": (0, 1, 0),
    "on its left side": (0, -1, 0),
    "upside down": (0, 0, -1),
}
_TRIES = 3
_STILL_TIME = 4.0  # s, over which an accelerometer's 400 µg/√Hz of noise averages to 0.002 m/s²
_NEARLY = np.cos(np.radians(30.0))
_COMPASS_TIME = 120  # s at most
_COMPASS_STRIDE = 4  # s
_ENOUGH_FIELDS = 400


def at_rest(bench: Bench, side: str, seconds: float) -> Recording:
    for _ in range(_TRIES):
        dialogue.answer(f"Rest the craft {side}, and keep it still.")
        recording = bench.record(seconds)
        if not np.isfinite(recording.accelerometer).all():
            raise MidgeError("the IMU gave bad readings; check its wires")
        if fits.is_still(recording):
            return recording
        click.echo("It moved. Lean it on something firm.")
    raise MidgeError("the craft did not keep still")


def gyroscope(bench: Bench) -> dict[str, float]:
    bench.require("imu")
    return _named("CAL_GYRO_OFF_", at_rest(bench, "level", _STILL_TIME).gyroscope.mean(axis=0))


def accelerometer(bench: Bench) -> dict[str, float]:
    bench.require("imu")
    offset, scale = fits.accelerometer(np.array([_force_on(bench, side) for side in SIDES]))
    return _named("CAL_ACC_OFF_", offset) | _named("CAL_ACC_SCALE_", scale)


def compass(bench: Bench) -> dict[str, float]:
    """It ends as soon as the craft has been turned every way."""
    bench.require("imu", "compass")
    dialogue.answer("Away from steel, get ready to turn the craft slowly every way, with each side down in turn.")
    rows, refusal = np.zeros((0, 12)), MidgeError("the compass gave too few readings; check its wires")
    with progress_bar("Keep turning it"):
        for _ in range(0, _COMPASS_TIME, _COMPASS_STRIDE):
            latest = bench.record(_COMPASS_STRIDE)
            rows = np.vstack([rows, latest.rows[np.isfinite(latest.magnetometer[:, 0])]])
            try:
                if len(rows) >= _ENOUGH_FIELDS:
                    offset, matrix = fits.compass(Recording(rows).magnetometer)
                    break
            except MidgeError as error:
                refusal = error
        else:
            raise refusal
    fields, forces = (Recording(rows).magnetometer - offset) @ matrix, Recording(rows).accelerometer
    turn = best_turn(lambda turn: float(np.std(np.sum(fields @ turn.T * forces, axis=1))))  # the dip never changes
    if problem := complaint("compass", turn, bench.axes.get("compass")):
        raise MidgeError(f"compass: {problem}")
    pairs = [(i, j) for i in range(3) for j in range(i, 3)]
    return _named("CAL_MAG_OFF_", offset) | {f"CAL_MAG_{'XYZ'[i]}{'XYZ'[j]}": matrix[i, j] for i, j in pairs}


def _force_on(bench: Bench, side: str) -> Numbers:
    for _ in range(_TRIES):
        force: Numbers = at_rest(bench, side, _STILL_TIME).accelerometer.mean(axis=0)
        if force @ SIDES[side] > _NEARLY * np.linalg.norm(force):
            return force
        click.echo(f"The accelerometer does not find it {side}.")
    raise MidgeError(f"the craft was not {side}. If it was, the IMU is turned: run `midge preflight`")


def _named(stem: str, vector: Numbers) -> dict[str, float]:
    return {stem + axis: float(number) for axis, number in zip("XYZ", vector, strict=True)}

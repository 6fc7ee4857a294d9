"""Finds each sensor's file in a folder: beside an imu.csv, or as a phone's app names them."""

import re
from pathlib import Path

from midge_host.formats.recordings.errors import LogError

_BESIDE_AN_IMU = ("imu", "mag", "baro", "gps")
_FILE = re.compile(r"(.*)\.csv(?:\.gz)?")
_APART = {  # each sensor's names, in their letters alone
    "gyroscope": "gyroscope|gyro|gyr|rotationrate|angularvelocity",
    "total acceleration": "totalacceleration|accelerationwithg",
    "accelerometer": "accelerometer|acceleration|accel|acc",
    "linear acceleration": "linearaccelerometer|linearacceleration|accelerationwithoutg",
    "gravity": "gravity",
    "mag": "magnetometer|magneticfield|mag",
    "baro": "barometer|pressure|baro",
    "gps": "location|locationgps|gps",
    "metadata": "metadata",
}
_ACCELERATIONS = {"total acceleration", "accelerometer", "linear acceleration"}
_AUTOPILOT_LOGS = (".ulg", ".bin")


def find_files(log: Path) -> dict[str, Path]:
    """By sensor. There is an "imu", or else a "gyroscope" and some acceleration."""
    try:
        if not log.is_dir():
            return {"imu": log}
        found = _by_sensor(log)
        if "imu" not in found:
            _require_both(log, found)
    except OSError as error:
        raise LogError(log, None, f"cannot read the log: {error.strerror}") from error
    for files in found.values():
        if len(files) > 1:
            raise LogError(log, None, f"the folder has both {files[0].name} and {files[1].name}; keep one")
    return {sensor: files[0] for sensor, files in found.items()}


def holds_recording(folder: Path) -> bool:
    return bool(_by_sensor(folder).keys() & {"imu", "gyroscope", *_ACCELERATIONS})


def is_one_sensors(file: Path) -> bool:
    return _sensor(file, beside_an_imu=False) in ("gyroscope", *_ACCELERATIONS)


def is_part_of_log(file: Path, log: Path) -> bool:
    """Whether writing `file` would change the recording."""
    found = _by_sensor(log) if log.is_dir() else {"imu": [log]}
    if file.exists() and any(part.exists() and file.samefile(part) for parts in found.values() for part in parts):
        return True
    return file.resolve().parent == log.resolve() and bool(_sensor(file, True) or _sensor(file, "imu" in found))


def _sensor(file: Path, beside_an_imu: bool) -> str | None:
    if not (named := _FILE.fullmatch(file.name.lower())) or file.name.startswith("."):
        return None
    if beside_an_imu:
        return named[1] if named[1] in _BESIDE_AN_IMU else None
    letters = re.sub("[^a-z]", "", named[1])
    return next((sensor for sensor, names in _APART.items() if re.fullmatch(names, letters)), None)


def _by_sensor(folder: Path) -> dict[str, list[Path]]:
    """A phone leaves an empty file for a sensor that gave no reading."""
    files = sorted(folder.iterdir())
    has_imu = any(_sensor(file, True) == "imu" for file in files)
    found: dict[str, list[Path]] = {}
    for file in files:
        if (sensor := _sensor(file, has_imu)) and (has_imu or file.stat().st_size):
            found.setdefault(sensor, []).append(file)
    return found


def _require_both(folder: Path, found: dict[str, list[Path]]) -> None:
    has_gyroscope, has_acceleration = "gyroscope" in found, bool(found.keys() & _ACCELERATIONS)
    if has_gyroscope != has_acceleration:
        missing = "Accelerometer" if has_gyroscope else "Gyroscope"
        cause = f"the folder has no {missing}.csv, or an empty one; record the gyroscope and the accelerometer together"
        raise LogError(folder, None, cause)
    if not has_gyroscope:
        logs = sorted(file.name for file in folder.iterdir() if file.suffix.lower() in _AUTOPILOT_LOGS)
        fix = f"name a log in it, such as {logs[-1]}" if logs else "add them, or name the log file itself"
        raise LogError(folder, None, f"the folder has no imu.csv, nor a Gyroscope.csv and an Accelerometer.csv; {fix}")

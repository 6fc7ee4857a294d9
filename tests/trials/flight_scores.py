"""`midge replay` on the recorded flights, scored by the data set's own script.

PYTHONPATH=tests python -m trials.flight_scores    prints the figures
"""

import gzip
import runpy
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from midge_host.cli import main
from shared_data import DATA

FLIGHTS = DATA / "flights"
ORDINARY = ("ardupilot_quad", "px4_octo", "quad122a")
DECLINATIONS = {"ardupilot_quad": 12, "px4_octo": -4, "quad122a": 12, "gps_glitch": 8}
GAP, GAP_PERIOD = 5.0, 20.0  # s


def scorer():
    return runpy.run_path(DATA.parent / "score.py")


def replay(name, log, out, *options):
    arguments = ["replay", log, "--frame", "frd", f"--declination={DECLINATIONS[name]}", "--out", out, *options]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return out


def scores(name, scratch, log=None):
    return scorer()["score_flight"](FLIGHTS / name, replay(name, log or FLIGHTS / name, scratch / "out.csv"))


def linked(name, scratch, sensors):
    """A folder with only those of the flight's files."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for sensor in sensors:
        (folder / f"{sensor}.csv.gz").symlink_to(FLIGHTS / name / f"{sensor}.csv.gz")
    return folder


def gap_errors(name, scratch):
    """With gaps cut in the GPS file: the distance in metres from the last fix that each gap took away."""
    score, folder = scorer(), linked(name, scratch, ("imu", "mag", "baro"))
    fixes, imu_times = score["gps_track"](FLIGHTS / name), score["read_table"](folder / "imu.csv.gz")["t"]
    end = score["CRASH_TIMES"].get(name, imu_times[-1])
    starts = np.arange(fixes["t"][0] + GAP_PERIOD, end - GAP, GAP_PERIOD)
    header, *rows = gzip.decompress((FLIGHTS / name / "gps.csv.gz").read_bytes()).decode().splitlines(keepends=True)
    ages = np.array([float(row.partition(",")[0]) for row in rows])[:, None] - starts
    is_cut = ((ages >= 0) & (ages < GAP)).any(axis=1)
    (folder / "gps.csv").write_text(header + "".join(np.array(rows)[~is_cut]))
    found = score["read_table"](replay(name, folder, scratch / "out.csv"))
    last = np.searchsorted(fixes["t"], starts + GAP) - 1
    return np.hypot(*(score["sample"](found, "x y", fixes["t"][last]) - score["columns"](fixes, "north east")[last]).T)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in DECLINATIONS:
            figures = scores(name, Path(folder))
            if name in ORDINARY:
                errors = gap_errors(name, Path(folder))
                figures |= {"gaps": len(errors), "median_gap_m": np.median(errors), "worst_gap_m": errors.max()}
            print(name, ", ".join(f"{key} {value:.3g}" for key, value in figures.items()))

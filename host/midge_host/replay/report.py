"""A replay as a report's subject: a recording, which is replayed here, or the file that an earlier replay wrote."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from midge.estimation.estimator import Estimator
from midge.signals import Readings
from midge_host.formats.recordings import AidedSamples, Block, read_log
from midge_host.formats.recordings.gps import displacements
from midge_host.formats.ulog.flight_log import FlightLog, Numbers, Series
from midge_host.replay import probe
from midge_host.replay.attitude_error import AttitudeScore
from midge_host.replay.estimator import attitude_workload, by_field
from midge_host.replay.position import estimates_from, in_radians, inputs_of, position_workload
from midge_host.replay.run import in_output_frame, require_declination
from midge_host.report.subject import Subject
from midge_host.report.thinning import Thinner
from midge_host.report.tracks import read_track
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.job import Rows
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import start
from midge_host.runtimes.workload import Subject as Ticking
from midge_host.runtimes.workload import Workload, run_reporting

_FILTER_FIELDS = ("health", "innovations", "innovation_variances")


@dataclass(frozen=True)
class Replay:
    """Each field is a flag of `midge replay`."""

    on: str
    frame: str
    declination: float | None
    seconds: float | None
    estimator: str | None


def estimates_subject(path: Path, frame: str) -> Subject:
    series = read_track(path)
    turned = {name: _from_frame(name, one.values, frame) for name, one in series.items()}
    log = FlightLog({name: Series(series[name].times, values) for name, values in turned.items()}, [])
    note = "This file has only the estimate. For the truth, the uncertainty and the innovations, give the recording."
    return Subject(path.name, "The estimate that a replay or a flight wrote.", log, notes=[note])


def replay_subject(path: Path, replay: Replay, progress: Callable[[float], None]) -> Subject:
    require_declination(replay.declination or 0.0)
    log = read_log(path, replay.frame, replay.seconds, with_gps=not replay.estimator, progress=progress)
    first, first_fix = next(log), log.first_fix  # so that a bad log is refused before anything is built
    modules, workload = attitude_workload(replay.estimator) if first_fix is None else _probed(replay.declination)
    thinner, score, ticking = Thinner(), AttitudeScore(), workload.make()
    ticks = skipped = 0
    with closing(start(replay.on, modules)) as backend:
        for block in chain([first], log):
            samples, skipped = block.samples, skipped + int((~block.usable).sum())
            if not len(samples):
                continue
            job = replace(workload, inputs=inputs_of(workload, samples)).job(ticking)
            columns = _columns(block, run_reporting(backend, job, modules.sources, ticks).outputs, first_fix, replay)
            if "true_attitude" in columns:
                score.add(columns["attitude"], columns["true_attitude"])
            thinner.add(np.array([time - first.times[0] for time in block.times], float)[block.usable], columns)
            ticks, end = ticks + len(samples), block.times[-1]
            progress(block.fraction_done)
    figures = {"Time": f"{end - first.times[0]:.1f} s", "Rows": f"{ticks:,}", "Rows skipped": f"{skipped:,}"}
    if error := score.result():
        parts = {"Total": error.total, "Heading": error.heading, "Inclination": error.inclination}
        figures |= {f"{part} error, RMS": f"{degrees:.2f}°" for part, degrees in parts.items()}
    what = replay.estimator or f"midge's {'attitude' if first_fix is None else 'position'} estimator"
    declination = (
        "from the GPS" if replay.declination is None and first_fix is not None else f"{replay.declination or 0:g}"
    )
    settings = {"on": replay.on, "frame": replay.frame, "declination": declination}
    origin = f"A recording, replayed through {what}. Times are from its first row."
    return Subject(path.absolute().name, origin, FlightLog(thinner.series(), []), figures, settings, log.notes)


def _columns(block: Block, traces: dict[str, Rows], first_fix: Numbers | None, replay: Replay) -> dict[str, Numbers]:
    """In midge's frames, with a row for each sample."""
    found = by_field(traces) if first_fix is None else estimates_from(traces)
    columns = {name: np.array(rows, float).reshape(len(block.samples), -1) for name, rows in found.items()}
    if first_fix is None:
        columns = in_output_frame(columns, "flu", replay.declination or 0.0)
    elif isinstance(block.samples, AidedSamples):
        fixes = block.samples.gps
        columns["position"] += np.nan_to_num(displacements(first_fix, columns.pop("origin")))
        columns |= {"gps_position": displacements(first_fix, fixes), "gps_velocity": fixes[:, 3:6]}
    if block.truth is not None:
        columns["true_attitude"] = _from_frame("attitude", block.truth[block.usable], replay.frame)
    return columns


def _from_frame(name: str, values: Numbers, frame: str) -> Numbers:
    """The change between the two frames is its own inverse."""
    return in_output_frame({"attitude": np.zeros((1, 4)), name: values}, frame, 0.0)[name]


def _probed(declination_degrees: float | None) -> tuple[HostModules, Workload]:
    _, plain = position_workload()
    outputs = [path.replace("self.", "self.estimator.") for path in plain.outputs]
    return _probe_modules(), replace(
        plain,
        make=lambda: Ticking(probe.Probe(Estimator(declination=in_radians(declination_degrees))).update, (Readings(),)),
        outputs=[*outputs, "self.variances", *(f"self.estimator.filter.{name}" for name in _FILTER_FIELDS)],
    )


@cache
def _probe_modules() -> HostModules:
    return HostModules(HostSources([Path(probe.__file__)]))

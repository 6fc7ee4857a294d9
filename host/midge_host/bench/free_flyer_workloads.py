"""Workloads for the free flyer's filter and controller, which are not in the flight stack's image."""

from collections.abc import Iterable

import numpy as np

from midge.estimation.free_flyer import Motion, Observation
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3, Wrench
from midge_host.runtimes.job import Rows, numbers_in
from midge_host.runtimes.workload import Subject, Workload
from midge_host.simulator.free_flyer import FlyerFlight, FlyerSetup, Frame, firmware_for
from midge_tools.compiler.sources import FIRMWARE

FREE_FLYER_FILES = (FIRMWARE / "estimation" / "free_flyer.py", FIRMWARE / "control" / "pose_hold.py")

_TARGET = (Vector3(1.0, -0.5, 0.3), Quaternion.from_euler(0.5, -0.3, 2.0))
_STEPS = 40
_TIMED = slice(_STEPS - 2, _STEPS)  # under way; each step does the same work, and as bytecode it is slow to emulate


def free_flyer_workloads() -> list[Workload]:
    setup = FlyerSetup()
    flight = FlyerFlight(setup, seed=5)
    flight.controller.hold(*_TARGET)
    frames = [flight.step() for _ in range(_STEPS)]

    def controller() -> Subject:
        _, pose_hold = firmware_for(setup)
        pose_hold.hold(*_TARGET)
        return Subject(pose_hold.step, (Motion(),))

    return [
        Workload(
            "free_flyer_filter",
            lambda: Subject(firmware_for(setup)[0].step, (Observation(), Wrench(ZERO, ZERO))),
            filter_inputs(frames),
            ["self.state"],
            tolerance=1e-4,
            timed=_TIMED,
        ),
        Workload(
            "pose_hold",
            controller,
            {"motion": _rows(frame.estimated for frame in frames)},
            ["self.wrench"],
            tolerance=1e-4,
            timed=slice(0, 8),
        ),
        Workload(
            "pose_hold_target",
            lambda: Subject(firmware_for(setup)[1].hold, (ZERO, IDENTITY)),
            {"position": _rows(frame.measured.position for frame in frames)},
            ["return"],
        ),
    ]


def filter_inputs(frames: list[Frame]) -> dict[str, Rows]:
    """What the filter was given in a flight."""
    seen = {
        f"observation.{name}": _rows(getattr(frame.measured, name) for frame in frames) for name in vars(Observation())
    }
    return {**seen, "command": _rows(frame.command for frame in frames)}


def _rows(values: Iterable[object]) -> Rows:
    return np.array([numbers_in(value) for value in values])

"""Workloads for the numerics, which have no ticks of their own and so are not in the flight stack's image."""

from pathlib import Path

import numpy as np

from midge.numerics.spatial import ZERO, Twist
from midge.subset import floats
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_tools.compiler.sources import Sources

_KERNELS = Path(__file__).with_name("kernels") / "numerics_kernels.py"
_ROWS = 20


def numerics_workloads(*others: Path) -> tuple[HostModules, list[Workload]]:
    """`others` are more files for the same program."""
    modules = HostModules(Sources([_KERNELS, *others]))
    kernels, numbers = modules.get(_KERNELS.stem), np.random.default_rng(6).uniform(-1.0, 1.0, (_ROWS, 6))
    return modules, [
        Workload(
            "cholesky_solve_6x6",
            lambda: Subject(kernels.Solver().solve, (floats(6),)),
            {"b": numbers},
            ["self.solution", "return"],
            tolerance=1e-5,
        ),
        Workload(
            "se3_exp_compose_log",
            lambda: Subject(kernels.Mover().move, (Twist(ZERO, ZERO),)),
            {"twist": numbers},
            ["self.result"],
            tolerance=1e-5,
        ),
    ]

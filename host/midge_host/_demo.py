"""`make demo`: ticks the flight stack in real MicroPython with the heap locked, and checks it against CPython."""

import sys
import time
from contextlib import closing

from midge_host._bench import bench
from midge_host._crosscheck import Crosscheck
from midge_host._flight_workloads import flight_workloads
from midge_host._runtimes import backends
from midge_host._runtimes.interpreter import Interpreter
from midge_host._runtimes.job import Backend
from midge_host._terminal import print_table
from midge_host._workload import Workload
from midge_tools._errors import MidgeError
from midge_tools._program import check
from midge_tools._unix_port import loads_native_code


def main() -> int:
    modules, workloads = flight_workloads()
    program = check(modules.sources)
    in_micropython = loads_native_code()
    if in_micropython:
        print("Building the firmware, and ticking it in MicroPython's Unix port with the heap locked.")
        backend = backends.micropython(program, modules, backends.UNIX)
    else:
        print("MicroPython's Unix port loads native code only on x86-64, so the firmware runs as a library in CPython.")
        backend = backends.native(program, modules)
    checks = []
    with closing(backend):
        for workload in workloads:
            checks.append(Crosscheck({"compiled": backend, "cpython": Interpreter()}, modules.sources, workload))
            checks[-1].feed(workload.inputs)
        if in_micropython:
            kernels = bench(program, modules, workloads, backends.UNIX, has_firmware=False).kernels
            figures = [(kernel.allocated_bytes, (kernel.bytecode_us or 0.0) / kernel.mean_us) for kernel in kernels]
        else:
            figures = [(None, _seconds(Interpreter(), one) / _seconds(backend, one)) for one in workloads]
    print_table(
        ["kernel", "ticks", "bytes allocated", "largest difference from CPython", "speed-up"],
        [
            [workload.name, result.ticks, allocated, f"{result.largest:.1e}{workload.unit}", f"{speed_up:.0f}×"]
            for workload, result, (allocated, speed_up) in zip(workloads, checks, figures, strict=True)
        ],
    )
    print(
        f"The speed-up is over the same source {'as bytecode' if in_micropython else 'in CPython'}, on this computer."
    )
    failures = [result.summary() for result in checks if result.difference]
    print(*failures, sep="\n", end="\n" * bool(failures), file=sys.stderr)
    return int(bool(failures) or any(allocated for allocated, _ in figures))


def _seconds(backend: Backend, workload: Workload) -> float:
    job, start = workload.job(workload.make()), time.perf_counter()
    backend.run(job)
    return time.perf_counter() - start


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MidgeError as error:
        sys.exit(str(error))

"""An unchanged program runs without the compiler's front end, and a changed one never gives an old result."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import midge_tools
from compiled import write

PROGRAM = """
    from array import array
    import gains
    from midge.subset import tick

    CALLS = array("i", [0])

    @tick
    def scaled(x: int) -> int:
        CALLS[0] += 1
        return gains.GAIN * x + CALLS[0]
"""
RUN = """
import sys
from midge_host import Runtime
with Runtime("native", sys.argv[1]) as runtime:
    print(runtime.call(runtime.module("program").scaled, 10), "midge_tools.compiler.front_end" in sys.modules)
"""


def run(file, **environment):
    """In a new process: the tick's result and whether the program was checked, or else the error."""
    command = [sys.executable, "-B", "-c", RUN, str(file)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    return done.stdout.strip() or done.stderr


def test_a_program_is_checked_again_only_when_one_of_its_sources_has_changed(tmp_path):
    file = write(tmp_path, program=PROGRAM, gains="GAIN = 2")
    run(file)
    assert run(file) == "21 False"
    times = (tmp_path / "gains.py").stat()
    os.utime(write(tmp_path, gains="GAIN = 3"), ns=(times.st_atime_ns, times.st_mtime_ns))
    assert run(file).startswith("31 ")
    write(tmp_path, gains____init__="GAIN = 4")  # a package comes before a module
    assert run(file).startswith("41 ")
    write(tmp_path, gains____init__="GAIN = {4}")
    assert ["SubsetError" in run(file) for _ in range(2)] == [True, True]


def test_a_program_is_checked_again_when_the_compiler_has_changed(tmp_path):
    tools = shutil.copytree(Path(midge_tools.__file__).parent, tmp_path / "tools" / "midge_tools")
    file, path = write(tmp_path, program=PROGRAM, gains="GAIN = 2"), os.pathsep.join([str(tools.parent), *sys.path])
    run(file, PYTHONPATH=path)
    assert run(file, PYTHONPATH=path) == "21 False"
    with (tools / "compiler" / "emit.py").open("a") as source:
        source.write(f"# edited in {tmp_path.name} by {os.getpid()}\n")
    assert run(file, PYTHONPATH=path) == "21 True"

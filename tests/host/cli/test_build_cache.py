"""An unchanged `midge build` does not run the compiler, and any change makes it run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import midge_tools
from command_line import midge
from compiled import micropython, needs_unix_port, write

PROGRAM = """
    from midge.subset import tick
    try:
        from tuning import EXTRA
    except ImportError:
        EXTRA = 0
    from gains import GAIN

    @tick
    def scaled(x: int) -> int:
        return GAIN * x
"""
TABLED = """
    from midge.control.controller import Controller

    class Tabled(Controller):
        table: bytearray

        def __init__(self, airframe, tuning, period):
            super().__init__(airframe, tuning, period)
            with open(__file__.replace("tabled.py", "table.bin"), "rb") as file:
                self.table = bytearray(file.read())

        def track_rates(self, setpoint, state):
            super().track_rates(setpoint, state)
            self.table[0] ^= 1
"""
LOADED = """
import sys
from midge_host.cli import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""


def modules_loaded(*arguments, **environment):
    command = [sys.executable, "-c", LOADED, *map(str, arguments)]
    return set(subprocess.check_output(command, text=True, env=os.environ | environment).split())


@needs_unix_port
def test_each_change_to_the_sources_is_built(tmp_path):
    def result():
        assert midge("build", file, "--board", "unix", "--out", tmp_path / "out").exit_code == 0
        return micropython(tmp_path / "out", "import program\nprint(program.scaled(1), program.EXTRA)").split()

    file = write(tmp_path, program=PROGRAM, gains="GAIN = 2")
    assert result() == result() == ["2", "0"]
    times = (tmp_path / "gains.py").stat()
    os.utime(write(tmp_path, gains="GAIN = 3"), ns=(times.st_atime_ns, times.st_mtime_ns))
    assert result() == ["3", "0"]
    write(tmp_path, gains____init__="GAIN = 4")  # a package comes before a module
    assert result() == ["4", "0"]
    write(tmp_path, tuning="EXTRA = 1")
    assert result() == ["4", "1"]
    shutil.rmtree(tmp_path / "gains")
    shutil.rmtree(tmp_path / "out")
    assert result() == ["3", "1"]


def test_a_changed_board_file_counts_and_warnings_are_given_again(tmp_path):
    def build(limit):
        (tmp_path / "mine.toml").write_text(f'version = 1\nchip = "rp2040"\n[limits]\ncode_bytes = {limit}\n')
        return midge("build", file, "--board", tmp_path / "mine.toml", "--out", tmp_path / "out")

    file = write(tmp_path, program=PROGRAM, gains="import ssd1306\nGAIN = 2")
    assert ["warning: ssd1306" in build(50_000).stderr for _ in range(2)] == [True, True]
    assert "but mine allows 100" in build(100).stderr


@pytest.mark.long
def test_a_file_that_your_controller_reads_is_read_at_each_build(tmp_path):
    def is_built_with(table):
        (tmp_path / "table.bin").write_bytes(table)
        result = midge("build", "--board", tmp_path / "mine.toml", "--out", tmp_path / "out")
        assert result.exit_code == 0, result.output
        return any(table in file.read_bytes() for file in (tmp_path / "out").rglob("*.mpy"))

    write(tmp_path, tabled=TABLED)
    board = (Path(__file__).parents[3] / "boards" / "pico-minimal.toml").read_text()
    (tmp_path / "mine.toml").write_text(board + '\n[code]\ncontroller = "tabled.py:Tabled"\n')
    assert is_built_with(b"the first table")
    assert is_built_with(b"the other table")


def test_an_unchanged_build_loads_no_compiler_unless_the_compiler_has_changed(tmp_path):
    tools = shutil.copytree(Path(midge_tools.__file__).parent, tmp_path / "tools" / "midge_tools")
    if not (tools / "boards").exists():
        shutil.copytree(Path(__file__).parents[3] / "boards", tools / "boards")
    file = write(tmp_path, program=PROGRAM, gains="GAIN = 2")

    def compiles():
        path = os.pathsep.join([str(tools.parent), *sys.path])
        loaded = modules_loaded("build", file, "--board", "pico", "--out", tmp_path / "out", PYTHONPATH=path)
        of_compiler = {name for name in loaded if name.startswith("midge_tools.compiler.")}
        return bool(of_compiler - {"midge_tools.compiler.mpy_cross"}) or "numpy" in loaded  # the cache's key needs that

    assert [compiles(), compiles()] == [True, False]
    with (tools / "compiler" / "names.py").open("a") as source:
        source.write("# edited\n")
    assert compiles()


@pytest.mark.parametrize("arguments", [["--help"], ["check", Path(__file__).parents[3] / "examples" / "smoother.py"]])
def test_the_quick_commands_load_no_large_library(arguments):
    assert not modules_loaded(*arguments) & {"numpy", "rich", "elftools", "midge_tools.compiler.emit"}

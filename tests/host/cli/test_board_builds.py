"""`midge build` for each board: what it writes, and what it refuses."""

import os
import sys

import pytest
from click.testing import CliRunner

from availability import needs_posix
from compiled import micropython, needs_chip_tools, write
from midge_host.cli import main
from midge_host.cli.building import build_for
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import load_board

DOUBLER = """
    from midge.subset import Floats, tick

    @tick
    def double(values: Floats) -> None:
        values[0] *= 2.0
"""


@pytest.fixture
def build(tmp_path):
    def run(board, *options, source=DOUBLER):
        arguments = ["build", write(tmp_path, doubler=source), "--board", board, "--out", tmp_path / "out", *options]
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


def board_file(tmp_path, chip, limit):
    (tmp_path / "mine.toml").write_text(f'version = 1\nchip = "{chip}"\n[limits]\n{limit}\n')
    return tmp_path / "mine.toml"


@pytest.mark.parametrize(
    ("board", "architecture"),  # as MicroPython's py/persistentcode.h numbers them
    [
        ("pico", 4),
        ("pico2", 7),
        pytest.param("esp32", 10, marks=needs_chip_tools),
        pytest.param("esp32s3", 10, marks=needs_chip_tools),
        ("esp32c3", 11),
    ],
)
@pytest.mark.long
def test_each_board_gets_an_image_for_its_architecture(build, tmp_path, board, architecture):
    result = build(board)
    assert (result.exit_code, result.stderr) == (0, "")
    (image,) = (tmp_path / "out").glob("*_image.mpy")
    assert image.read_bytes()[:4] == bytes([ord("M"), 6, architecture << 2 | 3, 31])


@pytest.mark.parametrize(
    ("board", "has_autopilot"),
    [("pico", True), ("pico2", True), pytest.param("esp32", True, marks=needs_chip_tools), ("esp32c3", False)],
)
@pytest.mark.long
def test_the_flight_stack_fits_each_board_and_a_build_says_what_it_leaves_out(board, has_autopilot):
    program, _, warnings = build_for(load_board(board), [], library=False, bytecode=False)
    assert {"midge.estimation.estimator", "midge.control.mixer"} <= set(program.sources.modules)
    assert ("midge.autopilot.autopilot" in program.sources.modules) == has_autopilot
    assert sum("autopilot and the explorer are left out" in one for one in warnings) == (not has_autopilot)


@needs_chip_tools
@pytest.mark.long
def test_an_esp32_vehicle_loads_in_pieces_that_never_make_the_heap_grow():
    """With a piece of 19 kB, stock firmware doubled its heap, and then had no room for the last pieces."""
    _, built, _ = build_for(load_board("esp32-outdoor"), [], library=False, bytecode=False)
    assert max(map(len, built.image.pieces)) < 8000


def test_without_llvm_the_message_says_how_to_get_it_and_nothing_is_built(build, tmp_path, monkeypatch):
    monkeypatch.setenv("MIDGE_LLVM", str(tmp_path))
    result = build("esp32")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "docs/how-to/set-up-a-computer.md" in result.stderr
    assert ("apt install clang-22 llvm-22" in result.stderr) == (sys.platform == "linux")
    assert not (tmp_path / "out").exists()


@needs_posix
@pytest.mark.parametrize(
    ("description", "cause"),
    [("LLVM version 14.0.6 xtensa", "is not version 22"), ("LLVM version 22.1.0", "lacks the Xtensa")],
)
def test_an_unsuitable_llvm_is_named(build, tmp_path, monkeypatch, description, cause):
    for tool in ("clang", "llc", "llvm-mc"):
        (tmp_path / tool).write_text(f"#!/bin/sh\necho {description}\n")
        (tmp_path / tool).chmod(0o700)
    monkeypatch.setenv("MIDGE_LLVM", str(tmp_path))
    result = build("esp32s3")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_bytecode_is_built_when_asked_for_with_a_warning_and_replaces_the_image(build, tmp_path, monkeypatch):
    build("esp32c3")
    monkeypatch.setenv("MIDGE_LLVM", os.devnull)
    result = build("esp32", "--bytecode")
    assert result.exit_code == 0
    assert "allocate" in result.stderr
    assert not list((tmp_path / "out").glob("*_image.mpy"))
    script = "import doubler; values = [1.5]; doubler.double(values); print(values)"
    assert micropython(tmp_path / "out", script) == "[3.0]\n"


@pytest.mark.parametrize(
    ("chip", "limit", "words"),
    [
        ("esp32c3", "code_bytes = 1000", "bytes of executable RAM, but mine allows 1,000"),
        ("rp2040", "storage_bytes = 8192", "bytes of file system, but mine allows 8,192"),
        ("rp2040", "heap_bytes = 1000", "bytes of heap, but mine allows 1,000"),
        ("rp2350", "stack_bytes = 10", "double needs"),
    ],
)
def test_a_build_past_a_limit_is_refused_with_the_key_that_raises_it(build, tmp_path, chip, limit, words):
    result = build(board_file(tmp_path, chip, limit))
    assert result.exit_code == 1
    assert words in result.stderr
    assert limit.split()[0] in result.stderr
    assert not (tmp_path / "out").exists()


def test_only_the_modules_that_must_be_loaded_count_against_the_heap(build, tmp_path):
    write(tmp_path, manual=f"TEXT = {'x' * 40_000!r}")
    small = board_file(tmp_path, "rp2040", "heap_bytes = 30_000")
    assert build(small, source="def show():\n    import manual").exit_code == 0
    assert "the program needs 4" in build(small, source="from manual import TEXT").stderr


@pytest.mark.long
def test_a_pico_w_takes_the_outdoor_vehicle_and_refuses_the_indoor_one():
    build_for(load_board("pico-outdoor", on="pico-w"), [], False, False)
    with pytest.raises(MidgeError, match="bytes of heap, but pico-indoor allows 191,000 on a pico-w"):
        build_for(load_board("pico-indoor", on="pico-w"), [], False, False)


@pytest.mark.long
def test_a_table_too_large_for_the_chip_is_refused_unless_the_board_file_has_room(build, tmp_path):
    source = """
        from midge.subset import tick

        _TABLE = bytes(index % 251 for index in range(240_000))

        @tick
        def look_up(index: int) -> int:
            return _TABLE[index]
    """
    assert "heap, but pico allows 230,000" in build("pico", source=source).stderr
    assert build("pico2", source=source).exit_code == 0
    assert build("esp32c3", source=source).exit_code == 1
    assert build(board_file(tmp_path, "esp32c3", "heap_bytes = 300_000"), source=source).exit_code == 0


def test_a_table_is_refused_if_it_fits_the_heap_but_none_of_its_regions(build):
    source = """
        from midge.subset import tick

        _TABLE = b"midge" * 24_000

        @tick
        def look_up(index: int) -> int:
            return _TABLE[index]
    """
    assert "RAM in one block, but esp32c3 allows 110,000" in build("esp32c3", source=source).stderr

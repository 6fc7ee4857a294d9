"""Maps on flash and as text, and the stored files under them."""

import shutil
import zlib
from pathlib import Path

import pytest

from compiled import build_for_unix, micropython, needs_unix_port, write
from midge import storage
from midge.navigation import map_file
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW, Grid
from midge.navigation.map_file import StoredFileError
from midge_tools.compiler.sources import FIRMWARE

KNOWN = {(2, 1): WALL, (3, 1): FREE, (4, 1): FREE, (3, 2): WINDOW}
BODY = "midge map 1\ncells 8 4\ncell_size 0.250000\norigin -0.500000 -0.750000\ndrawn 2 1 3 2\n?&?\n#..\n"
TEXT = f"{BODY}crc32 {zlib.crc32(BODY.encode()):08x}\n"
WALLS = """
    from midge.navigation.grid import Grid
    from midge.subset import tick

    @tick
    def kind(grid: Grid, column: int, row: int) -> int:
        grid.set_kind(0, 0, 0)
        return grid.kind(column, row)
"""


def make_grid(known=KNOWN, start=(0.5, 0.75)):
    grid = Grid(2.0, 1.0, 0.25, start)
    for cell, kind in known.items():
        grid.set_kind(*cell, kind)
    return grid


def assert_is_the_map(grid, known=KNOWN):
    kinds = {(column, row): grid.kind(column, row) for column in range(8) for row in range(4)}
    assert {cell: kind for cell, kind in kinds.items() if kind != UNKNOWN} == known
    assert (grid.columns, grid.rows, grid.cell_size, grid.origin.components()) == (8, 4, 0.25, (-0.5, -0.75))


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "map.txt")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "midge").symlink_to(FIRMWARE)
    shutil.copy(Path(__file__).with_name("power_cuts.py"), tmp_path)
    return tmp_path


def test_the_file_and_the_printed_text_have_the_documented_form(path, capsys):
    map_file.save(make_grid(), path)
    map_file.show(make_grid())
    assert Path(path).read_text() == capsys.readouterr().out == TEXT


@pytest.mark.parametrize("known", [KNOWN, {}, {(0, 0): FREE, (7, 3): WINDOW}])
def test_a_map_reads_back_as_a_new_grid_or_over_an_old_one(path, known):
    map_file.save(make_grid(known), path)
    assert_is_the_map(map_file.load(path), known)
    old = make_grid({(6, 0): WALL, (3, 1): WINDOW}, start=(0.1, 0.1))
    assert map_file.load(path, into=old) is old
    assert_is_the_map(old, known)


def test_a_grid_that_slides_is_saved_whole():
    grid = Grid(2.0, 1.0, 0.25)
    for cell, kind in KNOWN.items():
        grid.set_kind(*cell, kind)
    assert b"".join(map_file.lines(grid)).decode().splitlines()[4:-1] == BODY.splitlines()[4:]


def test_a_map_of_another_size_is_not_loaded_into_a_grid(path):
    map_file.save(make_grid(), path)
    with pytest.raises(StoredFileError, match=r"8 by 4 cells of 0\.25 m"):
        map_file.load(path, into=Grid(4.0, 2.0, 0.5))


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        f">>> show(grid)\n{TEXT}>>> ",
        "\n" + TEXT.replace("\n", "\r\r\n"),
        TEXT.replace("\n", "  \n    "),
        TEXT.rstrip(),
    ],
    ids=["no-checksum", "prompt", "line-ends", "margins", "no-last-line-feed"],
)
def test_printed_text_survives_a_terminal(text):
    assert_is_the_map(map_file.parse(text))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("map 1", "map 2", "map: its format is version 2"),
        ("map 1", "log 1", "map: not a midge map file"),
        ("cells 8 4", "cells 8", "map:2: expected 'cells' and 2 numbers"),
        ("cells 8 4", "cells 8 -4", "map:2: 'cells' takes whole numbers"),
        ("cells 8 4", "cells 99999 99999", "map:3: a map needs"),
        ("0.250000", "0", "map:3: a map needs"),
        ("-0.500000", "nan", "map:4: expected 'origin'"),
        ("drawn 2", "drawn 6", "map:5: the drawing reaches beyond"),
        ("?&?", "?x?", "map:6:2: a cell must be"),
        ("?&?", "?&", "map:6: expected a row of 3 cells, not 2"),
        ("#..\n", "#..\n###\n", "map:8: there are more rows"),
        ("#..", "...", "map:8: the checksum is wrong"),
        (TEXT[TEXT.index("#") :], "", "map:6: the map is cut short"),
    ],
)
def test_faulty_text_is_named_by_its_line(old, new, message):
    with pytest.raises(StoredFileError, match=message):
        map_file.parse(TEXT.replace(old, new))


def test_any_changed_byte_or_lost_end_is_noticed_before_the_grid_is_touched(path):
    whole, grid = TEXT.encode(), make_grid({})
    for index in range(len(whole)):
        for damaged in (whole[:index], whole[:index] + bytes([whole[index] ^ 1]) + whole[index + 1 :]):
            Path(path).write_bytes(damaged)
            with pytest.raises(StoredFileError):
                map_file.load(path, into=grid)
    assert_is_the_map(grid, {})


def test_a_missing_file_is_an_os_error(path):
    with pytest.raises(FileNotFoundError):
        map_file.load(path)


def test_a_draft_that_is_the_only_copy_outlives_a_failed_save(path):
    def failing():
        yield b"half"
        raise OSError(5)

    Path(path + ".new").write_text(TEXT)
    assert_is_the_map(map_file.load(path))
    with pytest.raises(OSError, match="5"):
        storage.save(path, "map", 1, failing())
    assert_is_the_map(map_file.load(path))
    assert list(Path(path).parent.iterdir()) == [Path(path)]


@pytest.mark.parametrize("system", ["VfsLfs2", "VfsFat"])
def test_two_power_cuts_at_any_writes_leave_the_old_file_or_the_new(root, system):
    printed = micropython(root, f"import power_cuts, vfs; power_cuts.cut_twice(vfs.{system})")
    cuts = [[int(word) for word in line.split()] for line in printed.splitlines()]
    firsts = [cut[0] for cut in cuts]
    assert len(cuts) > 4
    assert firsts == sorted(firsts) and (firsts[0], firsts[-1]) == (0, 1)
    for cut in cuts:
        assert cut == sorted(cut) and set(cut) == {cut[0], 2}


@pytest.mark.parametrize("system", ["VfsLfs2", "VfsFat"])
def test_a_full_flash_keeps_the_old_file_and_no_draft(root, system):
    assert micropython(root, f"import power_cuts, vfs; power_cuts.overfill(vfs.{system})") == "28 ['notes']\n0\n"


@needs_unix_port
def test_a_built_grid_keeps_the_bytecode_that_saving_and_loading_need(tmp_path):
    root = build_for_unix(write(tmp_path, walls=WALLS), tmp_path / "out", library=True)
    (root / "first.txt").write_text(TEXT)
    script = """
        import walls
        from midge.navigation import map_file
        grid = map_file.load("first.txt", into=walls.Grid(2.0, 1.0, 0.25))
        print(walls.kind(grid, 3, 2))
        map_file.show(grid)
    """
    assert micropython(root, script) == f"{WINDOW}\n{TEXT}"


def test_micropython_loads_saves_and_prints_the_same_text(root):
    (root / "first.txt").write_text(TEXT)
    script = f"""
        from midge.navigation import map_file
        map_file.save(map_file.load("first.txt"), "second.txt")
        map_file.show(map_file.parse({TEXT!r}))
    """
    assert micropython(root, script) == (root / "second.txt").read_text() == TEXT

"""Installing a program: what is copied, what is left alone, and what an interruption leaves."""

import json
import random
import re
import shlex
import subprocess
import sys

import pytest

from midge_tools.compiler.mpy_cross import compile_bytecode
from midge_tools.device.connection import Connection
from midge_tools.device.install import install
from midge_tools.errors import MidgeError
from midge_tools.packaging.tree import write_tree
from tools.device.unix_board import FAT, LITTLEFS, UnixBoard

MANIFEST = "midge-build.json"
MINE = {"boot.py": b"# mine", "logs/1.csv": b"t,x", "craft/notes.txt": b"trim left"}
both_kinds = pytest.mark.parametrize("kind", [LITTLEFS, FAT])


def program(age, extra):
    """Each module but craft.same says how old it is."""
    sources = {
        "pilot": "import motor, craft.wing, craft.same",
        "motor": f"TABLE = {bytes(range(256)) * 4!r}",
        "craft/__init__": "",
        "craft/wing": "",
        extra: "",
    }
    files = {f"{name}.mpy": compile_bytecode(f"print({age!r})\n{text}", name) for name, text in sources.items()}
    main = f"print({age!r})\nimport pilot, {extra.replace('/', '.')}"
    return files | {"craft/same.mpy": compile_bytecode("", "same"), "main.py": main.encode()}


OLD, NEW = program("old", "tail/fin/rudder"), program("new", "sensors/gyroscope")
ENTRIES = ("main", "motor, main", "craft.wing, main")


def flash(board, files, **options):
    with board.powered() as cable, Connection(cable.port) as connection:
        return install(connection, files, **options)


def holds(board):
    contents = board.contents()
    del contents[MANIFEST]
    return contents


def what_runs(board, entry="main"):
    """The ages of the modules that run together. A guard restarts MicroPython, and the restarted run is what counts."""
    printed = board.run(f"import {entry}")
    if printed.endswith("restarting\n"):
        assert len(set(printed.split()) & {"old", "new"}) <= 1
        printed = board.run(f"import {entry}")
    assert len(printed.split()) == 6
    return "+".join(sorted(set(printed.split())))


def with_old_program(folder, kind=LITTLEFS):
    board = UnixBoard(folder, kind)
    board.write(MINE)
    flash(board, OLD)
    return board


@pytest.fixture
def board(tmp_path):
    return with_old_program(tmp_path)


@both_kinds
def test_a_flash_replaces_the_last_program_and_leaves_the_users_files(tmp_path, kind):
    board = with_old_program(tmp_path, kind)
    assert holds(board) == OLD | MINE
    fractions = []
    done = flash(board, NEW, progress=fractions.append)
    assert holds(board) == NEW | MINE
    assert (set(done.copied), done.removed) == (set(NEW) - {"craft/same.mpy"}, ["tail/fin/rudder.mpy"])
    assert fractions == sorted(set(fractions)) and fractions[-1] == 1


def test_a_second_flash_writes_nothing(board):
    before = board.disk.read_bytes()
    assert flash(board, OLD).copied == []
    assert board.disk.read_bytes() == before


def test_main_is_kept_by_a_flash_that_does_not_bring_one(board):
    flash(board, {"motor.mpy": OLD["motor.mpy"]})
    assert holds(board) == MINE | {name: OLD[name] for name in ("motor.mpy", "main.py")}


def test_a_damaged_or_missing_file_is_found_whatever_the_manifest_says(board):
    board.write({"motor.mpy": OLD["motor.mpy"][:-1] + b"?"})
    board.run("import os; os.remove('craft/wing.mpy')")
    assert flash(board, OLD).copied == ["motor.mpy", "craft/wing.mpy"]
    assert holds(board) == OLD | MINE


def test_a_scratch_root_leaves_the_flashed_program_alone(board):
    before = board.contents()
    flash(board, NEW, root="/scratch/run")
    assert holds(board).keys() - before.keys() == {f"scratch/run/{name}" for name in [*NEW, MANIFEST]}
    assert before.items() <= board.contents().items()


def test_a_module_can_become_a_package_and_a_module_again(tmp_path):
    board = UnixBoard(tmp_path)
    for files in ({"a.mpy": b"1"}, {"a/__init__.mpy": b"2", "a/b/c.mpy": b"3"}, {"a.mpy": b"4"}):
        flash(board, files)
        assert holds(board) == files


def test_any_name_and_any_size_arrive_intact(tmp_path):
    board, files = UnixBoard(tmp_path), {'it\'s "größe"\\{0}.mpy': b"\x03\x04"}
    files |= {f"{size}.mpy": random.Random(size).randbytes(size) for size in (0, 3072, 6144, 6145, 13000)}
    flash(board, files)
    assert holds(board) == files


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("pilot.py", "/pilot.py would be imported instead of the built pilot.mpy"),
        ("craft/__init__.py", "/craft/__init__.py would be imported instead"),
        ("motor/curve.csv", "/motor is a folder, which would be imported instead"),
        ("sensors/gyroscope.mpy", "/sensors/gyroscope.mpy was not put there by midge"),
        ("sensors", "/sensors is a file, where the build has a folder"),
        ("sensors.py", "/sensors.py would be hidden"),
        ("sensors/gyroscope.mpy/", "is a folder, where the build has a file"),
        (".midge", "/.midge is a file"),
    ],
)
def test_a_users_file_in_the_way_is_named_and_nothing_changes(board, path, words):
    board.write({path: b"mine"})
    before = board.disk.read_bytes()
    with pytest.raises(MidgeError, match=re.escape(words)):
        flash(board, NEW)
    assert board.disk.read_bytes() == before


def test_the_command_in_a_refusal_clears_the_way(board):
    board.write({"pilot.py": b"mine", "motor/curve.csv": b"mine"})
    with board.powered() as cable:
        with pytest.raises(MidgeError) as refusal, Connection(cable.port) as connection:
            install(connection, NEW)
        command = shlex.split(str(refusal.value).splitlines()[-1])
        subprocess.run([sys.executable, "-m", *command], check=True, stdin=subprocess.DEVNULL, timeout=60)
    flash(board, NEW)
    assert holds(board) == NEW | MINE


def test_files_copied_from_a_build_folder_are_midges(tmp_path):
    board, modules = UnixBoard(tmp_path), {name: OLD[name] for name in OLD if name != "main.py"}
    write_tree(modules, out := tmp_path / "out")
    board.write({str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*") if path.is_file()})
    flash(board, NEW)
    assert holds(board).keys() == {*NEW, "package.json"}


def test_on_fat_a_users_file_is_in_the_way_whatever_its_case(tmp_path):
    board = UnixBoard(tmp_path, FAT)
    board.write({"Motor.MPY": b"mine"})
    with pytest.raises(MidgeError, match=r"motor\.mpy was not put there by midge"):
        flash(board, NEW)


def test_a_manifest_cannot_make_a_flash_delete_anything_but_modules(board):
    board.write({MANIFEST: json.dumps({"version": 1, "files": [*OLD, *MINE, "/boot.py"]}).encode()})
    flash(board, NEW)
    assert holds(board) == NEW | MINE


def test_a_damaged_manifest_is_replaced_and_a_newer_one_is_refused(board):
    good = board.contents()
    board.write({MANIFEST: b'{"vers'})
    flash(board, OLD)
    assert board.contents() == good
    board.write({MANIFEST: b'{"version": 2}'})
    with pytest.raises(MidgeError, match="written by a newer midge"):
        flash(board, OLD)


def test_a_copy_from_mip_gets_a_note_if_it_is_hidden_and_a_refusal_if_it_could_run(board):
    def mip_install(*names):
        manifest = json.dumps({"version": 1, "files": names}).encode()
        board.write({f"lib/{name}": b"" for name in names} | {f"lib/{MANIFEST}": manifest})

    mip_install("craft/wing.mpy")
    assert flash(board, OLD).note.endswith(f"rm -r :/lib/craft :/lib/{MANIFEST}")
    mip_install("craft/wing.mpy", "other.mpy")
    with pytest.raises(MidgeError, match=r"/lib/other\.mpy would fail"):
        flash(board, NEW)
    assert what_runs(board) == "old"


def test_bytes_that_change_on_the_way_are_caught_before_the_switch(board):
    with board.powered() as cable, Connection(cable.port) as connection:
        cable.tamper = lambda data: re.sub(rb"(?<=[A-Za-z0-9]{30})A(?=[A-Za-z0-9]{30})", b"B", data)
        with pytest.raises(MidgeError, match="differs from what was sent"):
            install(connection, NEW)
    assert what_runs(board) == "old"
    flash(board, NEW)
    assert holds(board) == NEW | MINE


FILL = """
import os
os.mkdir('fill')
try:
    for number in range(1000):
        with open('fill/%d' % number, 'wb') as file:
            file.write(bytes(3000 if number < 12 else 30000 // number ** 2 * 150 + 200))
except OSError as error:
    print(error.errno)
"""


@both_kinds
def test_at_each_step_from_a_full_file_system_the_flash_is_refused_or_is_whole(tmp_path, kind):
    board = with_old_program(tmp_path, kind)
    assert board.run(FILL) == "28\n"
    assert flash(board, OLD).copied == []
    for number in range(12):
        try:
            flash(board, NEW)
            break
        except MidgeError as error:
            assert re.search(
                r"file system is too full: .* need [\d,]+ bytes .* mpremote rm", str(error).replace("`", "")
            )
        assert what_runs(board) == "old"
        board.run(f"import os; os.remove('fill/{number}')")
    assert number > 1
    assert what_runs(board) == "new"


def test_space_that_runs_out_unforeseen_gets_the_same_advice(board, monkeypatch):
    monkeypatch.setattr("midge_tools.device.board_files.BoardFiles.room", lambda *_: (1024, 1000))
    with pytest.raises(MidgeError, match=r"file system is full\. Delete files"):
        flash(board, NEW | {"huge.mpy": bytes(130_000)})
    assert what_runs(board) == "old"
    flash(board, NEW)
    assert holds(board) == NEW | MINE


def test_a_cut_at_any_exchange_leaves_the_old_program_or_the_new_and_a_second_flash_repairs_it(board):
    start = board.disk.read_bytes()
    with board.powered() as cable, Connection(cable.port) as connection:
        greeting = len(cable.sent)  # longer on a busy computer, so cuts are counted from its end
        install(connection, NEW)
        whole = bytes(cable.sent[greeting:])
    requests = [match.span() for match in re.finditer(rb"\x05A\x01.*?\x04", whole, re.DOTALL)]
    cuts = [end for _, end in requests] + [(begin + end) // 2 for begin, end in requests[::8]]
    outcomes, repairs = {}, {}  # by the state of the disk
    for cut in sorted(cuts):
        board.disk.write_bytes(start)
        with board.powered() as cable:
            with Connection(cable.port) as connection, pytest.raises(MidgeError, match="lost the board"):
                cable.cut_after = len(cable.sent) + cut
                install(connection, NEW)
            cable.plug_in()
            with Connection(cable.port) as connection:
                greeting = len(cable.sent)
                left = board.disk.read_bytes()
                if left in outcomes:
                    continue
                install(connection, NEW)
            repairs[left] = len(cable.sent) - greeting
        assert holds(board) == NEW | MINE
        board.disk.write_bytes(left)
        running = {name: content for name, content in holds(board).items() if not name.startswith(".midge/")}
        outcomes[left] = "old" if running == OLD | MINE else "new" if running == NEW | MINE else "mixed"
    assert re.fullmatch(r"(old ){8,}(new )+", " ".join(outcomes.values()) + " ")
    all_staged = [state for state, outcome in outcomes.items() if outcome == "old"][-1]
    assert repairs[all_staged] < len(whole) - sum(map(len, NEW.values()))


@both_kinds
@pytest.mark.long
def test_a_loss_of_power_at_any_file_operation_never_mixes_the_programs(tmp_path, kind):
    board, film = with_old_program(tmp_path, kind), tmp_path / "film"
    with board.powered(film=str(film)) as cable, Connection(cable.port) as connection:
        install(connection, NEW)
    size, frames = board.disk.stat().st_size, film.read_bytes()
    outcomes = []
    for state in dict.fromkeys(frames[start : start + size] for start in range(0, len(frames), size)):
        ages = set()
        for entry in ENTRIES:
            board.disk.write_bytes(state)
            if kind == FAT and "main.py" not in board.contents():  # in the middle of its rename
                entry = "pilot, main"
            ages.add(what_runs(board, entry))
        (outcome,) = ages
        outcomes.append(outcome)

        board.disk.write_bytes(state)
        left = board.contents()
        modules = {name: content for name, content in left.items() if name.endswith(".mpy")}
        assert modules.items() <= OLD.items() or modules.items() <= NEW.items()
        flash(board, NEW)
        assert holds(board) == NEW | MINE
    assert re.fullmatch(r"(old ){8,}(new ){15,}", " ".join(outcomes) + " ")

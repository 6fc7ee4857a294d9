"""`midge build`'s import root."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from compiled import build_for_unix, micropython, needs_unix_port, write
from midge_host.runtimes.backends import PICO
from midge_tools.compiler.sources import FIRMWARE, Sources, firmware_files
from midge_tools.errors import MidgeError
from midge_tools.packaging.build import build
from midge_tools.packaging.program import check
from midge_tools.packaging.tree import MANIFEST, write_tree

COUNTER = '''
    from midge.subset import tick


    class Counter:
        """Counts."""

        count: int

        def __init__(self, start: int) -> None:
            self.count = start

        @tick
        def step(self) -> None:
            self._add(
                1,
            )

        def _add(self, amount: int) -> None:
            self.count += amount

    def fail():
        raise ValueError("line 22")
'''


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@needs_unix_port
def test_the_root_can_hold_the_whole_library(tmp_path):
    root = build_for_unix(write(tmp_path, counter=COUNTER), tmp_path / "out", library=True)
    script = """
        from counter import Counter
        from midge.control.rotor_lag import RotorLag
        from midge.subset import floats
        counter = Counter(4)
        counter.step()
        print(counter.count, floats(1), RotorLag(1, 0.02, 0.001).step(floats([1.0])))
    """
    assert micropython(root, script) == "5 array('f', [0.0]) True\n"


@needs_unix_port
def test_tracebacks_keep_the_sources_line_numbers(tmp_path):
    root = build_for_unix(write(tmp_path, counter=COUNTER), tmp_path / "out")
    script = "import counter, sys\ntry:\n counter.fail()\nexcept ValueError as e:\n sys.print_exception(e, sys.stdout)"
    assert 'File "counter.py", line 22' in micropython(root, script)


@needs_unix_port
def test_a_package_keeps_its_name_and_its_relative_imports(tmp_path):
    entry = write(
        tmp_path,
        craft__loop="""
            from midge.subset import tick
            from . import gains

            @tick
            def f(x: int) -> int:
                return gains.K * x
        """,
        craft__gains="K = 6",
        craft____init__="",
    )
    assert micropython(build_for_unix(entry, tmp_path / "out"), "from craft.loop import f; print(f(7))") == "42\n"


@needs_unix_port
def test_an_import_with_a_fallback_is_followed(tmp_path):
    source = """
        try:
            import ustruct as struct
            from micropython import const
        except ImportError:
            import struct
            def const(x):
                return x
        from midge.subset import tick

        OFFSET = const(1)

        @tick
        def f(data: bytes) -> int:
            return struct.unpack_from(">h", data, OFFSET)[0]
    """
    root = build_for_unix(write(tmp_path, portable=source), tmp_path / "out")
    assert micropython(root, "from portable import f; print(f(bytes([0, 255, 254])))") == "-2\n"


@pytest.mark.long
def test_another_copy_of_the_firmware_builds_to_the_same_bytes(tmp_path):
    copy = shutil.copytree(FIRMWARE, tmp_path / "midge")
    assert build(check(Sources(firmware_files(copy))), PICO) == build(check(Sources(firmware_files())), PICO)


@needs_unix_port
def test_long_chains_and_sums_build(tmp_path):
    chain = "".join(f"    elif n == {i}:\n        n = {3 * i}\n" for i in range(1, 400))
    total = " + ".join(["n"] * 400)
    source = f"from midge.subset import tick\n@tick\ndef f(n: int) -> int:\n    if n < 0:\n        n = 0\n{chain}"
    root = build_for_unix(write(tmp_path, long=f"{source}    return {total}\n"), tmp_path / "out")
    assert micropython(root, "from long import f; print(f(399))") == f"{3 * 399 * 400}\n"


def test_the_image_holds_only_what_ticks_reach(tmp_path):
    unused = COUNTER + "\n    def unused(x: float) -> float:\n        from math import sin\n        return sin(x)\n"
    small, same = (
        build(check(Sources([write(tmp_path / name, counter=text)])), PICO)
        for name, text in (("a", COUNTER), ("b", unused))
    )
    assert small.files["_midge_image.mpy"] == same.files["_midge_image.mpy"]
    assert small.native_modules == ["counter"]


@pytest.mark.long
def test_builds_are_the_same_whatever_the_folder_the_cache_or_the_hash_seed(tmp_path):
    for name in ("1", "2"):
        folder = tmp_path / name
        shutil.copytree(Path(__file__).parents[1] / "programs", folder)
        subprocess.run(
            [sys.executable, "-m", "midge_host", "build", "tour.py", "--board", "pico", "--out", "out"],
            env={**os.environ, "MIDGE_CACHE": str(folder / "cache"), "PYTHONHASHSEED": name},
            cwd=folder,
            check=True,
        )
    assert contents(tmp_path / "1" / "out") == contents(tmp_path / "2" / "out")


@needs_unix_port
@pytest.mark.parametrize("other", [COUNTER, "from midge.subset import tick\n@tick\ndef step() -> None: pass"])
def test_a_module_refuses_the_image_of_another_program(tmp_path, other):
    root = build_for_unix(write(tmp_path, counter=COUNTER), tmp_path / "out")
    shutil.copy(build_for_unix(write(tmp_path, other=other), tmp_path / "old") / "other.mpy", root)
    script = """
        import counter
        try:
            import other
        except ImportError as error:
            print(error, counter.Counter(3).count)
    """
    assert micropython(root, script) == "this module is of another build 3\n"


def test_a_second_build_runs_no_compiler(tmp_path, monkeypatch):
    file = write(tmp_path, counter=COUNTER)
    first = build(check(Sources([file])), PICO)
    monkeypatch.delattr(subprocess, "run")
    assert build(check(Sources([file])), PICO) == first


def test_a_build_replaces_the_last_one_and_leaves_other_files(tmp_path):
    write_tree({"old/a.mpy": b"a", "kept.mpy": b"1"}, tmp_path)
    (tmp_path / "main.py").write_text("mine")
    write_tree({"kept.mpy": b"2"}, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.mpy", "main.py", MANIFEST, "package.json"]
    assert (tmp_path / "kept.mpy").read_bytes() == b"2"


def test_a_manifest_cannot_make_a_build_delete_anything_else(tmp_path):
    write(tmp_path, out__main="")
    (tmp_path / "other.mpy").touch()
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"version": 1, "files": ["../other.mpy", "main.py"]}))
    write_tree({"a.mpy": b""}, tmp_path / "out")
    assert (tmp_path / "other.mpy").exists()
    assert (tmp_path / "out" / "main.py").exists()


@pytest.mark.parametrize(
    ("existing", "words"),
    [
        ("a/b.py", "would import this instead"),
        ("a", "in the way"),
        (MANIFEST, "damaged"),
        ("package.json", "no build wrote"),
    ],
)
def test_a_folder_that_cannot_take_the_build_is_left_as_it_was(tmp_path, existing, words):
    (tmp_path / existing).parent.mkdir(exist_ok=True)
    (tmp_path / existing).write_text("mine")
    with pytest.raises(MidgeError, match=words):
        write_tree({"first.mpy": b"", "a/b.mpy": b""}, tmp_path)
    assert contents(tmp_path) == {existing: b"mine"}


def test_the_firmware_imports_unbuilt_on_micropython():
    needing_a_chip = ("midge.drivers.", "midge.loop.")  # the SITL benches run these
    modules = [module for module in Sources(firmware_files()).modules if not module.startswith(needing_a_chip)]
    script = f"import {', '.join(modules)}\nfrom midge.subset import floats\nprint(floats([0.1])[0])"
    assert micropython(FIRMWARE.parent, script) == "0.1\n"

"""macOS, Windows and Arm, as far as x86-64 Linux can show: with the platform faked, and by cross-compiling."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from availability import needs_posix
from command_line import midge
from compiled import needs_chip_tools
from midge_host.runtimes import machines
from midge_tools.compiler.emit import entry_symbol
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.sources import Sources
from midge_tools.errors import UnavailableError
from midge_tools.packaging.program import check
from midge_tools.packaging.tree import listed_files, manifest
from midge_tools.targets import host_system as _host_system
from midge_tools.targets import unix_port as _unix_port
from midge_tools.targets.back_ends.llvm import find_llvm

TESTS = Path(__file__).parent
TOUR = TESTS / "tools" / "programs" / "tour.py"


@pytest.fixture
def pretend(monkeypatch):
    def to_be(system, machine):
        monkeypatch.delenv("MIDGE_MICROPYTHON", raising=False)
        monkeypatch.setattr(platform, "machine", lambda: machine)
        monkeypatch.setattr(_host_system, "sysconfig", SimpleNamespace(get_platform=lambda: "win-amd64"))
        for module in (_host_system, _unix_port):
            monkeypatch.setattr(module, "sys", SimpleNamespace(platform=system, stderr=sys.stderr))

    return to_be


@pytest.fixture
def offline(monkeypatch, tmp_path, pretend):
    async def download(*arguments):
        raise OSError("no route")

    pretend("linux", "x86_64")
    monkeypatch.setattr(_unix_port, "cache_directory", lambda: tmp_path)
    monkeypatch.setattr(_unix_port, "_download", download)


def python(*arguments, cwd=TESTS.parent, **variables):
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    kept = {name: value for name, value in os.environ.items() if name not in ("MIDGE_MICROPYTHON", "CI")}
    environment = kept | {"PYTHONPATH": path, **variables}
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("system", "machine", "name"),
    [("darwin", "arm64", "macOS on arm64"), ("win32", "AMD64", "Windows on AMD64"), ("linux", "aarch64", "on aarch64")],
)
def test_where_there_is_no_unix_port_the_system_is_named_and_nothing_is_fetched(
    pretend, monkeypatch, system, machine, name
):
    pretend(system, machine)
    monkeypatch.setattr(_unix_port, "_install", lambda prefix: pytest.fail("it tried to download"))
    assert not _unix_port.loads_native_code()
    for need in (_unix_port.find_micropython, _unix_port.require_native_code):
        with pytest.raises(UnavailableError, match=name):
            need()


def test_the_demo_flies_on_windows_in_any_folder_and_says_what_it_left_out(tmp_path):
    demo = python("-m", "as_windows", "midge_host", "demo", cwd=tmp_path)
    assert demo.returncode == 0, demo.stderr
    assert re.match(r"Not flying in MicroPython: .*Windows", demo.stdout)
    assert "Explored" in demo.stdout
    assert "same bits" not in demo.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_the_demo_flies_offline_and_says_what_it_left_out(offline):
    demo = midge("demo")
    assert demo.exit_code == 0
    assert re.match(r"Not flying in MicroPython: cannot install .*no route", demo.stdout)
    assert "Explored" in demo.stdout


def test_the_demo_does_not_pass_over_a_micropython_that_the_user_named(pretend, monkeypatch, tmp_path):
    pretend("linux", "x86_64")
    monkeypatch.setenv("MIDGE_MICROPYTHON", str(tmp_path / "missing"))
    demo = midge("demo")
    assert (demo.exit_code, demo.stdout) == (1, "")
    assert "MIDGE_MICROPYTHON is" in demo.stderr


def test_a_runtime_that_was_asked_for_is_not_replaced_offline(offline):
    result = midge("crosscheck", "--on", "cpython", "--on", "micropython")
    assert result.exit_code == 1
    assert "no route" in result.stderr


def test_a_cross_check_says_that_it_leaves_micropython_out(offline):
    result = midge("crosscheck", TESTS.parent / "examples" / "complementary.py")
    assert result.exit_code == 0
    assert re.search(r"Leaving out micropython: .*no route", result.stderr)


@pytest.mark.long
def test_every_test_is_collected_on_windows():
    collected = python("-m", "as_windows", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider")
    assert collected.returncode == 0, collected.stdout[-3000:]


NEEDY_TESTS = """
import pytest
from midge_tools.targets import unix_port as _unix_port

async def download(*arguments):
    raise OSError("no route")
_unix_port._download = download

@pytest.mark.unix_port
def test_marked(): pass

def test_unmarked(): _unix_port.find_micropython()

def test_broken(): assert 1 == 2
"""


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="CI's rule is for x86-64 Linux")
@pytest.mark.parametrize(
    ("runner", "ci", "reason", "summary"),
    [
        ([], "", "no route", "1 failed, 2 skipped"),
        ([], "true", "no route", "2 failed, 1 error"),
        (["as_windows"], "true", "Windows", "1 failed, 2 skipped"),
    ],
)
def test_a_missing_unix_port_skips_tests_except_where_ci_could_install_it(tmp_path, runner, ci, reason, summary):
    (tmp_path / "test_needy.py").write_text(NEEDY_TESTS)
    options = ["-q", "-ra", "--disable-plugin-autoload", "-p", "availability", "-o", "markers=unix_port"]
    result = python("-m", *runner, "pytest", *options, cwd=tmp_path, CI=ci, MIDGE_CACHE=str(tmp_path))
    assert reason in result.stdout
    assert result.stdout.splitlines()[-1].startswith(summary + " in"), result.stdout


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_uses_the_layout_of_a_windows_environment_and_no_posix_command():
    command = ["make", "--dry-run", "--always-make", "--no-print-directory", "OS=Windows_NT", "demo", "test"]
    planned = subprocess.check_output(command, cwd=TESTS.parent, text=True, env={"PATH": os.environ["PATH"]})
    assert {line.split()[0] for line in planned.splitlines()} == {"python", '".venv/Scripts/python"', "echo"}
    assert "-m midge_host demo" in planned
    assert "'" not in planned  # cmd would pass it on


def test_a_manifest_cannot_name_a_file_outside_its_folder_in_windows_spelling():
    names = ["a/b.mpy", "..\\c.mpy", "a\\..\\..\\c.mpy", "C:/c.mpy", "C:c.mpy", "\\c.mpy", "/c.mpy"]
    assert listed_files(manifest(names), "here") == {"a/b.mpy"}


def test_a_name_that_a_redirected_outputs_code_page_lacks_is_escaped(tmp_path):
    (tmp_path / "idle.py").write_text("from midge.subset import tick\n@tick\ndef f() -> None: pass\n")
    arguments = ["build", "idle.py", "--board", "pico", "--bytecode", "--out", "\N{GREEK SMALL LETTER SIGMA}"]
    built = python("-m", "midge_host", *arguments, cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert built.returncode == 0, built.stderr
    assert "\\u03c3" in built.stdout


def llvm(tool, *arguments):
    llc = Path(find_llvm().paths["llc"]).resolve()
    return subprocess.check_output([llc.with_name(llc.name.replace("llc", tool)), *arguments], text=True)


@needs_chip_tools
@pytest.mark.long
@pytest.mark.parametrize(
    ("system", "machine", "kind"),
    [
        ("darwin", "arm64", "Mach-O arm64"),
        ("darwin", "x86_64", "Mach-O 64-bit x86-64"),
        ("win32", "AMD64", "COFF-x86-64"),
    ],
)
def test_the_host_library_exports_what_is_called_and_needs_only_the_systems_own_libraries(
    pretend, system, machine, kind
):
    program = check(Sources([TOUR]))
    loader = Path(machines.__file__).read_text("utf-8")
    expected = {
        *re.findall(r"(?:_library\.|else self._bound\(.)(mg_\w+)", loader),
        *map(entry_symbol, range(len(program.code.entries))),
    }
    pretend(system, machine)
    library = program.library(Layout(8))
    headers = llvm("llvm-readobj", "--file-headers", "--needed-libs", library)
    assert f"Format: {kind}" in headers
    needed = re.search(r"NeededLibraries \[(.*?)\]", headers, re.DOTALL)[1].split()
    if system == "win32":
        exported = set(re.findall(r"Name: (\w+)", llvm("llvm-readobj", "--coff-exports", library)))
        assert all(re.fullmatch(r"api-ms-win-crt-.*|KERNEL32\.dll|ntdll\.dll", name) for name in needed)
    else:
        exported = set(re.findall(r" _(\w+)", llvm("llvm-objdump", "--macho", "--exports-trie", library)))
        assert {name for name in needed if "library" not in name} == {"/usr/lib/libSystem.B.dylib"}
        assert "dynamically looked up" not in llvm("llvm-nm", "-m", "--undefined-only", library)
    assert "mg_call" in expected
    assert expected <= exported
    if machine == "arm64":  # Apple silicon loads no unsigned code, and a fused operation would change the bits
        assert "LC_CODE_SIGNATURE" in llvm("llvm-objdump", "--macho", "--private-headers", library)
        assert not re.search(r"\bfn?m(add|sub|la|ls)\b", llvm("llvm-objdump", "--disassemble", library))


def fake_llvm(folder, description, tools=("clang", "llc", "llvm-mc")):
    folder.mkdir(parents=True)
    for tool in tools:
        (folder / tool).write_text(f"#!/bin/sh\necho {description}\n")
        (folder / tool).chmod(0o700)
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MIDGE_LLVM", raising=False)
    return tmp_path


@needs_posix
def test_llvm_is_found_where_the_manual_builds_it(home, monkeypatch):
    (prefix,) = set(
        re.findall(
            r"INSTALL_PREFIX=\$HOME/([\w-]+)", (TESTS.parent / "docs/how-to/set-up-a-computer.md").read_text("utf-8")
        )
    )
    monkeypatch.setenv("PATH", "")
    built = fake_llvm(home / prefix / "bin", "LLVM version 22.1.8 xtensa")
    assert {Path(path).parent for path in find_llvm().paths.values()} == {built}


@needs_posix
def test_unsuitable_tools_earlier_on_the_path_are_passed_over(home, monkeypatch):
    folders = [
        fake_llvm(home / "apple", "Apple clang version 22.0.0", ["clang"]),
        fake_llvm(home / "broken", "; exit 1"),
        fake_llvm(home / "homebrew", "Homebrew LLVM version 22.1.8 x86", ["llc", "llvm-mc"]),
        fake_llvm(home / "newer", "LLVM version 23.1.0 xtensa"),
        fake_llvm(home / "right", "LLVM version 22.1.8 xtensa"),
    ]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    assert {Path(path).parent for path in find_llvm().paths.values()} == {home / "right"}

"""Finding and installing MicroPython's Unix port."""

import subprocess
import sys

import pytest
import rattler

from availability import needs_posix
from midge_tools.errors import MidgeError
from midge_tools.targets.unix_port import find_micropython


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MIDGE_CACHE", str(tmp_path))
    monkeypatch.delenv("MIDGE_MICROPYTHON", raising=False)
    return tmp_path


def test_the_module_prints_the_path_of_a_working_micropython():
    find_micropython()  # which skips this test where there is none
    path = subprocess.check_output([sys.executable, "-m", "midge_tools.targets.unix_port"], text=True).strip()
    name = subprocess.check_output([path, "-c", "import sys; print(sys.implementation.name)"], text=True)
    assert name == "micropython\n"


@needs_posix
def test_the_users_own_program_is_taken_or_refused_but_never_replaced(empty_cache, monkeypatch):
    program = empty_cache / "mine"
    monkeypatch.setenv("MIDGE_MICROPYTHON", str(program))
    with pytest.raises(MidgeError, match=r"MIDGE_MICROPYTHON is .*mine"):
        find_micropython()
    program.touch(mode=0o755)
    assert find_micropython() == program


def test_a_failed_download_says_what_to_do_and_leaves_nothing(empty_cache, monkeypatch):
    async def offline(*arguments, **options):
        raise OSError("no route")

    monkeypatch.setattr(rattler, "solve", offline)
    with pytest.raises(MidgeError, match=r"no route.*check the network, or set MIDGE_MICROPYTHON"):
        find_micropython()
    assert not list(empty_cache.glob("micropython*"))


def test_an_install_that_loses_a_race_uses_the_winners_and_later_calls_are_silent(empty_cache, monkeypatch, capsys):
    async def solve(*arguments, **options):
        return []

    async def install(records, target, alternative_target_prefix, **options):
        for prefix, text in ((target, "loser"), (alternative_target_prefix, "winner")):
            (prefix / "bin").mkdir(parents=True)
            (prefix / "bin" / "micropython").touch(mode=0o755)
            (prefix / "bin" / "micropython").write_text(text)

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    assert [find_micropython().read_text() for _ in range(2)] == ["winner", "winner"]
    assert len(capsys.readouterr().err.splitlines()) == 1

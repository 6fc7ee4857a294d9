"""Files appear whole, or what was there stays."""

import errno
import os

import pytest

from midge_tools.staging import staged, write_files


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_files_replace_their_namesakes_and_leave_the_others(tmp_path):
    write_files(tmp_path / "new", {"a": b"1", "b": b"2"})
    write_files(tmp_path / "new", {"a": b"3", "in/c": b"4"})
    assert contents(tmp_path / "new") == {"a": b"3", "b": b"2", "in": False, "in/c": b"4"}


def test_a_disk_that_fills_at_the_last_file_changes_nothing(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"1", "b": b"2"})

    def fsync(descriptor):
        if os.fstat(descriptor).st_size > 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        write_files(tmp_path, {"a": b"3", "b": b"44"})
    assert contents(tmp_path) == {"a": b"1", "b": b"2"}


def test_an_interruption_leaves_no_trace(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path, ["a"]) as staging:
        (staging / "a").write_bytes(b"half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(0o600)
    write_files(tmp_path, {"a": b"1"})
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600

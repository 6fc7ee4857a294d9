"""A new runtime runs the source as it is now, though an earlier one in the process imported it."""

import importlib
import os
import sys

import pytest

from compiled import write
from midge_host import Runtime

AMPLIFIER = """
    from knobs import volume
    from midge.subset import tick

    GAIN = 2 * volume.LEVEL

    class Amplifier:
        @tick
        def gain(self) -> float:
            return GAIN
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield write(tmp_path, amplifier=AMPLIFIER, echo=AMPLIFIER, knobs____init__="", knobs__volume="LEVEL = 1.0")
    for name in ("amplifier", "echo", "knobs", "knobs.volume"):
        sys.modules.pop(name, None)


def turn_up(source):
    """With the same size and time, as a script's quick edit has."""
    file = source.parent / "knobs" / "volume.py"
    before = file.stat()
    file.write_text("LEVEL = 4.0")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def gain(runtime, name="amplifier"):
    return runtime.call(runtime.module(name).Amplifier().gain)


@pytest.mark.parametrize("name", ["cpython", "native"])
def test_each_runtime_keeps_to_the_source_that_it_started_with(source, name):
    with Runtime(name, source) as first:
        assert gain(first) == 2.0
        turn_up(source)
        with Runtime(name, source) as second:
            assert (gain(second), gain(first)) == (8.0, 2.0)


def test_two_programs_both_see_an_edit_to_a_module_that_they_share(source):
    for expected in (2.0, 8.0):
        for name in ("amplifier", "echo"):
            with Runtime("native", source.with_stem(name)) as runtime:
                assert gain(runtime, name) == expected
        turn_up(source)


def test_a_module_that_you_imported_is_reloaded(source, monkeypatch):
    monkeypatch.syspath_prepend(source.parent)
    amplifier = importlib.import_module("amplifier")
    for expected in (2.0, 8.0):
        with Runtime("native", amplifier) as runtime:
            assert runtime.call(amplifier.Amplifier().gain) == expected
        turn_up(source)

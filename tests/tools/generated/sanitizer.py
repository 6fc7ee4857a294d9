"""A runtime whose ticks run under AddressSanitizer and UndefinedBehaviorSanitizer, in a process of their own.

It needs clang-22 with its sanitizers' libraries: zig has none for addresses.
"""

import mmap
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

from availability import TOOLS_ARE_REQUIRED
from midge_host.runtimes.direct import Direct
from midge_host.runtimes.linkage import Linkage
from midge_tools.cache import cached_file, package_digest
from midge_tools.compiler.emit import entry_symbol, library_source
from midge_tools.compiler.layout import Layout, round_up
from midge_tools.targets.toolchain import C_DIRECTORY

_CLANG = "clang-22"
_ADDRESS, _SIZE = 0x2000_0000_0000, 1 << 24  # of the shared memory, in a part that AddressSanitizer leaves to programs
_START = _ADDRESS + _SIZE // 2
_GAP = 1024  # poisoned bytes between objects
# Unoptimised, so that every access in the C is made. The checks on pointers would double the time to compile.
_FLAGS = [
    "-O0", "-w", "-fPIC", "-ffp-contract=off", "-fno-math-errno", "-ftrivial-auto-var-init=pattern",
    "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize=null,alignment,pointer-overflow,function",
    "-fno-sanitize-recover=all", "-fsanitize-address-outline-instrumentation", "-fno-sanitize-address-use-after-scope",
    "-fsanitize-address-use-after-return=never", f"-I{C_DIRECTORY}", f"-DADDRESS={_ADDRESS}",
]  # fmt: skip


class SanitizerError(Exception):
    """With the sanitizer's report."""


@cache
def has_sanitizer():
    if sys.platform != "linux" or not shutil.which(_CLANG):
        return False
    return any(Path(_clang("-print-resource-dir").strip()).glob("lib/*/libclang_rt.asan*"))


class Sanitized(Direct):
    def __init__(self, program, modules, float_size=8):
        layout = Layout(8, float_size)
        self._folder = tempfile.TemporaryDirectory()
        source, library = (Path(self._folder.name, name) for name in ("program.c", "program.so"))
        source.write_text(library_source(program.code, layout), encoding="utf-8")
        _clang(*_FLAGS, "-shared", source, _built(C_DIRECTORY / "elementary.c", "-c"), "-lm", "-o", library)
        super().__init__(Linkage(program, modules, layout), _Machine(library))

    def close(self):
        self._machine.close()
        self._folder.cleanup()


class _Machine:
    """The other process takes the commands of sanitizer.c, and starts again after a report."""

    def __init__(self, library):
        self._file = os.memfd_create("objects")
        os.ftruncate(self._file, _SIZE)
        self._memory = mmap.mmap(self._file, _SIZE)
        self._command = [_built(Path(__file__).with_suffix(".c")), library, str(self._file), str(_SIZE)]
        self._process, self._slots, self._end = None, None, _START
        self._unsent, self._report = [], ""

    @contextmanager
    def working(self):
        if not self._process:
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            options = {"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
            self._process = subprocess.Popen(self._command, pass_fds=[self._file], env=options, **pipes)
        self._unsent, self._end = [f"poison {_START} {self._end - _START}"], _START
        yield

    def serve(self, slots):
        self._slots = slots

    def allocate(self, size):
        address = self._end
        self._end += round_up(size, 8) + _GAP
        self._unsent.append(f"unpoison {address} {size}")
        self.write(address, bytes(size))
        return address

    def address_of(self, variable):
        return int(self._ask(f"find {variable}"))

    def read(self, address, size):
        if size and not _START <= address < self._end:
            return bytes(map(int, self._ask(f"read {address} {size}").split()))
        return self._memory[address - _ADDRESS : address - _ADDRESS + size]

    def write(self, address, data):
        if _START <= address < self._end:
            self._memory[address - _ADDRESS : address - _ADDRESS + len(data)] = data
        else:
            self._unsent += (f"write {at} {byte}" for at, byte in enumerate(data, address))

    def caller(self, entry, frame, globals_):
        def call():
            reply = self._ask(f"call {entry_symbol(entry)} {frame} {globals_}")
            while reply.startswith(b"?"):
                try:
                    command = f"answer {self._slots.answer(*map(int, reply[1:].split()))}"
                except SanitizerError:
                    raise
                except Exception as error:
                    command = f"raise {self._slots.word(error)}"
                reply = self._ask(command)
            if reply.startswith(b"!"):
                raise self._slots.value(int(reply[1:]))
            return reply

        return call

    def measures(self):
        return {}

    def close(self):
        if self._process:
            self._process.communicate()
        self._memory.close()
        os.close(self._file)

    def _ask(self, command):
        if not self._process:
            raise SanitizerError(self._report)
        process, commands, self._unsent = self._process, [*self._unsent, command, ""], []
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), "\n".join(commands).encode())
        if reply := process.stdout.readline():
            return reply.rstrip(b"\n")
        self._process = None
        self._report = process.communicate()[1].decode()[:1500] or f"exit status {process.returncode}"
        raise SanitizerError(self._report)


@cache
def _built(source, *options):
    inputs = [_clang("--version"), *_FLAGS, package_digest(C_DIRECTORY), source.read_bytes()]
    return cached_file("sanitized", inputs, lambda output: _clang(*_FLAGS, *options, source, "-o", output))


def _clang(*arguments):
    run = subprocess.run([_CLANG, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


needs_sanitizer = pytest.mark.skipif(
    not TOOLS_ARE_REQUIRED and not has_sanitizer(), reason="Debian's clang-22 and libclang-rt-22-dev are not installed"
)

"""A MicroPython interpreter that holds some files and runs what it is told, and the Unix port as one."""

import os
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from midge_tools.errors import MidgeError
from midge_tools.targets.unix_port import find_micropython

_UNIX_HEAP = "4M"  # 16 times a Pico's; counting the bytes in use takes time in proportion
_DONE, _QUESTION = "\x04", "\x05"

# Each line of input is one string of code. The answer is what it printed, a mark, its traceback, and a mark.
# Code that prints a question calls `serve` again, which returns the reply.
_UNIX_SERVER = f"""
import sys
def serve():
    for line in sys.stdin:
        if line[0] == {_QUESTION!r}:
            return line[1:]
        try:
            exec(eval(line), globals())
            print({_DONE!r})
        except BaseException as error:
            print({_DONE!r})
            sys.print_exception(error, sys.stdout)
        print({_DONE!r})
serve()
"""

# Answers requests of one size, with no parsing, until one starts with 0.
_UNIX_LOCKSTEP = """
def lockstep(function, request, read=sys.stdin.buffer.readinto, write=sys.stdout.buffer.write):
    body = memoryview(request)[1:]
    write(b'.')
    while read(request) and request[0]:
        write(function(body))
lockstep({function}, bytearray({size} + 1))
"""


class Console(Protocol):
    def execute(self, code: str) -> str:
        """Run the code, and give what it printed."""

    def put(self, data: bytes) -> None:
        """Make the bytes the global `data`."""

    def get(self, expression: str) -> bytes: ...

    def close(self) -> None: ...


class UnixConsole:
    def __init__(self, files: dict[str, bytes]) -> None:
        program = find_micropython()
        self.on_question: Callable[[str], str] | None = None  # which may use the console meanwhile
        self._resources = ExitStack()
        self._lockstep: tuple[str, int] | None = None  # the function that is being served, and its request's size
        self._folder = Path(self._resources.enter_context(TemporaryDirectory(prefix="midge-")))
        for name, content in files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)
        self._process = subprocess.Popen(
            [program, "-X", f"heapsize={_UNIX_HEAP}", "-c", _UNIX_SERVER],
            cwd=self._folder,
            env={"MICROPYPATH": ".frozen"},  # with the working folder, which comes first
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C is for this process to handle
        )

    def execute(self, code: str) -> str:
        self._start(code)
        return self._finish()

    def exchange(self, function: str, request: bytearray, reply_size: int) -> bytes:
        """Call a function from bytes to bytes, which must not raise. Repeating it costs one trip over the pipes."""
        if self._lockstep != (function, len(request)):
            self._start(_UNIX_LOCKSTEP.format(function=function, size=len(request)))
            self._receive(1)
            self._lockstep = function, len(request)
        self._send(b"\1" + request)
        return self._receive(reply_size)

    def put(self, data: bytes) -> None:
        (self._folder / "data.bin").write_bytes(data)
        self.execute("with open('data.bin', 'rb') as file: data = file.read()")

    def get(self, expression: str) -> bytes:
        self.execute(f"reply = {expression}\nwith open('data.bin', 'wb') as file: file.write(reply)")
        return (self._folder / "data.bin").read_bytes()

    def close(self) -> None:
        with self._resources, suppress(BrokenPipeError), self._process:
            self._process.kill()

    def _start(self, code: str) -> None:
        if self._lockstep:
            self._send(bytes(1 + self._lockstep[1]))
            self._lockstep = None
            self._finish()
        self._send(f"{code!a}\n".encode())

    def _finish(self) -> str:
        printed, traceback = self._answer(), self._answer()
        if traceback:
            raise _failure(traceback)
        return printed

    def _send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            while data:
                data = data[os.write(self._process.stdin.fileno(), data) :]
        except BrokenPipeError:
            pass  # the answer says why

    def _receive(self, size: int) -> bytes:
        """Past the text stream, whose buffer is empty between answers."""
        assert self._process.stdout
        data = b""
        while len(data) < size:
            if not (more := os.read(self._process.stdout.fileno(), size - len(data))):
                raise MidgeError(f"MicroPython ended with status {self._process.wait()}")
            data += more
        return data

    def _answer(self) -> str:
        assert self._process.stdout
        text = ""
        while not text.endswith(_DONE + "\n"):
            if not (line := self._process.stdout.readline()):
                raise MidgeError(f"MicroPython ended with status {self._process.wait()}: {text.strip()}")
            printed, mark, question = line.partition(_QUESTION)
            if mark and self.on_question:
                self._send(f"{_QUESTION}{self.on_question(question)}\n".encode())
                line = printed
            text += line
        return text.removesuffix(_DONE + "\n")


def _failure(traceback: str) -> MidgeError:
    *frames, reason = traceback.strip().splitlines()
    return MidgeError(f"MicroPython raised {reason.strip()}" + "".join(f" ({frame.strip()})" for frame in frames[-1:]))

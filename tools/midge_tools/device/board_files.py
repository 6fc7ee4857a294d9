"""A board's file system, seen from the host. Paths are absolute."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import groupby
from posixpath import join, split
from typing import Any

from midge_tools.device.connection import Connection
from midge_tools.errors import MidgeError

FOLDER = "folder"
_BYTES_AT_ONCE = 6144
_FILES_AT_ONCE = 10  # so that each answer comes in time
_SWITCH_SECONDS = 1800.0  # the emulator takes a second to rename each of 200 files, and more on a busy computer


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def on_board_source(name: str) -> str:
    return files("midge_tools.device.on_board").joinpath(name).read_text("utf-8")


def _batches(names: list[str]) -> Iterator[list[str]]:
    return (names[start : start + _FILES_AT_ONCE] for start in range(0, len(names), _FILES_AT_ONCE))


class BoardFiles:
    def __init__(self, connection: Connection) -> None:
        self.port = connection.port
        self._connection = connection
        connection.execute(on_board_source("files.py"))

    def look(self, paths: Iterable[str]) -> dict[str, str]:
        """For each of the paths that exists, FOLDER or the digest of the file."""
        found: dict[str, str] = {}
        for folder, group in groupby(sorted(map(split, set(paths))), key=lambda parts: parts[0]):
            for names in _batches([name for _, name in group]):
                answers = self._evaluate(f"_look({folder!r}, {names!r})")
                found |= {join(folder, name): answer for name, answer in zip(names, answers, strict=True) if answer}
        return found

    def names(self, folder: str) -> list[str]:
        """Of the files and folders directly in it."""
        return list(self._evaluate(f"os.listdir({folder!r})"))

    def walk(self, folder: str) -> set[str]:
        """Every file under the folder."""
        return set(self._evaluate(f"_walk({folder!r})"))

    def room(self, root: str) -> tuple[int, int]:
        """The bytes in a block, and the number of free blocks."""
        status = self._evaluate(f"os.statvfs({root!r})")
        return status[1], status[4]

    def sizes(self, paths: Iterable[str]) -> list[int]:
        batches = _batches(sorted(paths))
        return [size for some in batches for size in self._evaluate(f"[os.stat(path)[6] for path in {some!r}]")]

    def read(self, path: str) -> bytes:
        self._connection.execute(f"with open({path!r}, 'rb') as file: data = file.read()")
        return self._connection.get("data")

    def write(self, path: str, content: bytes) -> Iterator[int]:
        """Yields the size of each part as it is written."""
        for start in range(0, len(content) or 1, _BYTES_AT_ONCE):
            part = content[start : start + _BYTES_AT_ONCE]
            opening = f"file = open({path!r}, 'wb')\n" if start == 0 else ""
            closing = "\nfile.close()" if start + len(part) == len(content) else ""
            self._connection.put(part)
            self._connection.execute(f"{opening}file.write(data){closing}")
            yield len(part)

    def make_folder(self, path: str) -> None:
        self._connection.execute(f"os.mkdir({path!r})")

    def remove(self, paths: Iterable[str]) -> None:
        for doomed in _batches(sorted(paths)):
            self._connection.execute(f"for path in {doomed!r}: os.remove(path)")

    def remove_folder_if_empty(self, path: str) -> None:
        self._connection.execute(f"if _is_folder({path!r}) and not os.listdir({path!r}): os.rmdir({path!r})")

    def run_whole(self, staged: str, path: str) -> None:
        """Rename a script and run it, deaf to Ctrl-C: only a loss of power stops it."""
        self._connection.execute(f"_run_whole({staged!r}, {path!r})", _SWITCH_SECONDS)

    def _evaluate(self, expression: str) -> Any:
        answer = self._connection.execute(f"print({expression})")
        try:
            return ast.literal_eval(answer)
        except (ValueError, SyntaxError):
            raise MidgeError(
                f"{self.port}: the board's answer was garbled ({answer[:60]!r}). "
                "If boot.py starts something that prints, stop that; then run the command again"
            ) from None

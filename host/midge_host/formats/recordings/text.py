"""The lines of a plain or gzipped text file."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from midge_host.formats.recordings.errors import LogError

LONGEST_LINE = 65_536  # characters
_GZIP_MARK = b"\x1f\x8b"


class TextFile:
    """Streams lines, and knows how far it has come."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._size = 0
        self._file: io.BufferedReader | None = None

    @property
    def fraction_read(self) -> float:
        if self._file is None or self._size == 0:
            return 0.0
        return 1.0 if self._file.closed else min(self._file.tell() / self._size, 1.0)

    def lines(self) -> Iterator[str]:
        number = 0
        try:
            with self.path.open("rb") as file:
                self._file = file
                self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0
                data = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MARK) else file
                with io.TextIOWrapper(data, encoding="utf-8-sig", errors="replace") as text:
                    while line := text.readline(LONGEST_LINE + 1):
                        number += 1
                        if "\0" in line or len(line) > LONGEST_LINE:
                            raise self._not_text(number, line)
                        yield line
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            cause = f"the gzip data is damaged or cut short ({error}); copy the file again"
            raise LogError(self.path, number + 1, cause) from error
        except OSError as error:
            raise LogError(self.path, None, f"cannot read the log: {error.strerror}") from error

    def _not_text(self, number: int, line: str) -> LogError:
        if "\0" not in line:
            return LogError(self.path, number, f"the line is over {LONGEST_LINE} characters; a log has a sample a line")
        cause = "this is binary data or UTF-16, not UTF-8 text; save or export the log as CSV in UTF-8"
        if number > 1:
            cause = "the line holds binary data; delete it if the logger damaged it, or export the log as CSV in UTF-8"
        return LogError(self.path, number, cause)

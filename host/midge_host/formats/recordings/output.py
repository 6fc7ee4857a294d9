"""Writes a text file so that it appears whole or not at all."""

import errno
import gzip
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from midge_tools.errors import MidgeError
from midge_tools.staging import staged


@contextmanager
def reporting_failure_to_write(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"the folder {path.parent} does not exist" if error.errno == errno.ENOENT else error.strerror
        raise MidgeError(f"{path}: cannot write the output: {cause}") from error


@contextmanager
def whole_file(path: Path) -> Iterator[Callable[[str], None]]:
    """Gives a function that appends text. A name ending in .gz is gzipped."""
    with ExitStack() as staging:
        with reporting_failure_to_write(path):
            if path.is_dir():  # which Windows would call a lack of permission
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            draft, target = path, Path(os.path.realpath(path))
            if path.is_file() or not path.exists():  # a device or a pipe, such as /dev/null, is never replaced
                draft = staging.enter_context(staged(target.parent, [target.name])) / target.name
            file = draft.open("wb")

        def write(text: str) -> None:
            with reporting_failure_to_write(path):
                file.write(gzip.compress(text.encode(), 1, mtime=0) if path.suffix == ".gz" else text.encode())

        try:
            yield write
            with reporting_failure_to_write(path):
                file.close()
                staging.close()
        finally:
            with suppress(OSError):  # the failure that brought us here is the one to report
                file.close()

"""Writes files so that each appears whole, and a failure leaves what was there before. Errors are OSError."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staged(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """An empty folder in which to write those files. Unless the block raises, they then move into `folder`, in order.

    Every byte is on the disk before the first file is replaced, so a full disk changes nothing.
    """
    with TemporaryDirectory(dir=folder, prefix=".midge-", ignore_cleanup_errors=True) as staging:
        yield Path(staging)
        for name in names:
            with Path(staging, name).open("rb+") as file:
                os.fsync(file.fileno())
            if (folder / name).is_file():
                shutil.copymode(folder / name, Path(staging, name))
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, name).replace(folder / name)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """A name may have folders in it. They, and `folder`, are made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    with staged(folder, contents) as staging:
        for name, content in contents.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)

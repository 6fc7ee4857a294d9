"""Build products kept on disk under the hash of all that they were made from."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from midge_tools.errors import MidgeError
from midge_tools.staging import staged


def cache_directory() -> Path:
    """$MIDGE_CACHE, else the user's cache folder. It may not exist yet, and is safe to delete."""
    return Path(os.environ.get("MIDGE_CACHE") or platformdirs.user_cache_dir("midge")).expanduser().absolute()


def content_hash(inputs: Iterable[str | bytes]) -> str:
    """A name for `inputs` that changes with their content, their order and where one ends."""
    digest = hashlib.sha256()
    for item in inputs:
        data = item.encode() if isinstance(item, str) else item
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()[:32]


@functools.cache
def package_digest(folder: Path) -> str:
    """Of the code and settings under one of midge's own folders, as they were when this was first asked."""
    inputs: list[str | bytes] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith((".py", ".c", ".h", ".S", ".toml"))):
            path = Path(parent, name)
            inputs += [str(path).removeprefix(str(folder)), path.read_bytes()]
    return content_hash(inputs)


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """An empty folder on the cache's file system, so that what is made there can be renamed into place."""
    parent = cache_directory() / "scratch"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise _unwritable(error) from error
    with scratch as name:
        yield Path(name)


def cache_entry(name: str, inputs: Iterable[str | bytes], keeps_name: bool = False) -> Path:
    """Where the file made from `inputs` is, or would be."""
    product = Path(name)
    hashed = cache_directory() / product.stem / content_hash(inputs)
    return hashed / name if keeps_name else hashed.with_suffix(product.suffix)


def cached_file(
    name: str, inputs: Iterable[str | bytes], make: Callable[[Path], object], keeps_name: bool = False
) -> Path:
    """The file made from `inputs`. On a miss, `make` writes it at the path given, in a folder of its own.

    The file appears by one rename, so an interrupted build leaves no entry, and processes that race each
    put the same whole file there.
    """
    entry = cache_entry(name, inputs, keeps_name)
    if os.path.exists(entry):  # noqa: PTH110 (Path.exists raises on a folder that cannot be read)
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with staged(entry.parent, [entry.name]) as staging:
            make(staging / name)
            (staging / name).replace(staging / entry.name)
    except OSError as error:
        # Windows will not replace a file that is open, as it is if another process made it first.
        if not os.path.exists(entry):  # noqa: PTH110
            raise _unwritable(error) from error
    return entry


def cached_bytes(name: str, inputs: Iterable[str | bytes], make: Callable[[], bytes]) -> bytes:
    """The bytes made from `inputs`. `make` is called only on a miss."""
    return cached_file(name, inputs, lambda path: path.write_bytes(make())).read_bytes()


def cached_source(module: str, source: str) -> Path:
    """A file from which generated Python can be imported under that name."""
    return cached_file(f"{module}.py", [source], lambda path: path.write_text(source, "utf-8"), keeps_name=True)


def replace_entry(name: str, inputs: Sequence[str | bytes], content: bytes) -> None:
    """For an entry that its reader may find outdated, since it depends on more than `inputs`."""
    with suppress(OSError):
        cache_entry(name, inputs).unlink()
    cached_file(name, inputs, lambda path: path.write_bytes(content))


def _unwritable(error: OSError) -> MidgeError:
    return MidgeError(
        f"{cache_directory()}: cannot write the build cache ({error.strerror}); set MIDGE_CACHE to another folder"
    )

"""A build as a folder: its files, the manifest that lists them, and the package.json that mip reads."""

import json
import os
import re
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path, PurePosixPath, PureWindowsPath

from midge_tools.errors import MidgeError
from midge_tools.staging import write_files

MANIFEST = "midge-build.json"  # lists a build's files, so that the next one removes only those
_MANIFEST_VERSION = 1
_PACKAGE = "package.json"
_LIBRARY_COPY = re.compile(r"_(\w+_)?midge\.mpy")


class DamagedManifestError(MidgeError):
    """The file is no manifest of any version."""


def manifest(names: Iterable[str], is_flashed: bool = False) -> bytes:
    return _json({"version": _MANIFEST_VERSION, "files": sorted(names), **({"flashed": True} if is_flashed else {})})


def own_manifest_name(names: Iterable[str]) -> str | None:
    """A name for the manifest of these files that no other build's has. None for a build of a midge that had none."""
    return next((name.removesuffix(".mpy") + ".json" for name in names if _LIBRARY_COPY.fullmatch(name)), None)


def listed_files(content: bytes, place: object) -> set[str]:
    """The modules in a manifest. Whatever it says, they are .mpy files under its own folder."""
    remedy = "delete it with the build that it lists"
    try:
        fields = json.loads(content)
        if fields["version"] != _MANIFEST_VERSION:
            raise MidgeError(f"{place}: written by a newer midge; {remedy}")
        names = [PurePosixPath(name) for name in fields["files"]]
    except (ValueError, KeyError, TypeError):
        raise DamagedManifestError(f"{place}: damaged; {remedy}") from None
    return {str(name) for name in names if name.suffix == ".mpy" and _stays_inside(PureWindowsPath(name))}


def _stays_inside(name: PureWindowsPath) -> bool:
    """Windows has every way out of a folder that other systems have, and backslashes and drives as well."""
    return not name.anchor and ".." not in name.parts


def write_tree(files: dict[str, bytes], directory: Path) -> None:
    """Put the files in the folder, in place of an earlier build's. Other files there are left alone."""
    try:
        earlier = _earlier_files(directory)
        _check_way_is_clear(files, directory)
        write_files(directory, files | {_PACKAGE: _package(files), MANIFEST: manifest(files)})
        for stale in (directory / name for name in earlier - set(files)):
            stale.unlink(missing_ok=True)
            if stale.parent.is_dir() and not any(stale.parent.iterdir()):
                os.removedirs(stale.parent)  # or it would be imported as an empty package
    except OSError as error:
        raise MidgeError(f"{error.filename or directory}: cannot write the build ({error.strerror})") from None


def _earlier_files(directory: Path) -> set[str]:
    path = directory / MANIFEST
    return listed_files(path.read_bytes(), path) if path.is_file() else set()


def _check_way_is_clear(names: Iterable[str], directory: Path) -> None:
    for name in names:
        if (source := (directory / name).with_suffix(".py")).exists():
            raise MidgeError(f"{source}: MicroPython would import this instead of the built {name}; build elsewhere")
    for target in (directory / name for name in [*names, _PACKAGE, MANIFEST]):
        if target.is_dir() or any(parent.is_file() for parent in target.parents):
            raise MidgeError(f"{target}: a file or folder is in the way; build elsewhere")
    if (package := directory / _PACKAGE).exists() and not _is_ours(package.read_bytes()):
        raise MidgeError(f"{package}: no build wrote this file, and this one would overwrite it; build elsewhere")


def _package(names: Collection[str]) -> bytes:
    """The manifest is installed too, so that `midge flash` can tell what mip put on a board."""
    urls = [[own_manifest_name(names) or MANIFEST, MANIFEST], *([name, name] for name in sorted(names))]
    return _json({"version": version("midge"), "urls": urls})


def _is_ours(package: bytes) -> bool:
    try:
        fields = json.loads(package)
        return set(fields) == {"version", "urls"} and any(url[1:] == [MANIFEST] for url in fields["urls"])
    except (ValueError, TypeError, KeyError):
        return False


def _json(fields: object) -> bytes:
    return (json.dumps(fields, indent=1) + "\n").encode()

"""What a board already holds of a program, and which of the user's files stand in the program's way."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import join

from midge_tools._compiler.rewrite import IMAGE_MODULE
from midge_tools._device.board_files import FOLDER, BoardFiles, digest
from midge_tools._errors import MidgeError
from midge_tools._tree import MANIFEST, DamagedManifestError, listed_files

_MIP_ROOT = "/lib"
_SHOWN_OBSTACLES = 5


@dataclass(frozen=True)
class Survey:
    """Names are relative to the root."""

    changed: list[str]
    stale: list[str]  # the last build's modules that this one lacks
    new_folders: int


def survey(board: BoardFiles, files: dict[str, bytes], root: str, guard: bytes) -> Survey:
    """Compare the files with the board's, by hash. The manifest there says only which of those are midge's."""
    earlier = _listed(board, root)
    stems = [name.removesuffix(".mpy") for name in files if name.endswith(".mpy")]
    folders = folders_of(files)
    names = {*files, *earlier, *folders, *stems, *(f"{stem}.py" for stem in [*stems, *folders])}
    seen = board.look(join(root, name) for name in names)
    found = {name: seen[join(root, name)] for name in names if join(root, name) in seen}
    changed = [name for name, content in files.items() if found.get(name) != digest(content)]
    stale = sorted(name for name in earlier - set(files) if found.get(name, FOLDER) != FOLDER)

    obstacles: dict[str, str] = {}
    for name in changed:
        if found.get(name) == FOLDER:
            obstacles[name] = "is a folder, where the build has a file"
        elif name in found and name.endswith(".mpy") and name not in earlier and not _is_library(name):
            obstacles[name] = "was not put there by midge, and the build would overwrite it"
    for folder in folders:
        if found.get(folder, FOLDER) != FOLDER:
            obstacles[folder] = "is a file, where the build has a folder"
        elif folder not in found and f"{folder}.py" in found:
            obstacles[f"{folder}.py"] = f"would be hidden by the built package {folder}"
    for stem in stems:
        if found.get(f"{stem}.py", FOLDER) not in (FOLDER, digest(guard)):
            obstacles[f"{stem}.py"] = f"would be imported instead of the built {stem}.mpy"
        if found.get(stem) == FOLDER:
            inside = board.walk(join(root, stem))
            if not inside or inside - {join(root, name) for name in stale}:
                obstacles[stem] = f"is a folder, which would be imported instead of the built {stem}.mpy"
    if obstacles:
        raise _in_the_way(board.port, {join(root, name): why for name, why in sorted(obstacles.items())})
    return Survey(changed, stale, len(folders - set(found)))


def check_mip_copy(board: BoardFiles, names: Iterable[str]) -> str | None:
    """A note on a build that mip put in /lib. It is refused if any of it could run with the new image."""
    if not (there := {_top_level(name) for name in _listed(board, _MIP_ROOT)}):
        return None
    paths = sorted(board.look(join(_MIP_ROOT, name) for name in {*there, MANIFEST}))
    removal = _removal(board.port, paths)
    ours = {_top_level(name).removesuffix(".mpy") for name in names}
    if exposed := [path for path in paths if path.rpartition("/")[2].removesuffix(".mpy") not in ours]:
        raise MidgeError(
            f"{board.port}: {_MIP_ROOT} holds another build, from mip, and its {exposed[0]} would run with this "
            f"build's native code. Nothing was changed. Remove that build, then flash again:\n  {removal}"
        )
    return f"{_MIP_ROOT} holds another build, from mip, which this one hides. To free its space:\n  {removal}"


def folders_of(names: Iterable[str]) -> set[str]:
    return {str(parent) for name in names for parent in PurePosixPath(name).parents} - {".", "/"}


def _listed(board: BoardFiles, root: str) -> set[str]:
    path = join(root, MANIFEST)
    if board.look([path]).get(path, FOLDER) == FOLDER:
        return set()
    try:
        return listed_files(board.read(path), f"{board.port}: {path}")
    except DamagedManifestError:
        return set()  # so no file is deleted, and none of unknown origin is overwritten


def _top_level(name: str) -> str:
    return name.partition("/")[0]


def _is_library(name: str) -> bool:
    return _top_level(name) in ("midge", f"{IMAGE_MODULE}.mpy")


def _in_the_way(port: str, obstacles: dict[str, str]) -> MidgeError:
    lines = [f"{port}: {path} {why}" for path, why in obstacles.items()]
    if len(lines) > _SHOWN_OBSTACLES:
        lines[_SHOWN_OBSTACLES:] = [f"{port}: and {len(lines) - _SHOWN_OBSTACLES} more"]
    them = "it" if len(obstacles) == 1 else "them"
    lines.append(f"Nothing was changed. Rename {them}, or keep a copy and remove {them}, then flash again:")
    return MidgeError("\n".join([*lines, f"  {_removal(port, obstacles)}"]))


def _removal(port: str, paths: Iterable[str]) -> str:
    return shlex.join(["mpremote", "connect", port, "rm", "-r", *(f":{path}" for path in paths)])

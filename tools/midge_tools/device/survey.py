"""What a board already holds of a program, and which of the user's files stand in the program's way."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import join

from midge_tools.device.board_files import FOLDER, BoardFiles, digest
from midge_tools.device.builds import Installed, removal_command
from midge_tools.errors import MidgeError
from midge_tools.packaging.home import is_library_file
from midge_tools.packaging.tree import MANIFEST, own_manifest_name

_SHOWN_OBSTACLES = 5


@dataclass(frozen=True)
class Survey:
    """Names are relative to the root."""

    changed: list[str]
    stale: list[str]  # the last build's modules that this one lacks
    new_folders: int


def survey(board: BoardFiles, files: dict[str, bytes], root: str, guard: bytes, builds: list[Installed]) -> Survey:
    """Compare the files with the board's, by hash. The manifests there say only whose those are."""
    earlier = {name for build in builds if build.is_replaced_by(files) for name in (*build.files, build.manifest)}
    others = {name for build in builds if not build.is_replaced_by(files) for name in build.files}
    own = own_manifest_name(files)
    if own and any(build.manifest == MANIFEST and not build.is_replaced_by(files) for build in builds):
        library = join(root, own.removesuffix(".json") + ".mpy")
        if board.look([library]):  # this program is there, but a copy of another's folder has overwritten its manifest
            earlier |= set(files)
    earlier -= others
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
        elif name in found and name.endswith(".mpy") and name not in earlier and not is_library_file(name):
            origin = "belongs to another build" if name in others else "was not put there by midge"
            obstacles[name] = f"{origin}, and the build would overwrite it"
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


def folders_of(names: Iterable[str]) -> set[str]:
    return {str(parent) for name in names for parent in PurePosixPath(name).parents} - {".", "/"}


def _in_the_way(port: str, obstacles: dict[str, str]) -> MidgeError:
    lines = [f"{port}: {path} {why}" for path, why in obstacles.items()]
    if len(lines) > _SHOWN_OBSTACLES:
        lines[_SHOWN_OBSTACLES:] = [f"{port}: and {len(lines) - _SHOWN_OBSTACLES} more"]
    them = "it" if len(obstacles) == 1 else "them"
    lines.append(f"Nothing was changed. Rename {them}, or keep a copy and remove {them}, then flash again:")
    return MidgeError("\n".join([*lines, f"  {removal_command(port, obstacles)}"]))

"""The builds on a board, by their manifests: which a flash replaces, and which it must leave working."""

import json
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from posixpath import join

from midge_tools.device.board_files import FOLDER, BoardFiles
from midge_tools.errors import MidgeError
from midge_tools.packaging.home import is_library_file
from midge_tools.packaging.tree import MANIFEST, DamagedManifestError, listed_files, own_manifest_name

_MIP_ROOT = "/lib"


@dataclass(frozen=True)
class Installed:
    """Names are relative to its root."""

    manifest: str
    content: bytes
    files: set[str]

    def is_replaced_by(self, names: Iterable[str]) -> bool:
        """A flash replaces the last flash, its own program however that came, and a build that cannot share a board."""
        is_flashed = "flashed" in json.loads(self.content)
        return is_flashed or own_manifest_name(self.files) in (None, own_manifest_name(names))


def installed_builds(board: BoardFiles, root: str) -> list[Installed]:
    """One with a damaged manifest is left out, so no file is deleted, and none of unknown origin is overwritten."""
    if root != "/" and board.look([root]).get(root) != FOLDER:
        return []
    paths = (join(root, name) for name in board.names(root) if name == MANIFEST or name.endswith("_midge.json"))
    builds = []
    for path in sorted(path for path, kind in board.look(paths).items() if kind != FOLDER):
        content = board.read(path)
        try:
            builds.append(Installed(path.rpartition("/")[2], content, listed_files(content, f"{board.port}: {path}")))
        except DamagedManifestError:
            continue
    return builds


def check_mip_builds(board: BoardFiles, names: Collection[str]) -> str | None:
    """A note on the builds in /lib that these files would hide. One that they would only half hide is refused."""
    builds, ours, notes = installed_builds(board, _MIP_ROOT), _modules(names), []
    for build in builds:
        if own_manifest_name(build.files) not in (None, own_manifest_name(names)) and not ours & _modules(build.files):
            continue
        # What a build that can share a board also lists, such as the package `midge`, is not this one's to remove.
        others = (one for one in builds if one is not build and own_manifest_name(one.files))
        own = {_top(name) for name in build.files} - {_top(name) for one in others for name in one.files}
        paths = sorted(board.look(join(_MIP_ROOT, name) for name in {*own, build.manifest}))
        removal = removal_command(board.port, paths)
        if exposed := [path for path in paths if _modules([path.rpartition("/")[2]]) & (_modules(build.files) - ours)]:
            raise MidgeError(
                f"{board.port}: {_MIP_ROOT} holds another build, from mip, which this one would partly hide, so "
                f"that its {exposed[0]} would fail. Nothing was changed. Remove it, then flash again:\n  {removal}"
            )
        notes.append(f"{_MIP_ROOT} holds a build from mip, which this one hides. To free its space:\n  {removal}")
    return "\n".join(notes) or None


def removal_command(port: str, paths: Iterable[str]) -> str:
    return shlex.join(["mpremote", "connect", port, "rm", "-r", *(f":{path}" for path in paths)])


def _modules(names: Iterable[str]) -> set[str]:
    """The user's top-level modules and packages."""
    return {_top(name).removesuffix(".mpy") for name in names if not is_library_file(name)}


def _top(name: str) -> str:
    return name.partition("/")[0]

"""Replaces the program on a board, so that an interruption at any point leaves the old one or the new one.

Changed files are staged in a folder of their own and verified, while the old program is still whole. One script then
switches over, and needs no more from the link. Against a loss of power it first puts a guard before each top-level
module: a .py file, which MicroPython prefers to the .mpy, and which finishes the switch when it is imported.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from posixpath import join

from midge_tools.device.board_files import FOLDER, BoardFiles, digest, on_board_source
from midge_tools.device.builds import check_mip_builds, installed_builds
from midge_tools.device.connection import BoardError, Connection
from midge_tools.device.survey import Survey, folders_of, survey
from midge_tools.errors import MidgeError
from midge_tools.packaging.home import IMAGE
from midge_tools.packaging.tree import MANIFEST, manifest, own_manifest_name

_STAGING = ".midge"
_SWITCH = "switch.py"  # from the moment that it has this name, the new program is the board's
_FOLDER_BLOCKS = 2  # littlefs keeps each folder in a pair
_SPARE_BLOCKS = 4  # for folders that outgrow their pair
_BLOCK_OVERHEAD = 8  # bytes of pointers in a littlefs block, on average
_INLINE_BYTES = 1024  # littlefs may keep a file up to this size in its folder's blocks
_NO_ROOM_FOR_BOTH = "There was no room for the old program beside the new one, so it was removed first."
_NO_SPACE = re.compile(r"OSError: (\[Errno )?28\b")
_MAKE_ROOM = "Delete files with `mpremote rm` (`mpremote tree -s` lists them), then flash again"

_GUARD = """# Left by a midge flash that lost power. It finishes that flash, and restarts MicroPython.
with open({path!r}) as file:
    code = file.read()
exec(code, {{}})
print("midge: finished an interrupted flash; restarting")
raise SystemExit
"""


@dataclass(frozen=True)
class Installation:
    """Names are relative to the root. The manifest is not among them."""

    copied: list[str]
    removed: list[str]
    note: str | None


def install(
    connection: Connection, files: dict[str, bytes], root: str = "/", progress: Callable[[float], None] = lambda _: None
) -> Installation:
    """Make `root` an import root that holds the files. A file that is no .mpy, such as main.py, is always replaced."""
    try:
        return _Installer(BoardFiles(connection), join("/", root.strip("/"))).install(files, progress)
    except BoardError as error:
        if _NO_SPACE.search(str(error)):
            raise MidgeError(f"{connection.port}: the board's file system is full. {_MAKE_ROOM}") from None
        raise


class _Installer:
    def __init__(self, board: BoardFiles, root: str) -> None:
        self._board = board
        self._root = root
        self._staging = join(root, _STAGING)
        self._switch = join(self._staging, _SWITCH)
        self._guard = _GUARD.format(path=self._switch).encode()

    def install(self, program: dict[str, bytes], progress: Callable[[float], None]) -> Installation:
        board = self._board
        if board.look([self._switch]):
            board.run_whole(self._switch, self._switch)
        files = program | {MANIFEST: manifest((name for name in program if name.endswith(".mpy")), is_flashed=True)}
        note = check_mip_builds(board, files) if self._root == "/" else None
        builds = installed_builds(board, self._root)
        for build in builds:
            if build.manifest == MANIFEST and not build.is_replaced_by(program):  # its folder was copied here
                files[str(own_manifest_name(build.files))] = build.content
        found = survey(board, files, self._root, self._guard, builds)

        if found.changed:
            script = join(self._staging, "plan")
            staged = {join(self._staging, _staged_name(name, files[name])): files[name] for name in found.changed}
            staged[script] = self._script(files, found)
            missing = self._reuse(staged)
            guards = [self._guard] * len(_guards([*files, *found.stale]))
            if self._make_room([*missing.values(), *guards], found):
                note = "\n".join(filter(None, [note, _NO_ROOM_FOR_BOTH]))
            self._send(missing, progress)
            board.run_whole(script, self._switch)
        else:
            self._reuse({})
        board.remove_folder_if_empty(self._staging)
        return Installation([name for name in found.changed if name in program], found.stale, note)

    def _reuse(self, staged: dict[str, bytes]) -> dict[str, bytes]:
        """Keep those of the files that an interrupted flash staged, delete its others, and give the ones to send."""
        left = self._board.walk(self._staging) - {self._staging}
        kept = {path for path, held in self._board.look(left & set(staged)).items() if held == digest(staged[path])}
        self._board.remove(left - kept)
        return {path: content for path, content in staged.items() if path not in kept}

    def _make_room(self, contents: list[bytes], found: Survey) -> bool:
        """Make the staging folder, if there is space for that, these files and the program's new folders.

        True if the old program had to go first.
        """
        board = self._board
        folders = sorted(folders_of([self._switch]))
        seen = board.look(folders)
        if blocked := [path for path, kind in seen.items() if kind != FOLDER]:
            raise MidgeError(f"{board.port}: {blocked[0]} is a file, where midge needs a folder; rename it")
        block_bytes, free_blocks = board.room(self._root)
        if not block_bytes:
            raise MidgeError(
                f"{board.port}: the board has no file system. An ESP32 that held other firmware must be wiped once: "
                "run `esptool erase-flash`, then flash with --firmware FILE"
            )
        blocks = sum(len(content) // (block_bytes - _BLOCK_OVERHEAD) + 1 for content in contents)
        blocks += (found.new_folders + len(folders) - len(seen)) * _FOLDER_BLOCKS + _SPARE_BLOCKS
        is_short = blocks > free_blocks
        if is_short and not self._give_up_old_program(found, blocks - free_blocks, block_bytes):
            raise MidgeError(
                f"{board.port}: the board's file system is too full: the changed files need {blocks * block_bytes:,} "
                f"bytes of space beside the old ones, and {free_blocks * block_bytes:,} are free. "
                f"The program on the board is as it was. {_MAKE_ROOM}"
            )
        for folder in folders:
            if folder not in seen:
                board.make_folder(folder)
        return is_short

    def _give_up_old_program(self, found: Survey, blocks: int, block_bytes: int) -> bool:
        """Only if the modules that the new one lacks are enough to free that many blocks."""
        stale = [join(self._root, name) for name in found.stale if name.endswith(".mpy")]
        if sum(-(-size // block_bytes) for size in self._board.sizes(stale) if size > _INLINE_BYTES) < blocks:
            return False
        # The image goes first, so that what is left of the program cannot start.
        images = (join(self._root, name) for name in [*found.changed, *found.stale] if name.endswith(f"{IMAGE}.mpy"))
        first = self._board.look(images)
        self._board.remove(first)
        self._board.remove(set(stale) - set(first))
        return True

    def _send(self, files: dict[str, bytes], progress: Callable[[float], None]) -> None:
        done, total = 0, sum(map(len, files.values()))
        for path, content in files.items():
            for count in self._board.write(path, content):
                done += count
                progress(done / total)
        self._verify(files)

    def _verify(self, files: dict[str, bytes]) -> None:
        held = self._board.look(files)
        for path, content in files.items():
            if held.get(path) != digest(content):
                raise MidgeError(
                    f"{self._board.port}: {path} differs from what was sent. Flash again; "
                    "if that fails too, suspect the cable or the board's flash memory"
                )

    def _script(self, files: dict[str, bytes], found: Survey) -> bytes:
        def placed(names: list[str]) -> list[str]:
            return [join(self._root, name) for name in names]

        moves = [(_staged_name(name, files[name]), join(self._root, name)) for name in found.changed]
        guards = _guards([*files, *found.stale])
        emptied = sorted(folders_of(found.stale), reverse=True)  # or they would be imported as empty packages
        arguments = (self._staging, moves, placed(found.stale), placed(guards), self._guard, placed(emptied))
        return f"{on_board_source(_SWITCH)}\nswitch{arguments!r}\n".encode()


def _staged_name(name: str, content: bytes) -> str:
    return digest(name.encode() + b"\0" + content)[:16]


def _guards(names: list[str]) -> list[str]:
    """The files that would be imported in the place of each top-level module and package."""
    modules = (name.partition("/") for name in names if name.endswith(".mpy"))
    return sorted({f"{top}/__init__.py" if inner else top.removesuffix(".mpy") + ".py" for top, _, inner in modules})

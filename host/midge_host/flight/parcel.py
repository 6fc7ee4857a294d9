"""A sortie with the user's files that it needs, for a computer that does not have them."""

import io
import os
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from midge_host.flight.sortie import Sortie
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import ClassName

_Place = tuple[str, ...]  # an absolute path's parts, in a form that any system can put under a folder


@dataclass(frozen=True)
class Parcel:
    """The files are unpacked at their whole paths under one folder, so they find each other as they did."""

    sortie: bytes  # pickled, with places for paths
    files: dict[_Place, bytes]
    working_folder: _Place

    @classmethod
    def of(cls, sortie: Sortie) -> "Parcel":
        _Packer(pickled := io.BytesIO()).dump(sortie)
        vehicle = sortie.flown_board.vehicle  # rooms, missions and conditions have been read already
        paths = [*own_sources(sortie), *([vehicle] if isinstance(vehicle, Path) else [])]
        try:
            return cls(pickled.getvalue(), {_place(path): path.read_bytes() for path in paths}, _place(Path()))
        except OSError as error:
            raise MidgeError(f"{error.filename}: {error.strerror}") from None

    def unpack(self, folder: Path) -> tuple[Sortie, Path]:
        """The sortie, and the folder to work in."""
        for place, content in self.files.items():
            folder.joinpath(*place[:-1]).mkdir(parents=True, exist_ok=True)
            folder.joinpath(*place).write_bytes(content)
        (working := folder.joinpath(*self.working_folder)).mkdir(parents=True, exist_ok=True)
        return _Unpacker(self.sortie, folder).load(), working


def own_sources(sortie: Sortie) -> Iterator[Path]:
    """The user's classes, drivers and models, with all that they import from their folders."""
    board = sortie.flown_board
    models = [[model.file] for part in board.parts.values() if isinstance(model := part.descriptor.model, ClassName)]
    for program in ([one.file for one in board.code.classes], board.driver_files, *models):
        modules = Sources(program).modules.values()
        yield from (module.path for module in modules if not module.is_firmware and module.file.is_file())


def _place(path: Path) -> _Place:
    """Links are not followed, since a module is imported by its link's name."""
    anchor, *parts = Path(os.path.normpath(path.absolute())).parts
    return *filter(None, ["".join(filter(str.isalnum, anchor))]), *parts


class _Packer(pickle.Pickler):
    def persistent_id(self, item: Any) -> _Place | None:
        return _place(item) if isinstance(item, Path) else None


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: bytes, folder: Path) -> None:
        super().__init__(io.BytesIO(pickled))
        self._folder = folder

    def persistent_load(self, place: _Place) -> Path:
        return self._folder.joinpath(*place)

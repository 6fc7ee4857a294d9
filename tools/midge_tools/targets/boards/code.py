"""The [code] table of a board file, which names the user's own controller, estimator and modes."""

from dataclasses import dataclass
from pathlib import Path

from midge_tools.errors import MidgeError
from midge_tools.settings import SettingsError, checked_table


@dataclass(frozen=True)
class ClassName:
    """A class in one of the user's files."""

    file: Path  # absolute
    name: str

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> "ClassName":
        """From `FILE.py:Class`, with a relative path taken from `folder`. The file must exist, and is not run."""
        path, _, name = (piece.strip() for piece in text.rpartition(":"))  # the last colon: a drive letter has one too
        if not (text.isprintable() and path.endswith(".py") and name.isidentifier()):
            raise MidgeError(f"{text!r} does not name a class; write FILE.py:Class, such as indi.py:Indi")
        file = (folder / path).resolve()
        if not file.is_file():
            raise MidgeError(f"{text!r} names the file {file}, which does not exist")
        return cls(file, name)

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}"


@dataclass(frozen=True)
class Code:
    """None stands for midge's own."""

    controller: ClassName | None = None
    estimator: ClassName | None = None
    modes: tuple[ClassName, ...] = ()

    @property
    def classes(self) -> tuple[ClassName, ...]:
        return tuple(one for one in (self.controller, self.estimator, *self.modes) if one)


def read_code(content: object, folder: Path) -> Code:
    given = checked_table(content, ("controller", "estimator", "modes"), "code")
    listed = given.pop("modes", [])
    modes = [read_class("code.modes", one, folder) for one in (listed if isinstance(listed, list) else [listed])]
    names = [mode.name for mode in modes]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SettingsError(f"code.modes names {twice} twice; each mode needs a name of its own")
    return Code(**{key: read_class(f"code.{key}", text, folder) for key, text in given.items()}, modes=tuple(modes))


def read_class(key: str, given: object, folder: Path) -> ClassName:
    if not isinstance(given, str):
        raise SettingsError(f'{key} is {given!r}; name a class in quotes, as "FILE.py:Class"')
    try:
        return ClassName.parse(given, folder)
    except MidgeError as error:
        raise SettingsError(f"{key}: {error}") from None

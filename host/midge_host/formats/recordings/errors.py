"""The error for a recording that cannot be read."""

from pathlib import Path

from midge_tools.errors import MidgeError


class LogError(MidgeError):
    """A recording is unreadable, ambiguous or implausible."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")
        self.line, self.cause = line, cause


class MissingColumnError(LogError):
    """No line of a file names all the columns that were asked for."""


def quote(text: str) -> str:
    """A cell as a message shows it: quoted, on one line, and short."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:40] + "…")

"""Reads a small text file whole."""

from pathlib import Path

from midge_tools.errors import MidgeError


def read_text(path: Path, most: int, too_large: str, error: type[MidgeError] = MidgeError) -> str:
    """UTF-8, with any line ending. One of over `most` characters is refused with the words `too_large`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
    except OSError as cause:
        raise error(f"{path}: {cause.strerror}") from None
    except UnicodeDecodeError:
        raise error(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > most:
        raise error(f"{path}: {too_large}")
    return text

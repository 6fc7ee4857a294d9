"""What a build found on disk, so that a later one can tell that nothing has changed without parsing anything."""

from collections.abc import Callable, Iterable
from importlib.util import decode_source
from pathlib import Path

from midge_tools.cache import content_hash

Observation = tuple[str, str, bool | str]  # the question, its absolute path, and the answer

_QUESTIONS: dict[str, Callable[[Path], bool | str]] = {
    "is_file": Path.is_file,
    "has_sources": lambda folder: any(folder.glob("*.py")),
    "text": lambda file: content_hash([decode_source(file.read_bytes())]),
}


class Observer:
    """Asks the file system, and keeps the answers. A file that was absent counts: a new one may shadow an import."""

    def __init__(self) -> None:
        self.observations: set[Observation] = set()

    def is_file(self, path: Path) -> bool:
        return self._ask("is_file", path)

    def has_sources(self, folder: Path) -> bool:
        return self._ask("has_sources", folder)

    def note_text(self, file: Path, text: str) -> None:
        """The text that was used, and not the file's now, so that an edit during a build is seen by the next."""
        self.observations.add(("text", str(file.absolute()), content_hash([text])))

    def _ask(self, question: str, path: Path) -> bool:
        answer = bool(_QUESTIONS[question](path))
        self.observations.add((question, str(path.absolute()), answer))
        return answer


def still_hold(observations: Iterable[Observation]) -> bool:
    try:
        return all(_QUESTIONS[question](Path(path)) == answer for question, path, answer in observations)
    except (OSError, SyntaxError, ValueError):
        return False

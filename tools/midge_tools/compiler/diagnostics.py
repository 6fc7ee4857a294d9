"""How the compiler says no."""

from collections.abc import Iterable
from dataclasses import dataclass

from midge_tools.errors import MidgeError


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int
    column: int  # from 1


@dataclass(frozen=True, order=True)
class Diagnostic:
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place.file}:{self.place.line}:{self.place.column}: {self.message}"


class Refusal(Exception):
    """One construct is outside the subset. Without a place, it takes that of the code being compiled."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place

    def diagnostic(self, otherwise: Place) -> Diagnostic:
        return Diagnostic(self.place or otherwise, self.message)


class AlreadyRefused(Exception):
    """This code depends on something that was refused, so there is nothing new to say about it."""


class SubsetError(MidgeError):
    """The program is outside the subset. The message has one `file:line:column: reason` line for each fault."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(set(diagnostics))
        super().__init__("\n".join(map(str, self.diagnostics)))

"""Gives a build's image and its copy of the library names of their own, so that builds can share a board."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

IMAGE = "_midge_image"  # as generated Python and C call it, until they are relocated

_Edit = tuple[int, int, str, str]  # the line from 1, the column in bytes, the old text and the new


def is_library_file(path: str) -> bool:
    """Whether it has a name that builds keep for their images and their copies of the library."""
    return bool(re.fullmatch(r"midge(/.*)?|_(\w+_)?midge(_image|-\w+)?\.mpy", path))


@dataclass(frozen=True)
class Home:
    """`label` is empty for the flight stack and for a vehicle, where names take RAM, and on a runtime."""

    label: str = ""

    @staticmethod
    def of_modules(names: list[str]) -> "Home":
        """It depends on no content, so that a new version of a program takes the place of the old one's files."""
        own = [name for name in names if name.partition(".")[0] != "midge"]
        return Home(min(own, default="").replace(".", "__"))

    @property
    def package(self) -> str:
        return f"_{self.label}_midge" if self.label else "_midge"

    @property
    def image(self) -> str:
        return f"{self.package}_image"

    def module(self, name: str) -> str:
        """The name by which the build imports it."""
        top, dot, rest = name.partition(".")
        return {"midge": self.package, IMAGE: self.image}.get(top, top) + dot + rest

    def relocated(self, source: str) -> str:
        """The Python with this build's names in its imports, and every line where it was."""
        if "midge" not in source:
            return source
        lines = source.encode().split(b"\n")
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        edits = [edit for node in ast.walk(tree) for edit in self._edits(node, lines)]
        for number, column, old, new in sorted(edits, reverse=True):
            line = lines[number - 1]
            if line.startswith(old.encode(), column):  # what is spelled otherwise goes through the facade
                lines[number - 1] = line[:column] + new.encode() + line[column + len(old.encode()) :]
        return b"\n".join(lines).decode()

    def _edits(self, node: ast.AST, lines: list[bytes]) -> Iterator[_Edit]:
        match node:
            case ast.ImportFrom(str(name), level=0) if self.module(name) != name:
                if start := re.compile(rb"from\s+").match(lines[node.lineno - 1], node.col_offset):
                    yield node.lineno, start.end(), name, self.module(name)
            case ast.Import(aliases):
                for alias in (alias for alias in aliases if self.module(alias.name) != alias.name):
                    top = alias.name.partition(".")[0]
                    binding = "" if alias.asname else f", {self.module(top)} as {top}"
                    yield alias.lineno, alias.col_offset, alias.name, self.module(alias.name) + binding
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(name)) as argument, *_]):
                yield argument.lineno, argument.col_offset + 1, name, self.module(name)

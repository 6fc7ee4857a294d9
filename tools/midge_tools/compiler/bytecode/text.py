"""Edits source as text, line for line, so that tracebacks from a board still give the source's line numbers."""

import ast
from collections import defaultdict

from midge_tools.compiler.sources import Module

_Position = tuple[int, int]  # line and column, from 0


class Text:
    """A module's lines, in UTF-8 as the syntax tree counts columns."""

    def __init__(self, module: Module) -> None:
        self._lines = module.text.encode().split(b"\n")
        self._replacements: dict[tuple[_Position, _Position], str] = {}
        self._touches: dict[tuple[_Position, _Position], str] = defaultdict(str)  # lost in a replaced statement
        self._after: dict[int, list[str]] = defaultdict(list)

    def replace(self, statement: ast.stmt, text: str) -> None:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        self._replacements[(first - 1, statement.col_offset), _end(statement)] = text

    def omit(self, decorator: ast.expr) -> None:
        """Leave out a decorator that has its line to itself."""
        line = decorator.lineno - 1
        self._replacements[(line, 0), (line, len(self._lines[line]))] = ""

    def extend(self, node: ast.stmt | ast.expr, text: str) -> None:
        """Write the text straight after the node."""
        self._touches[_end(node), _end(node)] += text

    def rename(self, node: ast.Attribute, name: str) -> None:
        line, end = _end(node)
        self._touches[(line, end - len(node.attr.encode())), (line, end)] = name

    def add_base(self, cls: ast.ClassDef, base: str) -> None:
        """Only to a class whose heading is plain."""
        heading, line = f"class {cls.name}:".encode(), cls.lineno - 1
        if self._lines[line].startswith(heading):
            self._touches[(line, len(heading) - 1), (line, len(heading) - 1)] = f"({base})"

    def follow(self, statement: ast.stmt, text: str) -> None:
        """Run the text after a statement at the top of the module."""
        self._after[_end(statement)[0] + 1].append(text)

    def unreplaced_lines(self) -> list[str]:
        """With the changes of `extend` and `rename` alone."""
        return [line.decode() for line in self._edited({})]

    def result(self) -> str:
        lines = self._edited(self._replacements)
        for number, texts in sorted(self._after.items(), reverse=True):
            is_free = number < len(lines) and lines[number].strip()[:1] in (b"", b"#")
            lines[number : number + is_free] = ["; ".join(texts).encode()]
        return b"\n".join(lines).decode() + "\n"

    def _edited(self, replacements: dict[tuple[_Position, _Position], str]) -> list[bytes]:
        lines, edits = list(self._lines), dict(replacements)
        for span, text in self._touches.items():
            if not any(start < span[1] <= end for start, end in replacements):
                edits[span] = text
        for ((first, start), (last, end)), text in sorted(edits.items(), reverse=True):
            edited = lines[first][:start] + text.encode() + lines[last][end:]
            lines[first : last + 1] = [edited] + [b""] * (last - first)
        return lines


def _end(node: ast.stmt | ast.expr) -> _Position:
    return (node.end_lineno or node.lineno) - 1, node.end_col_offset or 0

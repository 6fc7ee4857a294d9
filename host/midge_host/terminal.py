"""Tables and progress bars."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Names on the left, figures on the right; a figure that is None was not measured."""
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else str(cell)) for cell in row))
    Console(width=120).print(table)


@contextmanager
def progress_bar(description: str, is_wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the fraction done. The bar is drawn only on a terminal, and cleared at the end."""
    console = Console(file=sys.stderr)  # bound now, so that silencing a library does not hide the bar
    is_off = not (is_wanted and console.is_terminal)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=is_off) as progress:
        task = progress.add_task(description, total=None)
        yield lambda fraction: progress.update(task, total=1.0, completed=fraction)

"""Follows docs/tutorials/write-a-controller.md as its reader would, and writes the commands' output into it.

PYTHONPATH=tests python -m trials.controller_page
"""

import re
import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from command_line import midge

PAGE = Path(__file__).parents[2] / "docs/tutorials/write-a-controller.md"
BLOCKS = list(re.finditer(r"```(\w+)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
*_SIMULATED, ON_THE_BOARD = BLOCKS


def save_files():
    """A file's block starts with its name, in a comment. The last version of each is left."""
    for block in BLOCKS:
        _save(block)


def follow():
    """Does all that needs no board, in the working folder. Gives each `console` block with today's text for it."""
    transcripts = []
    for block in _SIMULATED:
        _save(block)
        if block[1] == "sh":
            for line in block[2].splitlines():
                run(line)
        elif block[1] == "console":
            prompt = block[2].splitlines()[0]
            transcripts.append((block, f"{prompt}\n{run(prompt.removeprefix('$ '))}"))
    return transcripts


def run(line, *more):
    result = midge(*shlex.split(line)[1:], *more)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


def _save(block):
    if block[1] in ("python", "toml"):
        Path(block[2].split()[1]).write_text(block[2], "utf-8")


if __name__ == "__main__":
    page = PAGE.read_text("utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        for block, text in reversed(follow()):
            page = page[: block.start(2)] + text + page[block.end(2) :]
    PAGE.write_text(page, "utf-8")

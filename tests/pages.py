"""Finds the programs and commands in a Markdown page, and runs them."""

import re
import runpy
import shlex

from midge_host import Runtime
from midge_host.cli import main
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check


def fenced(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(text):
    """The words after `midge`, of each command."""
    lines = [line for block in fenced(text, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("midge ")]


def run_example(code, folder):
    """It must run, any test in it must pass, and each of its ticks must compile."""
    file = folder / "example.py"
    file.write_text(code, "utf-8")
    is_for_a_board = "ticks_us" in code or "midge.drivers" in code
    names = vars(Runtime("cpython", file).module("example")) if is_for_a_board else runpy.run_path(file)
    for name, function in names.items():
        if name.startswith("test_"):
            for runtime in function.pytestmark[0].args[1]:
                function(runtime)
    if "@tick" in code:
        assert len(check(Sources([file])).code.entries) == code.count("@tick")


def parse_command(words):
    """Raises for a flag or a value that the command does not take."""
    name, *arguments = words
    assert main.get_command(None, name).make_context(name, arguments).args == []

"""An attribute keeps only the methods that it may name, and never fewer."""

import ast
import textwrap

import pytest

from midge_tools.compiler.bytecode.receivers import Receivers

CLASSES = """
    class Base: ...
    class Left(Base): ...
    class Right(Base): ...
    class Alone: ...
    class Shape(Protocol): ...
    class Failure(ValueError): ...
"""
MODES = {"Base", "Left", "Right"}


def classes_of_x(function, owner="Alone", in_library=True):
    classes = {node.name: node for node in ast.parse(textwrap.dedent(CLASSES)).body}
    receivers = Receivers(classes.values(), {})
    find = receivers.in_library if in_library else receivers.in_users_code
    known = find(ast.parse(function).body[0], classes[owner])
    return {node.name for node in receivers.of(ast.Name("x"), known)}


@pytest.mark.parametrize(
    ("function", "owner", "expected"),
    [
        ("def f(x: Alone): ...", "Alone", {"Alone"}),
        ("def f(x: 'Left | None'): ...", "Alone", MODES),
        ("def f(self): x = self", "Left", MODES),
        ("def f(self, y: Left): z, x = self, y", "Alone", MODES),
    ],
)
def test_a_name_that_is_bound_once_has_its_class_and_that_classs_relatives(function, owner, expected):
    assert classes_of_x(function, owner) == expected


@pytest.mark.parametrize(
    "function",
    [
        "def f(x): ...",
        "def f(x: Shape): ...",
        "def f(x: Failure): ...",
        "def f(x: 'Alone | Left'): ...",
        "def f(x: Alone, y): x = y",
        "def f(self, many):\n x = self\n for x in many: ...",
        "def f(self, many): x, *y, z = *many, self, self",
        "def f(x: Alone): return lambda x: x.begin()",
    ],
)
def test_any_other_name_may_be_anything(function):
    assert classes_of_x(function) == set()


def test_a_users_annotations_are_not_trusted():
    assert classes_of_x("def f(x: Alone): ...", in_library=False) == set()

"""The constructor of a @value class that has none, where it is not built. A build writes its own."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def add_constructor(cls: "Any") -> None:
    annotations = cls.__annotations__.items() if sys.implementation.name == "cpython" else _from_source(cls)
    names = [name for name, annotation in annotations if not _is_constant(cls, name, str(annotation))]
    parameters = "".join(", " + name + ("=cls." + name) * (name in cls.__dict__) for name in names)
    for index in range(1, len(names)):
        if names[index - 1] in cls.__dict__ and names[index] not in cls.__dict__:
            raise TypeError(cls.__name__ + "." + names[index] + " has no default, but follows a field with one")
    scope = {"cls": cls}
    exec("def __init__(self" + parameters + "): pass" + "".join("; self." + one + " = " + one for one in names), scope)
    cls.__init__ = scope["__init__"]


def _is_constant(cls: type, name: str, annotation: str) -> bool:
    return "ClassVar" in annotation or (name in cls.__dict__ and (name.isupper() or "Final" in annotation))


def _from_source(cls: type) -> "list[list[str]]":
    """MicroPython drops annotations, so they are read from the class's file."""
    module = sys.modules.get(cls.__module__) or __import__(cls.__module__)
    path = getattr(module, "__file__", "")
    if path.endswith(".py"):
        with open(path) as file:
            for line in file:
                if line.split("(")[0].split(":")[0].rstrip() == "class " + cls.__name__:
                    return _annotations_in(file)
    raise TypeError("MicroPython cannot see the fields of " + cls.__name__ + "; build its module, or write __init__")


def _annotations_in(lines: "Any") -> "list[list[str]]":
    found, indent, is_quoted, depth = [], 0, False, 0
    for line in lines:
        code = line.split("#")[0].rstrip()
        if code and not is_quoted and not depth:
            own = len(code) - len(code.lstrip())
            if not own:
                break
            indent = indent or own
            for statement in code.split(";") if own == indent and code[own] not in "\"'" else ():
                parts = statement.strip().split(":", 1)
                if len(parts) == 2 and all(one == "_" or one.isalpha() or one.isdigit() for one in parts[0]):
                    found.append(parts)
        quotes = line.count('"""') + line.count("'''")
        if not (is_quoted or quotes):
            depth += sum(int(one in "([{") - int(one in ")]}") for one in code)
        is_quoted ^= quotes % 2 == 1
    return found

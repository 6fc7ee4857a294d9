"""The constructor of a @value class that has none: compiled as if it were written, and added to its bytecode."""

import ast

from midge_tools.compiler.definitions import Class
from midge_tools.compiler.diagnostics import Refusal


def definition(cls: Class) -> ast.FunctionDef:
    """All of it lies on the class's first line."""
    fields = _fields(cls)
    defaults = [cls.assignments[name].value for name in fields if name in cls.assignments]
    for name in fields[len(fields) - len(defaults) :]:
        if name not in cls.assignments:
            reason = f"{cls.name}.{name} has no default, but follows a field with one; move it up"
            raise Refusal(reason, cls.module.place(cls.annotations[name]))
    stores = "".join(f"; self.{name} = {name}" for name in fields)
    (node,) = ast.parse(f"def __init__({', '.join(['self', *fields])}): pass{stores}").body
    assert isinstance(node, ast.FunctionDef)
    for part in ast.walk(node):
        ast.copy_location(part, cls.node)
    for parameter in node.args.args[1:]:
        parameter.annotation = cls.annotations[parameter.arg]
    node.args.defaults = list(filter(None, defaults))
    return node


def statement(cls: Class) -> str:
    """One line, so that those after it keep their numbers."""
    fields = [parameter.arg for parameter in cls.methods["__init__"].positional[1:]]
    parameters = [f"{name}={cls.name}.{name}" if name in cls.assignments else name for name in fields]
    stores = " or ".join(f"setattr(self, {name!r}, {name})" for name in fields)
    return f"{cls.name}.__init__ = lambda {', '.join(['self', *parameters])}: {stores or None}"


def _fields(cls: Class) -> list[str]:
    """As midge/_values.py has them."""

    def is_constant(name: str, annotation: str) -> bool:
        return "ClassVar" in annotation or (name in cls.assignments and (name.isupper() or "Final" in annotation))

    return [name for name, annotation in cls.annotations.items() if not is_constant(name, ast.unparse(annotation))]

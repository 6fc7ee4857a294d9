"""Finds what MicroPython lacks, anywhere in a module: set-up code has to run there too."""

import ast
import builtins
import difflib
import io
import sys
import tokenize
import unicodedata
from collections.abc import Iterator

from midge_tools.compiler.definitions import External
from midge_tools.compiler.diagnostics import Diagnostic, Place, Refusal
from midge_tools.compiler.mpy_cross import BytecodeError, check_bytecode
from midge_tools.compiler.names import Names, bound_names
from midge_tools.compiler.sources import Module, is_guarded_import, is_type_checking_block

# Of stock firmware, on any of the ports. Most also answer to their name with a `u` in front.
_MODULES = """
    _thread aioespnow apa106 array asyncio binascii bluetooth btree builtins cmath collections cryptolib deflate dht
    ds18x20 errno esp esp32 espnow ffi framebuf gc hashlib heapq io json machine math micropython mip neopixel network
    ntptime onewire os platform random re requests rp2 select socket ssl struct sys termios time tls uctypes vfs webrepl
""".split()  # noqa: SIM905
_MEMBERS = {
    "math": """
        acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh degrees e erf erfc exp expm1 fabs factorial floor
        fmod frexp gamma inf isclose isfinite isinf isnan ldexp lgamma log log10 log2 modf nan pi pow radians sin sinh
        sqrt tan tanh tau trunc
    """.split(),  # noqa: SIM905
    "struct": ["calcsize", "pack", "pack_into", "unpack", "unpack_from"],
    "collections": ["OrderedDict", "deque", "namedtuple"],
}
# CPython's, or its users'. Any other module that the program lacks may be on the board.
_ONLY_ON_COMPUTERS = (sys.stdlib_module_names | {"matplotlib", "numpy", "pandas", "scipy"}) - {"logging", "secrets"}
_ADVICE = {
    "typing": "import const and Protocol from midge.subset, and the rest under `if TYPE_CHECKING:`",
    "collections.abc": "import it under `if TYPE_CHECKING:`, and quote the annotations that use it",
    "__future__": "quote forward references instead",
    "dataclasses": "write an __init__, and mark an immutable record @value",
    "enum": "import Enum and Flag from midge.subset",
    "abc": "use a Protocol from midge.subset",
    "math.hypot": "write sqrt(x * x + y * y)",
    "struct.Struct": "call struct.pack_into and struct.unpack_from with the format",
    "struct.error": "catch ValueError",
}


def portability_faults(names: Names) -> list[Diagnostic]:
    """The library has tests of its own, so it is searched only if one of its files is given."""
    sources = names.sources
    with_library = any(module.is_firmware for module in sources.given)
    modules = (module for module in sources.modules.values() if with_library or not module.is_firmware)
    return [fault for module in modules for fault in _faults(names, module)]


def import_warnings(names: Names) -> list[str]:
    """Names each module that only the board can have, once, since it may as well be misspelt or forgotten."""
    places: dict[str, Place] = {}
    for module in (module for module in names.sources.modules.values() if not module.is_firmware):
        for node in _nodes_that_run(module):
            imported = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [module.absolute_name(node)] if isinstance(node, ast.ImportFrom) else imported:
                if not _is_known(names, name):
                    places[name] = min(module.place(node), places.get(name, module.place(node)))
    warnings = []
    for name, place in sorted(places.items(), key=lambda item: item[1]):
        beside = [path.stem for root in names.sources.roots for path in sorted(root.glob("*.py"))]
        close = difflib.get_close_matches(name, [*_MODULES, *beside], 1, 0.8)
        reason = f"warning: {name} is neither in stock MicroPython nor in this program, so the board must have it"
        warnings.append(str(Diagnostic(place, reason + "".join(f"; or did you mean {one}?" for one in close))))
    return warnings


def _faults(names: Names, module: Module) -> Iterator[Diagnostic]:
    try:
        check_bytecode(module.text, module.relative_path)
    except BytecodeError as error:
        yield Diagnostic(Place(str(module.path), error.line, 1), f"MicroPython cannot compile this ({error.reason})")
    yield from _unquoted_forward_references(module)
    yield from _respelled_names(module)
    bound_inside = {name for node in module.nodes for name in _locals_of(node)}
    for node in _nodes_that_run(module):
        for reason in _reasons(names, module, node, bound_inside):
            yield Diagnostic(module.place(node), reason)


def _respelled_names(module: Module) -> Iterator[Diagnostic]:
    """CPython reads the micro sign in a name as a Greek mu, and so on; MicroPython keeps them apart."""
    if unicodedata.is_normalized("NFKC", module.text):
        return
    for token in tokenize.generate_tokens(io.StringIO(module.text).readline):
        if token.type == tokenize.NAME and (normal := unicodedata.normalize("NFKC", token.string)) != token.string:
            reason = f"CPython reads the name {token.string!a} as {normal!a}, and MicroPython does not; write {normal}"
            yield Diagnostic(Place(str(module.path), token.start[0], token.start[1] + 1), reason)


def _unquoted_forward_references(module: Module) -> Iterator[Diagnostic]:
    """MicroPython ignores annotations, but CPython evaluates them, and must run the same file."""
    body = module.tree.body
    later = set(bound_names(body))
    if any(isinstance(statement, ast.ImportFrom) and statement.module == "__future__" for statement in body):
        return  # which is a fault of its own
    for statement in body:
        inner = statement.body if isinstance(statement, ast.ClassDef) else []
        for annotation in (annotation for node in [statement, *inner] for annotation in _annotations(node)):
            for node in ast.walk(annotation):
                if isinstance(node, ast.Name) and node.id in later and not hasattr(builtins, node.id):
                    reason = f"CPython does not know {node.id} yet at this point; quote the whole annotation"
                    yield Diagnostic(module.place(node), reason)
        if not is_type_checking_block(statement):
            later -= set(bound_names([statement]))
        elif isinstance(statement, ast.If):
            later -= set(bound_names(statement.orelse))


def _annotations(node: ast.stmt) -> list[ast.expr]:
    if isinstance(node, ast.FunctionDef):
        parameters = (part.annotation for part in ast.walk(node.args) if isinstance(part, ast.arg))
        return [annotation for annotation in [*parameters, node.returns] if annotation]
    return [node.annotation] if isinstance(node, ast.AnnAssign) else []


def _reasons(names: Names, module: Module, node: ast.AST, bound_inside: set[str]) -> Iterator[str]:
    match node:
        case ast.Import(aliases):
            yield from (_lacking(alias.name) for alias in aliases if not _exists(names, alias.name))
        case ast.ImportFrom(names=aliases):
            source = module.absolute_name(node)
            if not _exists(names, source) or (node.level and not _is_known(names, source)):
                yield _lacking(source)
            else:
                yield from (reason for alias in aliases for reason in _member_faults(names, source, alias.name))
        case ast.Attribute(ast.Call(ast.Name("memoryview")) | ast.Subscript(ast.Call(ast.Name("memoryview"))), "cast"):
            yield "MicroPython's memoryview has no cast; write view(buffer, typecode), from midge.subset"
        case ast.Attribute(value=ast.Name(id=name) as owner, ctx=ast.Load()) if name not in bound_inside:
            if isinstance(found := names.try_resolve(module, owner), External) and found.name in _MEMBERS:
                yield from _member_faults(names, found.name, node.attr)


def _member_faults(names: Names, source: str, name: str) -> Iterator[str]:
    if name == "*":
        return
    if name not in _MEMBERS.get(source, [name]):
        yield _lacking(f"{source}.{name}")
    elif module := names.sources.find(source):
        definition = None
        try:
            definition = names.attribute(module, name)
        except Refusal as refusal:
            if name not in bound_names(module.tree.body):
                yield refusal.message
        value = getattr(getattr(definition, "statement", None), "value", None)
        if name.startswith("_") and isinstance(value, ast.Call) and ast.unparse(value.func) == "const":
            yield f"MicroPython does not export the private const {name}; drop its underscore"


def _exists(names: Names, name: str) -> bool:
    """Or may do so, frozen in the board's firmware or installed there. A package of the program's hides the board's."""
    top = name.partition(".")[0]
    return _is_known(names, name) or not (top in ("", *_ONLY_ON_COMPUTERS) or names.sources.find(top))


def _is_known(names: Names, name: str) -> bool:
    return name in _MODULES or name.removeprefix("u") in _MODULES or names.sources.find(name) is not None


def _lacking(name: str) -> str:
    if name in _ADVICE:
        return f"MicroPython has no {name}; {_ADVICE[name]}"
    if name.partition(".")[0] in _MEMBERS:
        return f"MicroPython has no {name}; write it yourself, or do without it"
    reason = f"MicroPython has no module {name or '..'}, and neither has this program; put its file beside this one"
    if name.partition(".")[0] in _ONLY_ON_COMPUTERS:
        return f"{reason}, or if the board has it, import it in a `try` that catches ImportError"
    return reason


def _locals_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.arg):
        return [node.arg]
    return (
        list(bound_names(s for s in node.body if not isinstance(s, ast.Import)))
        if isinstance(node, ast.FunctionDef)
        else []
    )


def _is_for_a_script(module: Module, node: ast.If) -> bool:
    """A board imports every built module but `main`."""
    return module.name != "main" and ast.unparse(node.test) == "__name__ == '__main__'"


def _nodes_that_run(module: Module) -> Iterator[ast.AST]:
    """All but what is only for type checkers or a script, and imports that the code is ready to do without."""
    pending: list[ast.AST] = [module.tree]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.If) and (is_type_checking_block(node) or _is_for_a_script(module, node)):
            pending += node.orelse
        elif is_guarded_import(node):
            pending += [
                child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.Import | ast.ImportFrom)
            ]
        else:
            pending += ast.iter_child_nodes(node)

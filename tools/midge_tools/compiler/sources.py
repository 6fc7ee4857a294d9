"""Finds and parses a program's modules: the files given, and all that they import."""

import ast
import keyword
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path

import midge
from midge_tools.compiler import walrus
from midge_tools.compiler.diagnostics import Diagnostic, Place, SubsetError
from midge_tools.errors import MidgeError
from midge_tools.observations import Observer

FIRMWARE = Path(midge.__file__).resolve().parent
LARGEST_SOURCE = 1_000_000  # bytes; several times what a board could load
_DEEPEST_TREE = 450  # keeps every pass within Python's limit on recursion


@dataclass(eq=False)
class Module:
    name: str
    path: Path  # as messages name it, so perhaps from a working directory that has since changed
    file: Path  # resolved
    text: str
    tree: ast.Module
    nodes: list[ast.AST] = field(default_factory=list, repr=False)  # all of the tree's, level by level

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"

    @property
    def is_firmware(self) -> bool:
        return self.name.partition(".")[0] == "midge"

    @property
    def is_users(self) -> bool:
        """Not of the firmware or the simulator, where a field is annotated unless its first assignment shows a type."""
        return self.name.partition(".")[0] not in ("midge", "midge_host")

    @property
    def relative_path(self) -> str:
        """Where the source would lie in an import root."""
        return self.name.replace(".", "/") + ("/__init__.py" if self.is_package else ".py")

    def place(self, node: ast.AST) -> Place:
        return Place(str(self.path), getattr(node, "lineno", 1), getattr(node, "col_offset", 0) + 1)

    def line_of(self, node: ast.AST) -> str:
        """For a message that is reported at another place."""
        return f"line {self.place(node).line} of {self.path.name}"

    def absolute_name(self, statement: ast.ImportFrom) -> str:
        """The module that a `from` import names, with leading dots resolved."""
        if not statement.level:
            return statement.module or ""
        package = self.name.split(".") + [""] * self.is_package
        return ".".join([*package[: -statement.level], *filter(None, [statement.module])])


class Sources:
    """The modules of one program, by name."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.modules: dict[str, Module] = {}
        self.roots: list[Path] = []  # absolute
        self.disk = Observer()
        self._directory = Path.cwd()
        self._absent: set[str] = set()
        self.firmware = FIRMWARE  # unless a file of another copy is given
        self.given = [self._add_file(file) for file in files]
        pending = list(self.given)
        seen = set(pending)
        while pending:
            importer = pending.pop(0)
            for name in imported_names(importer, importer.nodes):
                if (module := self.find(name)) and module not in seen:
                    seen.add(module)
                    pending.append(module)
        self.modules = dict(sorted(self.modules.items()))

    def find(self, name: str) -> Module | None:
        """The program's module of that name; None for a standard module or one that is nowhere."""
        if name in self.modules or name in self._absent or not name:
            return self.modules.get(name)
        parts = name.split(".")
        roots = [self.firmware.parent] if parts[0] == "midge" else self.roots
        for base in (root.joinpath(*parts) for root in roots):
            for path in (base / "__init__.py", base.with_suffix(".py")):
                if self.disk.is_file(path):
                    return self._read(name, path, self._shown(path, name))
        for base in (root.joinpath(*parts) for root in roots):
            if self.disk.has_sources(base):  # a package without __init__.py
                return self.modules.setdefault(name, empty_package(name, base))
        self._absent.add(name)
        return None

    def _shown(self, path: Path, name: str) -> Path:
        """Messages name a user's files as the user does."""
        is_nearby = path.is_relative_to(self._directory) and name.partition(".")[0] != "midge"
        return path.relative_to(self._directory) if is_nearby else path

    def _add_file(self, file: Path) -> Module:
        if not file.is_file():
            raise MidgeError(f"{file}: {'is a folder; name the .py files in it' if file.is_dir() else 'no such file'}")
        if file.suffix != ".py":
            raise MidgeError(f"{file}: not a Python source file (.py)")
        root = file.absolute().parent
        parts = [] if file.stem == "__init__" else [file.stem]
        while self.disk.is_file(root / "__init__.py"):
            parts.insert(0, root.resolve().name)
            root = root.resolve().parent
        for part in parts:
            if not part.isidentifier() or keyword.iskeyword(part):
                raise MidgeError(f"{file}: Python cannot import a module named {part!r}; use letters, digits and _")
        name = ".".join(parts)
        if parts[0] == "midge":
            self.firmware = root / "midge"
            if not (self.firmware / "subset.py").is_file():
                raise MidgeError(f"{file}: the name midge is taken by the flight stack; use another")
        if name in self.modules and not self.modules[name].file.samefile(file):
            raise MidgeError(f"{file} and {self.modules[name].path} would both be the module {name}; rename one")
        if root not in self.roots:
            self.roots.append(root)
        return self._read(name, file)

    def _read(self, name: str, file: Path, shown_as: Path | None = None) -> Module:
        module = read_module(name, file, shown_as)
        self.disk.note_text(file, module.text)
        return self.modules.setdefault(name, module)


def firmware_files(folder: Path = FIRMWARE) -> list[Path]:
    return sorted(folder.rglob("*.py"))


def empty_package(name: str, folder: Path) -> Module:
    path = folder / "__init__.py"
    return Module(name, path, path.resolve(), "", ast.Module([], []))


def read_module(name: str, file: Path, shown_as: Path | None = None) -> Module:
    path = shown_as or file
    try:
        if file.stat().st_size > LARGEST_SOURCE:
            raise MidgeError(f"{path}: larger than {LARGEST_SOURCE:,} bytes, the limit for one module")
        return _parsed(name, path, file.resolve(), decode_source(file.read_bytes()))
    except OSError as error:
        raise MidgeError(f"{path}: {error.strerror}") from None
    except SyntaxError as error:
        raise SubsetError([Diagnostic(Place(str(path), error.lineno or 1, error.offset or 1), error.msg)]) from None
    except ValueError as error:
        raise SubsetError([Diagnostic(Place(str(path), 1, 1), f"not UTF-8 text: {error}")]) from None
    except (RecursionError, MemoryError):
        raise SubsetError([Diagnostic(Place(str(path), 1, 1), "nested too deeply to parse")]) from None


@lru_cache(512)
def _parsed(name: str, path: Path, file: Path, text: str) -> Module:
    """Programs can share the library's modules, since no pass changes a tree."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text, str(path))
        compile(text, str(path), "exec", dont_inherit=True)  # finds what parsing does not, such as a stray `break`
    if ":=" in text:
        walrus.spell_out(tree)
    level: list[ast.AST] = [tree]
    module = Module(name, path, file, text, tree)
    for _ in range(_DEEPEST_TREE):
        module.nodes += level
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    module.nodes += level
    if too_deep := next((node for node in level if hasattr(node, "lineno")), None):
        reason = f"nested more than {_DEEPEST_TREE} deep, counting each elif and operator; split it up"
        raise SubsetError([Diagnostic(module.place(too_deep), reason)])
    return module


def is_type_checking_block(statement: ast.AST) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test).rpartition(".")[2] == "TYPE_CHECKING"


def is_guarded_import(statement: ast.AST) -> bool:
    """A `try` that is ready for an import to fail."""
    return isinstance(statement, ast.Try) and any(
        handler.type is None or any(name in ast.unparse(handler.type) for name in ("ImportError", "Exception"))
        for handler in statement.handlers
    )


def imported_names(module: Module, nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Every name that might be a module which these nodes of the module load, parent packages included."""
    names = [module.name]
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{module.absolute_name(node)}.{alias.name}" for alias in node.names]
    for name in names:
        parts = name.split(".")
        yield from (".".join(parts[: count + 1]) for count in range(len(parts)))

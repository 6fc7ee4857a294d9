"""Imports a program's modules into CPython."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from weakref import WeakKeyDictionary

from midge_host.runtimes.board_imports import BoardFinder
from midge_tools.compiler.sources import Module, Sources, imported_names
from midge_tools.errors import MidgeError


@dataclass(frozen=True)
class _Edition:
    """What a loaded module was made from, going by the first program that met it."""

    spec: object  # which a reload replaces
    texts: dict[str, str]  # its own, and those of the modules that it imports
    is_users: bool  # who imported it, and so may hold it


_editions: WeakKeyDictionary[ModuleType, _Edition] = WeakKeyDictionary()


class HostModules:
    """Shares a module with whoever has already imported the same file, and never one that merely has its name."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._own = {name: module for name, module in sources.modules.items() if not module.is_firmware}
        self._loaded: dict[str, ModuleType] = {}

    def get(self, name: str) -> ModuleType:
        if name not in self.sources.modules:
            raise MidgeError(f"this program has no module {name}; it has {', '.join(self._own) or 'only midge'}")
        if name not in self._loaded:
            self._loaded[name] = self._import(name)
        return self._loaded[name]

    def beside(self, sources: Sources) -> "HostModules":
        """Those of a larger program, which shares the modules that this one has loaded."""
        larger = HostModules(sources)
        larger._loaded = dict(self._loaded)
        return larger

    def if_loaded(self, name: str) -> ModuleType | None:
        is_ours = name in self._loaded or (name in sys.modules and not _is_taken(self.sources.modules[name]))
        return self.get(name) if is_ours else None

    def renew(self) -> None:
        """Let go of what an earlier program loaded from files that have since been edited.

        An earlier runtime that is still open keeps its own copies. The user's imports are reloaded in place.
        """
        own = self._own
        loaded = {name: one for name, one in list(sys.modules.items()) if name in own and not _is_taken(own[name])}
        for name, module in loaded.items():
            self._note(name, module, is_users=True)
        edited = {name for name, module in loaded.items() if _editions[module].texts != self._texts(name)}
        stale = {name: module for name, module in loaded.items() if edited.intersection(self._texts(name))}
        for name in edited:
            with suppress(OSError):  # Python's cache misses an edit of the same length within a second
                Path(cache_from_source(str(loaded[name].__file__))).unlink()
        for name in (name for name, module in stale.items() if not _editions[module].is_users):
            package, _, last = name.rpartition(".")
            if getattr(sys.modules.get(package), last, None) is sys.modules.pop(name):
                delattr(sys.modules[package], last)
        for name in (name for name in stale if name in sys.modules):  # each is after those that it imports
            self._import(name, stale[name])

    def _note(self, name: str, module: ModuleType, is_users: bool) -> None:
        if module not in _editions or _editions[module].spec is not module.__spec__:
            _editions[module] = _Edition(module.__spec__, self._texts(name), is_users)

    def _texts(self, name: str) -> dict[str, str]:
        found = [name]
        for module in map(self._own.__getitem__, found):  # which grows
            found += _imports(module).intersection(self._own).difference(found)
        return {one: self._own[one].text for one in found}

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Meanwhile an import finds the program's modules, and they find stand-ins for a board's."""
        others = {key: sys.modules.pop(key) for key, module in self._own.items() if _is_taken(module)}
        search_path, finder = list(sys.path), BoardFinder(self.sources, self.get)
        sys.path[:0] = map(str, self.sources.roots)
        sys.meta_path.insert(0, finder)
        sys.modules.update(self._loaded)
        before = set(sys.modules)
        importlib.invalidate_caches()
        try:
            yield
        finally:
            self._loaded |= {key: sys.modules[key] for key in self._own if key in sys.modules}
            for key, module in self._loaded.items():
                if key in self._own:
                    self._note(key, module, is_users=key in before)
            sys.modules.update(others)
            sys.meta_path.remove(finder)
            sys.path[:] = search_path

    def _import(self, name: str, outdated: ModuleType | None = None) -> ModuleType:
        try:
            with self.importing():
                return importlib.reload(outdated) if outdated else importlib.import_module(name)
        except MidgeError:
            raise
        except Exception as error:
            place = place_of(error, self.sources) or self.sources.modules[name].path
            raise MidgeError(f"{place}: importing it raised {describe(error)}") from error


def place_of(error: BaseException, sources: Sources, own: bool = False) -> str | None:
    """The file and line of the program, or of its `own` files, at which CPython raised the error."""
    files = {module.file: module.path for module in sources.modules.values() if not (own and module.is_firmware)}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).resolve() in files]
    return f"{files[Path(frames[-1].filename).resolve()]}:{frames[-1].lineno}" if frames else None


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


@lru_cache(512)
def _imports(module: Module) -> frozenset[str]:
    return frozenset(imported_names(module, module.nodes))


def _is_taken(module: Module) -> bool:
    """Whether some other file is loaded under the module's name."""
    if module.name not in sys.modules:
        return False
    file = getattr(sys.modules[module.name], "__file__", None)
    return file is None or Path(file).resolve() != module.file

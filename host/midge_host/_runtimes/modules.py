"""Imports a program's modules into CPython."""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

from midge_tools._compiler.sources import Module, Sources
from midge_tools._errors import MidgeError

_ONLY_ON_A_BOARD = {
    "micropython": "; objects are made on CPython, so import const from midge.subset",
    "machine": "; objects are made on CPython, so keep the ticks in a module that does not import it",
}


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

    def if_loaded(self, name: str) -> ModuleType | None:
        is_ours = name in self._loaded or (name in sys.modules and not _is_taken(self.sources.modules[name]))
        return self.get(name) if is_ours else None

    def _import(self, name: str) -> ModuleType:
        others = {key: sys.modules.pop(key) for key, module in self._own.items() if _is_taken(module)}
        search_path = list(sys.path)
        sys.path[:0] = map(str, self.sources.roots)
        sys.modules.update(self._loaded)
        importlib.invalidate_caches()
        try:
            return importlib.import_module(name)
        except Exception as error:
            path = self.sources.modules[name].path
            advice = _ONLY_ON_A_BOARD.get(getattr(error, "name", "") if isinstance(error, ImportError) else "", "")
            raise MidgeError(
                f"{place_of(error, self.sources) or path}: importing it raised {describe(error)}{advice}"
            ) from error
        finally:
            self._loaded |= {key: sys.modules[key] for key in self._own if key in sys.modules}
            sys.modules.update(others)
            sys.path[:] = search_path


def place_of(error: BaseException, sources: Sources) -> str | None:
    """The file and line of the program at which CPython raised the error."""
    files = {module.file: module.path for module in sources.modules.values()}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).resolve() in files]
    return f"{files[Path(frames[-1].filename).resolve()]}:{frames[-1].lineno}" if frames else None


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _is_taken(module: Module) -> bool:
    """Whether some other file is loaded under the module's name."""
    if module.name not in sys.modules:
        return False
    file = getattr(sys.modules[module.name], "__file__", None)
    return file is None or Path(file).resolve() != module.file

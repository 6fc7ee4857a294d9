"""Keeps midge's own bytecode in midge's cache where Python may write no .pyc files, as in most containers.

Compiling those modules at every start would take longer than checking a small file.
"""

import marshal
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER
from typing import Any

from midge_tools.cache import cached_bytes
from midge_tools.errors import MidgeError

_PACKAGES = ("midge.", "midge_tools.", "midge_host.")


def cache_own_bytecode() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PACKAGES) else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def source_to_code(self, data: Any, path: Any, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        """Called only for a module that has no valid .pyc file."""

        def make() -> bytes:
            return marshal.dumps(compile(data, path, "exec", dont_inherit=True))

        try:
            return marshal.loads(cached_bytes("own.marshal", [MAGIC_NUMBER, str(sys.flags.optimize), path, data], make))
        except (MidgeError, OSError):  # a command that needs the cache will say what is wrong with it
            return compile(data, path, "exec", dont_inherit=True)

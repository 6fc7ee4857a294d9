"""The `midge` package that unbuilt code imports, such as main.py or the REPL. Every build has this same file.

Built code imports its build's own copy of the library: see package.py. Here each module is a stand-in with the names of
one of those. It is taken from the first build whose program imports it, or else from the first that has it.
"""

import io
import os
import sys

from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IS_PACKAGE = const(1)
_IS_PLAIN = const(4)
_STAND_IN = b"__import__('midge')._fill(globals(), __import__(%r, None, None, '_'))"

_builds: "list[Any]" = []
_warned: "list[str]" = []


def _find_builds() -> None:
    _builds.clear()
    for folder in sys.path:
        try:
            files = sorted(os.listdir(folder or "."))
        except OSError:
            continue
        for file in files:
            if file[0] == "_" and file.endswith("_midge.mpy") and __import__(file[:-4]) not in _builds:
                # The flight stack and vehicles come first, since their ticks take only their own @values.
                _builds.insert(0 if file == "_midge.mpy" else len(_builds), sys.modules[file[:-4]])


def _source(name: str) -> "tuple[Any, int]":
    """The build that gives the module, and its flags there."""
    for _ in range(2):
        found = [(build, place) for build, place in ((build, build.locate(name)) for build in _builds) if place]
        if found:
            return ([one for one in found if not one[1] & _IS_PLAIN] or found)[0]
        _find_builds()  # one may have been installed since
    return None, 0


def _fill(names: "dict[str, Any]", module: "Any") -> None:
    for name, item in module.__dict__.items():
        if name not in ("__name__", "__file__", "__path__") and type(item).__name__ != "module":
            names[name] = item
    image = sys.modules.get(module.__name__.split(".")[0] + "_image")
    if names["__name__"] == "midge.subset":
        names["tick"] = _unbuilt_tick
    elif image:  # an assignment here would never reach the module itself
        image.seal(sys.modules[names["__name__"]], 0)


def _unbuilt_tick(function: "Any") -> "Any":
    """Built modules never call this, so the function is about to run as bytecode."""
    names = getattr(function, "__globals__", {})
    name = names.get("__name__", "")
    file = names.get("__file__", name or "this code")
    if any(name in build.NATIVE.split() for build in _builds):
        raise ImportError(f"{file} hides the built {name}; run from another folder, or take it off the board")
    if file not in _warned:
        _warned.append(file)
        print(f"midge: {file} is not built, so its ticks run as slow bytecode", file=sys.stderr)
    return function


class _Files:
    """A file system with the source of every stand-in."""

    def mount(self, *_: object) -> object:
        return iter(())

    umount = ilistdir = mount

    def stat(self, path: str) -> "tuple[int, ...]":
        if path == "/" or ("." not in path and _source(path[1:])[1] & _IS_PACKAGE):
            return (0x4000,) + (0,) * 9
        if not path.endswith(".py"):
            raise OSError(2)
        return (0x8000,) + (0,) * 9

    def open(self, path: str, _: str) -> object:
        name = path[1:-3].replace("/__init__", "")
        build = _source(name)[0]
        name = name.replace("/", ".")
        if not build:
            raise ImportError(f"no build here has midge.{name}; import it in a file that you build, or add --library")
        if name == "subset":
            _import_subset(build.__name__)
        return io.BytesIO(_STAND_IN % (build.__name__ + "." + name,))


def _import_subset(package: str) -> None:
    """Without the image, which it would load: that may be large, and of a build that this program never uses."""
    image = package + "_image"
    if image not in sys.modules:
        sys.modules[image] = None  # type: ignore[assignment]
        try:
            __import__(package + ".subset")
        finally:
            del sys.modules[image]


_find_builds()
__path__ = "/.midge-names"
try:
    os.umount(__path__)  # type: ignore[attr-defined]
except OSError:
    pass  # as usual: there is a mount only if this module was forgotten, and is imported again
os.mount(_Files(), __path__)  # type: ignore[attr-defined]

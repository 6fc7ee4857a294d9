"""Makes a program's import root for a board: one native image, and bytecode for the rest."""

import json
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from midge_tools._chips import Chip
from midge_tools._compiler.layout import Layout
from midge_tools._compiler.rewrite import IMAGE_MODULE, built_subset, rewrite
from midge_tools._compiler.sources import Module, firmware_files, read_module
from midge_tools._errors import MidgeError
from midge_tools._mpy import native_mpy
from midge_tools._program import CheckedProgram
from midge_tools._toolchain import compile_bytecode, link_image

MANIFEST = "midge-build.json"  # lists a build's files, so that the next one removes only those
_MANIFEST_VERSION = 1


@dataclass(frozen=True)
class Build:
    files: dict[str, bytes]  # by path within the import root
    native_modules: list[str]
    code_bytes: int  # of the image


def build(program: CheckedProgram, chip: Chip) -> Build:
    modules = _with_library(program)
    texts = rewrite(program.names, program.code, Layout(chip.word_size), modules.values())
    has_image = bool(program.code.entries)
    texts["midge.subset"] = built_subset(modules["midge.subset"], has_image)
    files = {
        _bytecode_path(module): compile_bytecode(texts.get(name, module.text), module.relative_path)
        for name, module in modules.items()
    }
    if not has_image:
        return Build(files, [], 0)
    native = program.native_module(chip)
    image = link_image(chip, native.source)
    files[f"{IMAGE_MODULE}.mpy"] = native_mpy(image, chip, IMAGE_MODULE, native.qstrs, native.roots_bytes)
    return Build(files, sorted({function.source.module.name for function in program.code.functions}), len(image.code))


def bytecode_only(program: CheckedProgram) -> dict[str, bytes]:
    """The same modules unbuilt, which is what compiled code is measured against."""
    modules = program.sources.modules.values()
    return {_bytecode_path(module): compile_bytecode(module.text, module.relative_path) for module in modules}


def write_tree(files: dict[str, bytes], directory: Path) -> None:
    """Put the files in the folder, in place of an earlier build's. Other files there are left alone."""
    earlier = _earlier_files(directory)
    manifest = json.dumps({"version": _MANIFEST_VERSION, "files": sorted(files)}, indent=1) + "\n"
    for name in files:
        target, source = directory / name, (directory / name).with_suffix(".py")
        if source.exists():
            raise MidgeError(f"{source}: MicroPython would import this instead of the built {name}; build elsewhere")
        if target.is_dir() or any(parent.is_file() for parent in target.parents):
            raise MidgeError(f"{target}: a file or folder is in the way; build elsewhere")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        # Every byte is written before the first file is replaced, so a full disk leaves the earlier build whole.
        with TemporaryDirectory(dir=directory, prefix=".midge-") as staging:
            staged = {name: Path(staging, str(index)) for index, name in enumerate([*files, MANIFEST])}
            for name, path in staged.items():
                path.write_bytes(files.get(name, manifest.encode()))
            for name, path in staged.items():
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(directory / name)
        for stale in (directory / name for name in earlier - set(files)):
            stale.unlink(missing_ok=True)
            if stale.parent.is_dir() and not any(stale.parent.iterdir()):
                os.removedirs(stale.parent)  # or it would be imported as an empty package
    except OSError as error:
        raise MidgeError(f"{error.filename or directory}: cannot write the build ({error.strerror})") from None


def _earlier_files(directory: Path) -> set[str]:
    path = directory / MANIFEST
    if not path.is_file():
        return set()
    try:
        manifest = json.loads(path.read_bytes())
        names = [PurePosixPath(name) for name in manifest["files"]]
        version = manifest["version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise MidgeError(f"{path}: damaged; delete it with the build that it lists, or build elsewhere") from None
    if version != _MANIFEST_VERSION:
        raise MidgeError(
            f"{path}: written by a newer midge; delete it with the build that it lists, or build elsewhere"
        )
    return {str(name) for name in names if name.suffix == ".mpy" and not name.is_absolute() and ".." not in name.parts}


def _with_library(program: CheckedProgram) -> dict[str, Module]:
    modules = dict(program.sources.modules)
    for path in firmware_files(program.sources.firmware):
        name = ".".join(path.relative_to(program.sources.firmware.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        )
        if name not in modules:
            modules[name] = read_module(name, path)
    return modules


def _bytecode_path(module: Module) -> str:
    return module.relative_path.removesuffix(".py") + ".mpy"

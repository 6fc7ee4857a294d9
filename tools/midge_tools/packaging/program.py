"""A checked program, and what can be made of it for each target."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from midge_tools.cache import cached_file, content_hash, package_digest
from midge_tools.compiler import ir
from midge_tools.compiler.binding import NativeModule, native_module
from midge_tools.compiler.emit import library_source
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.names import Names
from midge_tools.compiler.prebuilt.objects import Prebuilt
from midge_tools.compiler.sources import Sources
from midge_tools.targets.chips import Chip
from midge_tools.targets.image import Image
from midge_tools.targets.toolchain import link_image, link_library

_COMPILER = package_digest(Path(__file__).parents[1])  # taken now, so that it is of the code that was imported


@dataclass(eq=False, repr=False)
class CheckedProgram:
    names: Names
    code: ir.Program
    prebuilt: Prebuilt | None = None
    # Of all that `code` was made from, the compiler included. A copy made by `replace` has none, and is not cached.
    fingerprint: str | None = field(default=None, init=False)

    @property
    def sources(self) -> Sources:
        return self.names.sources

    def native_module(self, chip: Chip) -> NativeModule:
        def generate() -> str:
            return json.dumps(asdict(native_module(self.code, Layout(chip.word_size))))

        return NativeModule(**json.loads(self.generated("module.json", [chip.name], generate)))

    def image(self, chip: Chip) -> Image:
        return link_image(chip, self.native_module(chip).source)

    def library(self, layout: Layout) -> Path:
        return link_library(self.generated("generated.c", [repr(layout)], lambda: library_source(self.code, layout)))

    def generated(self, name: str, options: list[str], generate: Callable[[], str]) -> str:
        """Text that depends only on the program and the options, from the cache's files of that name if it is there."""
        if self.fingerprint is None:
            return generate()

        def make(path: Path) -> None:
            path.write_bytes(generate().encode())

        return cached_file(name, [self.fingerprint, *options], make).read_bytes().decode()


def check(sources: Sources, prebuilt: Prebuilt | None = None) -> CheckedProgram:
    """Type the program. Raises SubsetError with everything that is outside the subset."""
    from midge_tools.compiler.front_end import analyse  # slow to import, and a cached program can do without

    program = CheckedProgram(*analyse(sources, prebuilt), prebuilt)
    program.fingerprint = fingerprint(sources, program.code.assumed)
    return program


def fingerprint(sources: Sources, assumed: Iterable[str] = ()) -> str:
    inputs = [_COMPILER, sys.version, " ".join(assumed)]
    inputs.append(" ".join(module.name for module in sources.given))
    inputs += (part for module in sources.modules.values() for part in (module.relative_path, module.text))
    return content_hash(inputs)

"""Programs that include subset modules of the host's own, such as the simulator."""

from pathlib import Path

from midge_tools.compiler.sources import Module, Sources, empty_package

_PACKAGE = Path(__file__).parents[1]


class HostSources(Sources):
    """Leaves out the package's own __init__.py, which is not subset code."""

    def find(self, name: str) -> Module | None:
        if name.startswith("midge_host.") and _PACKAGE.parent not in self.roots:  # the harness is from elsewhere
            self.roots.append(_PACKAGE.parent)
        if name != "midge_host":
            return super().find(name)
        return self.modules.setdefault(name, empty_package(name, _PACKAGE))

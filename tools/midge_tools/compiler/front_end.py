"""All that `midge check` does. It imports no later pass, so that the command starts quickly."""

from midge_tools.compiler import ir
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.lower.program import lower_program
from midge_tools.compiler.names import Names
from midge_tools.compiler.portability import portability_faults
from midge_tools.compiler.prebuilt.hiding import find_hidden
from midge_tools.compiler.prebuilt.objects import Objects, Prebuilt
from midge_tools.compiler.sources import Sources


def analyse(sources: Sources, prebuilt: Prebuilt | None = None) -> tuple[Names, ir.Program]:
    """Type the program. Raises SubsetError with everything that is outside the subset."""
    names = Names(sources)
    faults = portability_faults(names)
    objects = Objects(names, prebuilt)
    if prebuilt:
        objects.hidden = find_hidden(names, prebuilt, objects)
    try:
        code = lower_program(names, objects)
    except SubsetError as error:
        # Where both refuse a line, the compiler's reason says more than mpy-cross's "invalid syntax".
        lines = {(fault.place.file, fault.place.line) for fault in error.diagnostics}
        others = [fault for fault in faults if (fault.place.file, fault.place.line) not in lines]
        raise SubsetError([*error.diagnostics, *others]) from None
    if faults:
        raise SubsetError(faults)
    return names, code

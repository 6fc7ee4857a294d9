"""Compiles generated programs as one module, and calls them on a target."""

from contextlib import contextmanager
from functools import cached_property, partial
from itertools import accumulate

from compiled import UNDER_QEMU
from midge_host._runtimes import backends
from midge_host._runtimes.job import make_job
from midge_host._runtimes.modules import HostModules
from midge_tools._compiler.diagnostics import SubsetError
from midge_tools._compiler.sources import Sources
from midge_tools._program import check
from tools.generated.oracle import Oracle, observe
from tools.generated.strategies import HEADER

BACKENDS = {
    "native-64": partial(backends.native, float_size=8),
    "native": backends.native,
    "pico-core": backends.emulated_core,
    "micropython": partial(backends.micropython, chip=backends.UNIX),
    "pico-unbuilt": partial(backends.micropython, chip=backends.PICO, is_native=False),
    **UNDER_QEMU,
}


class Batch:
    """The programs that the compiler accepts; `refused` gives the reason for each of the others."""

    def __init__(self, programs, folder):
        self.programs = list(programs)
        self.refused = {}
        path = folder / "generated_module.py"
        while True:
            texts = [HEADER, *(program.source for program in self.programs)]
            self.source = "".join(texts)
            path.write_text(self.source, encoding="utf-8")
            try:
                self._checked = check(Sources([path]))
                break
            except SubsetError as error:
                ends = list(accumulate(text.count("\n") for text in texts))
                for fault in error.diagnostics:
                    assert fault.place.line > ends[0], fault
                    self.refused[self.programs[sum(fault.place.line > end for end in ends) - 1].name] = fault.message
                self.programs = [program for program in self.programs if program.name not in self.refused]

    def verdicts(self, float_size):
        """Each call that ends soon enough, as (program, arguments, the oracle's verdict)."""
        oracle = Oracle(self.source, float_size)
        found = [(one, call, oracle.judge(one.name, call)) for one in self.programs for call in one.calls]
        return [case for case in found if case[2].outcome]

    @cached_property
    def _modules(self):
        return HostModules(self._checked.sources)

    @contextmanager
    def running_on(self, target):
        """A function from a program and its arguments to their outcome on the target."""
        backend = BACKENDS[target](self._checked, self._modules)
        names = vars(self._modules.get("generated_module"))

        def run(program, arguments):
            tick = names[program.name]
            return observe(
                lambda *values: backend.run(make_job(tick, values, {}, {}, [])).result, eval(arguments, names)
            )

        try:
            yield run
        finally:
            backend.close()

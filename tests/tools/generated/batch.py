"""Compiles generated programs as one module, and calls them on a target."""

from contextlib import contextmanager, nullcontext
from functools import cache, cached_property, partial
from itertools import accumulate
from unittest import mock

from compiled import UNDER_QEMU
from midge_host.runtimes import backends
from midge_host.runtimes.job import make_job
from midge_host.runtimes.modules import HostModules
from midge_tools.compiler import ranges
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check
from tools.generated.oracle import Oracle, fresh_state, observe
from tools.generated.sanitizer import Sanitized, SanitizerError

BACKENDS = {
    "sanitized": Sanitized,
    "native-64": partial(backends.native, float_size=8),
    "native": backends.native,
    "pico-core": backends.emulated_core,
    "micropython": partial(backends.micropython, chip=backends.UNIX),
    "pico-unbuilt": partial(backends.micropython, chip=backends.PICO, is_native=False),
    **UNDER_QEMU,
}


class Batch:
    """The programs that the compiler accepts; `refused` gives the reason for each of the others.

    They are compiled for speed, as a user's module is, or else for size, as the library is.
    """

    def __init__(self, programs, folder, is_for_size=False):
        self.programs = list(programs)
        self._is_for_size = is_for_size
        header = "".join(dict.fromkeys(program.header for program in self.programs))
        self._oracle = cache(lambda float_size: Oracle(self.source, float_size))
        self.refused = {}
        path = folder / "generated_module.py"
        while True:
            texts = [header, *(program.source for program in self.programs)]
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
        if is_for_size:
            self._checked.fingerprint = None  # so that the cache does not give the other build

    def verdicts(self, float_size):
        """Each call that ends soon enough, as (program, arguments, the oracle's verdict)."""
        oracle = self._oracle(float_size)
        found = [(one, *case) for one in self.programs for case in one.cases(partial(oracle.judge, one.name))]
        return [case for case in found if case[2].outcome]

    def outcomes(self, target, cases):
        with self.running_on(target) as run:
            return [run(program, arguments) for program, arguments, _ in cases]

    def faults(self, cases, outcomes, float_size):
        """A story for each program with an outcome that the oracle does not allow."""
        found = {}
        for (program, arguments, verdict), outcome in zip(cases, outcomes, strict=True):
            if program.name not in found and not self._is_allowed(program, arguments, verdict, outcome, float_size):
                found[program.name] = f"{self.story(program, arguments)}\ngave   {outcome}\nand not {verdict.outcome}"
        return list(found.values())

    def _is_allowed(self, program, arguments, verdict, outcome, float_size):
        if outcome == verdict.outcome or isinstance(outcome, SanitizerError):
            return outcome == verdict.outcome
        if outcome.error == "RuntimeError":  # as the manual says of a loop over a buffer that a call resizes
            return "shrink(" in program.source or "grow(ns" in program.source
        oracle = self._oracle(float_size)
        return verdict.may_overflow and (verdict.has_tried or oracle.allows_overflow(program.name, arguments, outcome))

    def story(self, program, arguments):
        first = self.source[: self.source.index(program.source)].count("\n") + 1
        lines = [f"{number:5} {line}" for number, line in enumerate(program.source.splitlines(), first)]
        return "\n".join([f"for {'size' if self._is_for_size else 'speed'}:", *lines, program.name + arguments])

    @cached_property
    def _modules(self):
        return HostModules(self._checked.sources)

    @contextmanager
    def running_on(self, target):
        """A function from a program and its arguments to their outcome on the target, or the sanitizer's error."""
        with mock.patch.object(ranges, "is_for_speed", lambda _: False) if self._is_for_size else nullcontext():
            backend = BACKENDS[target](self._checked, self._modules)
        names = vars(self._modules.get("generated_module"))
        if "PORT" in names:
            names["PORT"][0] = 0x1200_0000 if target in UNDER_QEMU else 0x2004_1000  # in RAM that nothing else uses

        def run(program, arguments):
            def call(*values):
                return backend.run(make_job(names[program.name], values, {}, {}, [])).result

            try:
                return observe(call, fresh_state(names, arguments))
            except SanitizerError as error:
                return error

        try:
            yield run
        finally:
            backend.close()

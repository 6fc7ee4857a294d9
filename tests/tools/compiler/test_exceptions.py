"""`try` and `raise` in tick code, against CPython."""

from itertools import product
from pathlib import Path

import pytest

from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.subset import ints
from midge_host.runtimes.job import make_job
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check
from midge_tools.targets.chips import CHIPS

PROGRAM = Path(__file__).parents[1] / "programs" / "catching.py"
TICKS = ["every_clause", "across_a_loop", "finally_decides", "raised_again", "retried", "changing_type"]


@pytest.fixture(scope="module", params=TARGETS)
def runtime(request):
    with open_runtime(request.param, PROGRAM) as opened:
        yield opened


def outcome(call, *arguments):
    trace = ints(2)
    try:
        return call(trace, *arguments), trace[0]
    except Exception as error:
        return type(error), [x for x in error.args if isinstance(x, int)], trace[0]


@pytest.mark.parametrize("name", TICKS)
def test_the_same_clauses_run_as_in_cpython(runtime, name, request):
    tick = getattr(runtime.module("catching"), name)
    cases = list(product((-3, 0, 2, 7, 8, 9), (0, 1, 5)))
    for a, b in cases[:: 4 if "emulator" in request.node.name else 1]:
        assert outcome(lambda *given: runtime.call(tick, *given), a, b) == outcome(tick, a, b), (a, b)


@needs_unix_port
def test_an_error_that_a_tick_catches_is_never_allocated(tmp_path):
    script = """
        import catching, gc
        from midge.subset import ints
        trace, before = ints(2), 0
        before = gc.mem_alloc()
        catching.raised_again(trace, 7, 1)
        catching.every_clause(trace, 8, 0)
        catching.every_clause(trace, 0, 0)
        print(gc.mem_alloc() - before)
    """
    assert micropython(build_for_unix(PROGRAM, tmp_path), script) == "0\n"


def test_the_stack_bound_counts_the_body_of_a_try():
    program = check(Sources([PROGRAM]))
    with open_runtime("pico-core", PROGRAM) as runtime:
        tick = runtime.module("catching").every_clause
        used = runtime._backend.run(make_job(tick, (ints(2), 0, 0), {}, {}, [])).measures["stack_bytes"].max()
    assert 400 < used <= program.image(CHIPS["rp2040"]).stack_bytes("mg_entry_0")


def test_a_slice_in_a_try_is_kept_from_a_store_to_its_buffer(tmp_path):
    source = """
        from midge.subset import tick

        @tick
        def first(data: bytearray) -> int:
            try:
                copy = data[:2]
                data[0] = 9
                return copy[0]
            except IndexError:
                return -1
    """
    with open_runtime("native", write(tmp_path, sliced=source)) as runtime:
        assert runtime.call(runtime.module("sliced").first, bytearray()) == -1
        with pytest.raises(RuntimeError, match="slice that is in use"):
            runtime.call(runtime.module("sliced").first, bytearray(3))

"""Generated programs do on every target what they do on CPython. `generated_trials.py` runs many more."""

from collections import Counter
from random import Random

import pytest

from availability import TOOLS_ARE_REQUIRED
from compiled import UNDER_QEMU, needs_chip_tools
from midge_tools.compiler.ranges import proofs
from midge_tools.targets.unix_port import loads_native_code
from tools.generated.aiming import LIMITS
from tools.generated.batch import Batch
from tools.generated.constructs import CONSTRUCTS
from tools.generated.grammar import Program
from tools.generated.loops import HEADER as LOOP_HEADER
from tools.generated.loops import loop_program
from tools.generated.oracle import Oracle, Outcome
from tools.generated.reals import LAST_BIT, SUBNORMAL, TICK_COUNT
from tools.generated.sanitizer import SanitizerError, has_sanitizer, needs_sanitizer
from tools.generated.strategies import HEADER, formula, with_constructs, with_objects

HOST = "sanitized" if TOOLS_ARE_REQUIRED or has_sanitizer() else "native-64"
# Programs that take about as long. Each construct leads four, since some programs are refused and some always raise.
SIZES = {formula: 100, with_objects: 30, with_constructs: 4 * len(CONSTRUCTS), loop_program: 50}
each_writer = pytest.mark.parametrize("writer", SIZES)


def batch_of(writer, seed, folder, share=1, is_for_size=False):
    numbers = range(int(SIZES[writer] * share))
    return Batch([writer(Random(f"{seed} {number}"), number) for number in numbers], folder, is_for_size)


def constructs_run(cases, outcomes):
    """Those in programs that were accepted, and that some call ran to the end of."""
    return {
        one for case, outcome in zip(cases, outcomes, strict=True) if not outcome.error for one in case[0].constructs
    }


def assert_allowed(batch, cases, outcomes, float_size):
    faults = batch.faults(cases, outcomes, float_size)
    assert not faults, "\n\n".join(faults)


def assert_alike(batch, target, cases, outcomes):
    for (program, arguments, _), found, outcome in zip(cases, batch.outcomes(target, cases), outcomes, strict=True):
        assert found == outcome, f"on {target}, {batch.story(program, arguments)}"


@each_writer
@pytest.mark.parametrize("is_for_size", [False, True])
def test_the_64_bit_build_gives_cpythons_result_state_exception_and_line(tmp_path, writer, is_for_size):
    batch = batch_of(writer, f"host {is_for_size}", tmp_path, is_for_size=is_for_size)
    cases = batch.verdicts(float_size=8)
    outcomes = batch.outcomes(HOST, cases)
    assert_allowed(batch, cases, outcomes, 8)
    # A generator that mostly wrote refused or failing programs would pass while testing little.
    assert len(batch.refused) <= 0.15 * SIZES[writer], batch.refused
    assert constructs_run(cases, outcomes) == set(CONSTRUCTS if writer is with_constructs else ())
    assert 0.5 * len(cases) < sum(outcome.error is None for outcome in outcomes) < len(cases)


@each_writer
@pytest.mark.long
def test_the_32_bit_builds_round_every_operation_and_agree_bit_for_bit(tmp_path, writer):
    batch = batch_of(writer, "32 bits", tmp_path, share=1 if writer is with_constructs else 0.6)
    cases = batch.verdicts(float_size=4)
    pairs = list(zip(cases, batch.outcomes("native", cases), strict=True))

    def without(doubt):
        return zip(*(pair for pair in pairs if doubt not in pair[0][2].doubts), strict=True)

    certain, outcomes = without(LAST_BIT)
    assert len(certain) > 0.7 * len(cases)
    assert_allowed(batch, certain, outcomes, 4)
    assert constructs_run(*without(SUBNORMAL)) == set(CONSTRUCTS if writer is with_constructs else ())
    assert_alike(batch, "pico-core", *without(SUBNORMAL))
    if loads_native_code():
        assert_alike(batch, "micropython", *without(TICK_COUNT))


@needs_chip_tools
@each_writer
@pytest.mark.long
def test_every_chip_gives_the_hosts_bits(tmp_path, writer):
    batch = batch_of(writer, "chips", tmp_path, share=1 if writer is with_constructs else 0.5)
    cases = batch.verdicts(float_size=4)
    assert len(cases) > 4 * len(batch.programs)
    outcomes = batch.outcomes("native", cases)
    assert constructs_run(cases, outcomes) == set(CONSTRUCTS if writer is with_constructs else ())
    for target in UNDER_QEMU:
        assert_alike(batch, target, cases, outcomes)


@pytest.mark.parametrize("writer", [formula, with_objects])
def test_the_arm_image_gives_the_bits_of_the_picos_own_interpreter(tmp_path, pico_firmware, writer):
    """Only on calls that raise nothing: MicroPython wraps a store that is out of range, where CPython raises."""
    batch = batch_of(writer, "interpreter", tmp_path, share=0.15)
    cases = {
        program.name: (program, arguments, verdict)
        for program, arguments, verdict in batch.verdicts(float_size=4)
        if not (verdict.outcome.error or verdict.may_overflow or verdict.doubts)
    }.values()
    assert len(cases) >= len(batch.programs) // 4
    assert_alike(batch, "pico-core", cases, batch.outcomes("pico-unbuilt", cases))


def test_loops_reach_each_limit_and_pass_it_by_one():
    programs = [loop_program(Random(number), number) for number in range(300)]
    oracle = Oracle(LOOP_HEADER + "".join(program.source for program in programs), float_size=8)
    numbers, errors = set(), Counter()
    for program in programs:
        verdicts = [verdict for _, verdict in program.cases(lambda call: oracle.judge(program.name, call))]  # noqa: B023
        numbers.update(*(verdict.numbers for verdict in verdicts))
        errors[frozenset(verdict.outcome.error for verdict in verdicts if verdict.outcome) >= {None, "IndexError"}] += 1
    assert errors[True] > errors[False]  # most both fit their buffers and run off them
    for limit in (limit for limits in LIMITS.values() for limit in limits):
        assert {limit, limit + (1 if limit > 0 else -1)} <= numbers


@needs_sanitizer
@pytest.mark.long
def test_loops_show_up_a_proof_that_is_out_by_one(tmp_path, monkeypatch):
    conditions = proofs.Prover.conditions
    monkeypatch.setattr(proofs.Prover, "conditions", lambda self, goal, known: conditions(self, goal + 1, known))
    batch = batch_of(loop_program, "out by one", tmp_path, share=0.5)
    with batch.running_on("sanitized") as run:
        outcomes = (run(program, arguments) for program, arguments, _ in batch.verdicts(float_size=8))
        assert any("use-after-poison" in str(outcome) for outcome in outcomes)


@needs_sanitizer
@pytest.mark.parametrize(
    ("statement", "good", "bad", "report"),
    [
        ("a[n]", 4, 5, "use-after-poison"),
        ("a[n - 1] = 7", 5, 6, "use-after-poison"),
        ("a[n]", 0, -1, "use-after-poison"),
        ("TAPS[n]", 7, 8, "overflow|out of bounds"),
        ("a[0] = n + 1 > 0", 2**31 - 2, 2**31 - 1, "signed integer overflow"),
    ],
)
def test_the_sanitizer_catches_a_check_that_is_wrongly_dropped(tmp_path, monkeypatch, statement, good, bad, report):
    monkeypatch.setattr(proofs.Prover, "proves", lambda *_: True)
    program = Program("f", f"@tick\ndef f(a: bytearray, n: int) -> None:\n    {statement}\n", LOOP_HEADER, None)
    with Batch([program], tmp_path).running_on("sanitized") as run:
        assert run(program, f"(bytearray(5), {good})").error is None
        with pytest.raises(SanitizerError, match=report):
            raise run(program, f"(bytearray(5), {bad})")


@pytest.mark.parametrize(
    ("body", "result", "lines"),
    [
        ("return i + 1", 65537, []),
        ("return i * i - i * i", 0, [0]),
        ("j = i * i;return j - j", 0, [0, 1]),
        ("j = i + 1;return i * i - i * i", 0, [1]),
        ("return (i * i + 5) & 0xFF", 5, []),
        ("return (i * i >> 20) & 0xFFFF", 4096, []),
        ("return (i * i + i) // i", 65537, []),
        ("return i * i * i * i >> 60", 16, [0]),
        ("low = i * i * i * i * i + 3;return low & 0xFF", 3, []),
        ("total = i * i;total += i;return total >> 16", 65537, []),
        ("return int((i * 256 + 1) * 1.0)", 16777216, []),
    ],
)
def test_the_oracle_allows_an_overflow_only_once_an_int_has_outgrown_its_promise(body, result, lines):
    oracle = Oracle(f"{HEADER}def f(i: int) -> int:\n    " + body.replace(";", "\n    "), float_size=4)
    outcome, first = oracle.judge("f", "(65536,)").outcome, HEADER.count("\n") + 2
    assert outcome.result == str(result)
    claims = [Outcome("OverflowError", f"line {first + line}, in f", None, outcome.state) for line in range(3)]
    assert [line for line, claim in enumerate(claims) if oracle.allows_overflow("f", "(65536,)", claim)] == lines

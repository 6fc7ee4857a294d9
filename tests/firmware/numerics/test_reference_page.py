"""Each example of the reference page runs on every interpreter, and takes the RAM that the page says."""

import re
from pathlib import Path

import pytest

import midge.numerics

PAGE = (Path(__file__).parents[3] / "docs/reference/numerics.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"^## ([a-z]+)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
KILOBYTES = {
    name: [float(imported), float(used)]
    for name, imported, used in re.findall(r"^\| \[`(\w+)`\].* \| ([\d.]+) \| ([\d.]+) \|$", PAGE, re.MULTILINE)
}


def execute(code):
    exec(code, {})


def heap_taken(module, code):
    import gc

    def used():
        gc.collect()
        return gc.mem_alloc()

    example = compile(code, "example", "exec")
    start = used()
    __import__("midge.numerics." + module)
    imported = used()
    exec(example, {})
    return imported - start, used() - start


def test_every_public_module_has_an_example_and_its_ram():
    modules = {path.stem for path in Path(midge.numerics.__file__).parent.iterdir() if path.name[0] != "_"}
    assert set(EXAMPLES) == set(KILOBYTES) == modules
    assert all("assert " in code for code in EXAMPLES.values())


@pytest.mark.parametrize("module", EXAMPLES)
def test_an_examples_assertions_hold(run, module):
    run(execute, EXAMPLES[module])


@pytest.mark.parametrize("module", EXAMPLES)
def test_an_example_holds_on_the_pico_in_the_stated_ram(run_on_pico, module):
    measured = [size / 1000 for size in run_on_pico(heap_taken, module, EXAMPLES[module])]
    assert measured == pytest.approx(KILOBYTES[module], rel=0.1, abs=1.0)

"""The tutorial's code works, and its figures are today's. `python -m trials.tutorial_page` writes them again."""

import re

import pytest

from compiled import needs_firmware, needs_unix_port
from trials.tutorial_page import blocks, transcript

STEPS = [(block[2], files) for block, files in blocks() if block[1] == "console"]
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


@needs_unix_port
@pytest.mark.parametrize(("shown", "files"), [step for step in STEPS if " bench " not in step[0]], ids=lambda _: "")
def test_a_command_prints_what_the_page_shows(shown, files):
    assert transcript(shown.splitlines()[0], files) == shown


@needs_firmware
def test_the_benchmark_is_near_the_pages_on_any_release_of_the_firmware():
    ((shown, files),) = (step for step in STEPS if " bench " in step[0])
    ours, theirs = (
        [float(number.replace(",", "")) for number in NUMBER.findall(text)]
        for text in (transcript(shown.splitlines()[0], files), shown)
    )
    assert ours == pytest.approx(theirs, rel=0.25)


def test_every_version_of_the_module_draws_what_the_first_did():
    def frames(source):
        exec(source, names := {})
        glow = names["Glow"](60)
        return [byte for frame in range(200) for byte in (glow.draw(frame / 77), bytes(glow.pixels))[1]]

    first, *others = map(frames, dict.fromkeys(files["glow.py"] for _, files in blocks()))
    assert [max(abs(a - b) for a, b in zip(first, other, strict=True)) for other in others] == [0, 0, 1]

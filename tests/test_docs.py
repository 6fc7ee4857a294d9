"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from command_line import midge
from pages import commands, fenced, parse_command, run_example
from trials import parameter_page

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(fenced(page.read_text("utf-8"), "python"))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_its_ticks_are_in_the_subset(code, tmp_path, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    run_example(code, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


COMMANDS = [
    pytest.param(page, words, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, words in enumerate(commands(page.read_text("utf-8")))
]


@pytest.mark.parametrize(("page", "words"), COMMANDS)
def test_a_command_has_the_flags_that_it_is_given(page, words):
    """Most name a file or a board of the reader's, so they are parsed and not run."""
    parse_command(words)


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    """`midge view` runs until it is stopped, and has tests of its own."""
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for page, words in (command.values for command in COMMANDS):
        if page == PAGES[0] and words != ["view"]:
            assert midge(*words).exit_code == 0
    assert (tmp_path / "flight" / "report.html").exists()
    assert (tmp_path / "build" / "smoother.mpy").exists()


def test_the_index_leads_to_every_page():
    docs = CHECKOUT / "docs"
    listed = {docs / path for path in re.findall(r"\]\(([\w./-]+\.md)", (docs / "README.md").read_text("utf-8"))}
    assert listed == set(docs.glob("**/*.md")) - {docs / "README.md"}


def test_the_page_of_parameters_is_made_from_the_firmwares_table():
    assert parameter_page.PAGE.read_text("utf-8") == parameter_page.page()

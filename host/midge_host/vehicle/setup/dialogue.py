"""What is said to the builder, and asked."""

from collections.abc import Sequence

import click

from midge_tools.errors import MidgeError


def answer(question: str, choices: Sequence[str] = ()) -> str:
    """With no choices, it waits for Enter."""
    if not choices:
        click.prompt(f"{question} Then press Enter", default="", show_default=False, prompt_suffix=".")
        return ""
    return str(click.prompt(question, type=click.Choice(choices, case_sensitive=False)))


def require_propellers_off() -> None:
    if answer("The motors will turn. Are ALL the propellers off?", ("yes", "no")) != "yes":
        raise MidgeError("no motor was turned. Take the propellers off, and run the command again")

"""The command that is running, written out again for a shell."""

import shlex
from collections.abc import Collection, Sequence

import click

from midge_host.cli.options import was_given


def command_again(without: Collection[str], more: Sequence[str]) -> str:
    """All that was given, but for the options named, and then more words."""
    context, words, arguments = click.get_current_context(), list[str](), list[str]()
    for parameter in context.command.params:
        if not (name := parameter.name) or name in without or name not in context.params or not was_given(name):
            continue
        value = context.params[name]
        if isinstance(parameter, click.Argument):
            arguments.append(f"./{value}" if str(value).startswith("-") else str(value))
        elif isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        else:
            words += (
                word for one in (value if parameter.multiple else [value]) for word in (parameter.opts[0], _text(one))
            )
    return shlex.join(["midge", str(context.command.name), *arguments, *words, *more])


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

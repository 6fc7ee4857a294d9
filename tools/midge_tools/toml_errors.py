"""Shows where a TOML file is wrong, and names the slips that people make in typing one."""

import re
import unicodedata

_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)
_TEXT_OR_COMMENT = re.compile(r"""#.*|"(?:[^"\\]|\\.)*"|'[^']*'""")
_SHOWN = 100  # characters of a line

# Each is looked for in a line without its comment, and with its quoted text emptied. The first that is found is named.
_SLIPS = {
    r"[“”„‟‘’‚«»″]": 'it has a curly quote, {0}; type straight ones, as in "text"',
    r"(?<![\w.])(-?)\.(\d+)": "{0} needs a digit before its point; write {1}0.{2}",
    r"(?<![\w.])(-?\d+)\.(?![\w.])": "{0} needs a digit after its point; write {1}.0",
    r"=\s*(-?[1-9]\d{0,2}),(\d{3})\s*$": "it has a decimal comma, or one for thousands; write {1}.{2} or {1}{2}",
    r"=\s*(-?\d+),(\d+(?:[eE][-+]?\d+)?)\s*(?:[a-zA-Z%].*)?$": "it has a decimal comma; write {1}.{2}",
    r"(?<![\w.])(-?\d+),(0\d+|\d+(?=\s*;))": "it has a decimal comma; write {1}.{2}, with commas between numbers",
    r"=\s*(-?\d[\d.]*)\s*(?![eE][-+\d]|[xob][\dA-Fa-f])([a-zA-Zµ°%][\w/^²]*)\s*$": (
        "a number takes no unit; leave out {2}, and give it in the key's own unit"
    ),
    r"(?<![\w.])0+([1-9]\d*)": "{0} has a leading zero; write {1}",
    r"=\s*(True|False|TRUE|FALSE)\s*$": "write {1} in lower case",
    r"=\s*([-+]?[A-Za-z][\w .+/-]*?)\s*$": 'text needs quotes; write "{1}"',
    r"^\s*([\w.]+)\s*:": "write {1} = with an equals sign, not a colon",
    r"=\s*$": "the value is missing",
    r"^\s*(?:;|//)|\s//": "start a comment with #",
}


def explain(text: str, message: str) -> str:
    """What follows "not valid TOML", given the parser's message: the place, the cause, and the line itself."""
    if not (place := _PLACE.fullmatch(message)):
        return f": {message}"
    lines = text.rstrip().split("\n")
    number = min(int(place[2] or len(lines)), len(lines))
    line = lines[number - 1].rstrip("\r")
    column = int(place[3] or len(line) + 1) - 1
    start = max(0, column - _SHOWN + 20)
    shown = line[start : start + _SHOWN]
    cause = _slip(shown, line[column : column + 1], place[1]) or place[1][:1].lower() + place[1][1:]
    printable = "".join(character if character.isprintable() else " " for character in shown)
    return f", on line {number}: {cause}\n    {printable}\n    {' ' * (column - start)}^"


def _slip(line: str, character: str, message: str) -> str:
    if message.startswith("Cannot"):  # a key or a table is given twice, and the line itself is sound
        return f"this is given twice ({message})"
    if "\\" in line and re.search("escape|hex", message, re.IGNORECASE):
        return "a backslash starts an escape; write a path with / instead"
    bare = _TEXT_OR_COMMENT.sub(lambda found: "" if found[0][0] == "#" else '""', line)
    if not character.isascii() and unicodedata.category(character) in ("Zs", "Cf", "Pd", "Sm"):
        return f"it has the character {unicodedata.name(character, '').lower()}; type a plain space, - or none"
    for pattern, cause in _SLIPS.items():
        if found := re.search(pattern, bare):
            return cause.format(found[0], *found.groups())
    return ""

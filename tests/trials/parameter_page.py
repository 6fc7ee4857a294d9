"""Makes the tables of docs/reference/parameters.md from the firmware's own. Run it after changing a parameter.

PYTHONPATH=tests python -m trials.parameter_page
"""

from pathlib import Path

from midge.parameters.table import AT_START, ON_GROUND, groups
from midge_host import Vehicle

PAGE = Path(__file__).parents[2] / "docs/reference/parameters.md"
_MARK = "<!-- The rest is made by tests/trials/parameter_page.py. -->\n"


def page():
    lines = [PAGE.read_text("utf-8").partition(_MARK)[0] + _MARK.rstrip()]
    for heading, rows in groups(Vehicle.load().airframe()):
        lines += ["", f"## {heading}", "", "| Name | Unit | Range | Default | Set | Meaning |", "|---" * 6 + "|"]
        for name, unit, lowest, highest, default, flags, meaning in rows:
            when = "start" if flags & AT_START else "ground" if flags & ON_GROUND else "flight"
            cells = f"`{name.decode()}`", unit.decode(), f"{lowest:.5g} to {highest:.5g}", f"{default:.4g}", when
            lines.append(f"| {' | '.join(cells)} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

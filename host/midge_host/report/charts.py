"""What a chart shows, apart from how it is drawn. Colours are the names in the theme."""

from dataclasses import dataclass, field

from midge_host.formats.ulog.flight_log import Numbers


@dataclass(frozen=True)
class Line:
    """A NaN is a gap."""

    label: str
    colour: str
    x: Numbers
    y: Numbers
    is_dots: bool = False

    @property
    def is_reference(self) -> bool:
        """Another line lies on it, so it is drawn wide."""
        return self.label.endswith(("Truth", "Setpoint"))


@dataclass(frozen=True)
class Band:
    label: str
    colour: str
    x: Numbers
    low: Numbers
    high: Numbers


@dataclass(frozen=True)
class Area:
    label: str
    colour: str
    quadrilaterals: Numbers  # n × 4 corners × 2
    opacity: float = 1.0


@dataclass(frozen=True)
class Chart:
    """Against time in s, unless it is a plan, which has equal scales."""

    title: str
    unit: str
    lines: list[Line] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    remark: str = ""
    is_plan: bool = False
    rows: tuple[str, ...] = ()  # names for y = 0, −1 and so on, in the place of numbers


@dataclass(frozen=True)
class Section:
    title: str
    text: str  # how to read it, or why it has no charts
    charts: list[Chart]

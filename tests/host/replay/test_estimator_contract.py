"""What `--estimator` accepts of a user's class, and what it says of the rest."""

import pytest
from click.testing import CliRunner

from compiled import needs_unix_port, write
from midge_host.cli import main

TEMPLATE = """
from midge.estimation.imu import ImuSample
from midge.subset import tick, value

{mark}
class Turn:
    def __init__(self, {order}) -> None:
        self.{names} = {names_only}

class Filter:
    attitude: Turn
{members}
    def __init__(self) -> None:
        {set_up}

    @tick
    def update(self, sample: ImuSample{more}) -> None:
        {step}
"""


def source(order="wxyz", mark="@value", members="", set_up=None, more="", step="pass"):
    return TEMPLATE.format(
        mark=mark,
        order=", ".join(f"{name}: float" for name in order),
        names=", self.".join(order),
        names_only=", ".join(order),
        members=members,
        set_up=set_up or "self.attitude = Turn(w=0.6, x=0.0, y=0.0, z=0.8)",
        more=more,
        step=step,
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text(
        "t,gx,gy,gz,ax,ay,az\n" + "".join(f"{i / 100},0,0,0,0,0,9.81\n" for i in range(9))
    )

    def run(text, command):
        write(tmp_path, mine=text)
        return CliRunner().invoke(main, [*command.split(), "--estimator", "mine.py:Filter"], catch_exceptions=False)

    return run


@pytest.mark.parametrize("on", ["cpython", "native", pytest.param("micropython", marks=needs_unix_port)])
@pytest.mark.parametrize(
    "text",
    [
        source(),
        source(more=", gain: float = 0.5"),
        source(
            members="    __count: int",
            set_up="self.attitude, self.__count = Turn(0.6, 0.0, 0.0, 0.8), 0",
            step="self.__count += 1",
        ),
        source(
            members="    _record: int",
            set_up="self.attitude, self._record = Turn(0.6, 0.0, 0.0, 0.8), 0",
            step="self._record += 1",
        ),
    ],
    ids=["reads nothing", "default argument", "mangled field", "field named _record"],
)
def test_a_users_own_record_is_written_as_w_x_y_z(run, tmp_path, text, on):
    result = run(text, f"replay log.csv --out out.csv --on {on}")
    assert result.exit_code == 0, result.stderr
    last = (tmp_path / "out.csv").read_text().splitlines()[-1]
    assert [float(cell) for cell in last.split(",")] == pytest.approx([0.08, 0.6, 0.0, 0.0, 0.8])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (source(order="xyzw"), "Turn has its fields in the order x y z w"),
        (source(mark=""), "its `attitude` is a Turn, not a @value"),
        (source(set_up="self.attitude = None"), "does not set `attitude`"),
        (source(set_up="self.attitude = (1.0, 0.0, 0.0)"), "has 3 numbers"),
        (source(more=", dt: float"), "cannot be called as `update(sample)`"),
        (source(members="    attitude = property(lambda self: (1, 0, 0, 0))", set_up="pass"), "is a property"),
    ],
    ids=range(6),
)
def test_a_class_that_breaks_the_contract_is_told_how(run, text, cause):
    result = run(text, "replay log.csv --out out.csv --on cpython")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_the_output_never_overwrites_the_estimator(run, tmp_path):
    result = run(source(), "replay log.csv --out mine.py")
    assert (result.exit_code, (tmp_path / "mine.py").read_text()) == (1, source().lstrip())
    assert "would overwrite" in result.stderr


def test_runtimes_that_agree_on_no_attitude_at_all_say_so(run):
    result = run(
        source(set_up="self.attitude = Turn(0.0, 0.0, 0.0, 0.0)"), "crosscheck log.csv --on cpython --on native"
    )
    assert "not finite" in result.output

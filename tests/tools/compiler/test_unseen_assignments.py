"""An assignment from outside a program either reaches its compiled code or raises."""

from contextlib import closing

import pytest

from compiled import build_for_unix, micropython, needs_firmware, needs_unix_port, write
from midge.autopilot.autopilot import Autopilot
from midge_host import Flight, Runtime, Vehicle, make_world
from midge_host.runtimes import backends
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

SETTINGS = """
    GAIN = 2.0
    verbose = False

    class Limits:
        most = 100.0
"""
COMPASS = """
    from math import fabs

    import settings
    from midge.numerics.spatial import Vector3
    from midge.subset import floats, tick, value
    from settings import GAIN, Limits

    _TWICE = 2 * GAIN
    UP = Vector3(0.0, 0.0, 1.0)
    OFFSETS = floats(1)

    def wrap(x: float) -> float:
        return min(fabs(x), Limits.most)

    @value
    class Bias:
        angle: float

        def __init__(self, angle: float) -> None:
            self.angle = angle

        def added(self, x: float) -> float:
            return x + self.angle

    class Mount:
        count = 0
        TURN = 0.0

        def __init__(self) -> None:
            Mount.count += 1

    class Compass:
        DECLINATION = 0.0
        scale: float = 1.0
        bias: Bias
        mount: Mount

        def __init__(self) -> None:
            self.bias, self.mount = Bias(0.0), Mount()

        def corrected(self, raw: float) -> float:
            turn = self.mount.TURN if self.mount else 1.0
            return self.bias.added(raw * self.scale) + self.DECLINATION + turn

        @tick
        def heading(self, raw: float) -> float:
            return wrap(self.corrected(raw) * _TWICE * UP.z / settings.GAIN + OFFSETS[0])
"""
# On CPython each would change the heading.
UNSEEN = [
    "compass.Compass.DECLINATION = 20.0",
    "setattr(type(it), 'DECLINATION', 20.0)",
    "del compass.Compass.DECLINATION",
    "it.DECLINATION = 20.0",
    "it.corrected = lambda raw: 5.0",
    "compass.Compass.corrected = lambda self, raw: 5.0",
    "compass.Bias.added = lambda self, x: 5.0",
    "it.bias.added = lambda x: 5.0",
    "compass.wrap = lambda x: 5.0",
    "compass.fabs = lambda x: 5.0",
    "compass.min = max",
    "compass._TWICE = 5.0",
    "del compass.wrap",
    "compass.UP.z = 5.0",
    "settings.GAIN = 5.0",
    "settings.Limits.most = 0.5",
    "compass.Mount.TURN = 5.0",
]
# The host's runtimes copy these at each call. A built program has its own copy, so it refuses them.
COPIED = {
    "compass.Compass.scale = 3.0": 6.0,
    "it.bias.angle = 2.0": 6.0,
    "compass.OFFSETS = compass.floats([4.0])": 6.0,
}
HARMLESS = "settings.verbose = True; compass.Mount.count = 7; compass.note = it.note = 1; it.scale = 3.0"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(tmp_path_factory.mktemp("sealed"), compass=COMPASS, settings=SETTINGS)


@pytest.fixture(
    scope="module",
    params=[pytest.param(backends.UNIX, marks=needs_unix_port), pytest.param(backends.PICO, marks=needs_firmware)],
    ids=lambda chip: chip.name,
)
def built(request, source):
    """Gives the heading after a statement, or says which of the two raised."""
    with closing(backends.console(check(Sources([source])), request.param)) as console:
        console.execute("import compass, settings")
        yield lambda statement: console.execute(
            f"it = compass.Compass()\nstage = 'assignment'\n"
            f"try:\n {statement}\n stage = 'tick'\n print(it.heading(1.0))\nexcept AttributeError:\n print(stage)"
        ).strip()


@pytest.mark.parametrize("statement", [*UNSEEN[:-1], *COPIED, "b = it.bias = compass.Bias(0.0); b.angle = 2.0"])
def test_a_built_program_refuses_the_assignment(built, statement):
    assert built(statement) == "assignment"
    assert built("pass") == "2.0"


def test_a_built_class_with_variables_of_its_own_stays_open_and_the_tick_raises(built):
    assert built("turn = compass.Mount.TURN; compass.Mount.TURN = 5.0") == "tick"
    assert built("del compass.Mount.TURN") == "tick"
    assert built("compass.Mount.TURN = turn") == "2.0"
    assert built("compass.Mount.__len__ = lambda self: 0") == "tick"
    assert built("del compass.Mount.__len__") == "2.0"
    assert built("for i in range(20): setattr(compass.Mount, 'more' + str(i), i)") == "2.0"


def test_a_built_program_takes_what_no_tick_depends_on(built):
    assert built(HARMLESS) == "6.0"
    assert built("b = compass.Bias(0.0); b.angle = 2.0; it.bias = b") == "6.0"


@pytest.fixture(scope="module", params=["native", pytest.param("micropython", marks=needs_unix_port)])
def hosted(request, source):
    """Gives the heading after a statement, which is then undone."""
    with Runtime(request.param, source) as runtime:
        compass, settings = runtime.module("compass"), runtime.module("settings")
        owners = [compass, settings, compass.Compass, compass.Bias, compass.Mount, settings.Limits, compass.UP]

        def heading(statement):
            it, before = compass.Compass(), [dict(vars(owner)) for owner in owners]
            assert runtime.call(it.heading, 1.0) == 2.0
            try:
                exec(statement, {"compass": compass, "settings": settings, "it": it})
                return runtime.call(it.heading, 1.0)
            finally:
                for owner, names in zip(owners, before, strict=True):
                    for name in set(vars(owner)) - set(names):
                        delattr(owner, name)
                    for name in (name for name in names if vars(owner).get(name) is not names[name]):
                        setattr(owner, name, names[name])

        yield heading


@pytest.mark.parametrize("statement", [*UNSEEN, "compass.Mount.__len__ = lambda self: 0"])
def test_a_runtime_raises_at_the_next_tick(hosted, statement):
    with pytest.raises(AttributeError, match="is compiled in"):
        hosted(statement)


@pytest.mark.parametrize(("statement", "heading"), [*COPIED.items(), (HARMLESS, 6.0)])
def test_a_runtime_takes_what_it_copies(hosted, statement, heading):
    assert hosted(statement) == heading


@pytest.mark.parametrize(
    "statement",
    [
        "it.heading = it.heading",
        "saved = it.corrected; it.corrected = print; it.corrected = saved",
        "it.DECLINATION = it.DECLINATION",
        "compass.Compass.__eq__ = lambda self, other: True",
        "compass.Bias.__len__ = lambda self: 0",
    ],
)
def test_a_runtime_takes_an_assignment_that_changes_no_tick(hosted, statement):
    assert hosted(statement) == 2.0


@pytest.mark.parametrize(
    "lines",
    [
        "def plus(f):\n return lambda n: f(n) + 1\n@plus\ndef twice(n):\n return 2 * n\nSIX = twice(3) - 1",
        "def made(cls):\n return cls.SIX\n@made\nclass Six:\n SIX = 6\nSIX = Six + 0",
        "from_bytes = int.from_bytes\nSIX = from_bytes(b'\\6', 'little')",
        "get = {'six': 6}.get\nSIX = get('six')",
        "spell = '{:06d}'.format\nSIX = len(spell(1))",
    ],
    ids=["decorated function", "decorated class", "class method", "dict's method", "string's method"],
)
def test_a_constant_may_be_computed_in_any_way_and_is_still_guarded(tmp_path, lines):
    source = f"from midge.subset import tick\n{lines}\n@tick\ndef six() -> int:\n return SIX\n"
    with Runtime("native", write(tmp_path, computed=source)) as runtime:
        computed = runtime.module("computed")
        assert runtime.call(computed.six) == 6
        computed.SIX = 7
        with pytest.raises(AttributeError, match="SIX is compiled in"):
            runtime.call(computed.six)


@needs_unix_port
def test_what_a_constant_is_computed_from_cannot_change_before_its_module_is_imported(tmp_path):
    config = """
        from midge.subset import value

        class Limits:
            TOP = 1.0

        class Loose:
            def __init__(self):
                self.gain = 4.0

        @value
        class Fixed:
            def __init__(self, gain: float) -> None:
                self.gain = gain

        GAINS, LOOSE, FIXED = {"roll": [2.0]}, Loose(), Fixed(8.0)
    """
    program = """
        import config
        from midge.subset import tick

        TOTAL = config.Limits.TOP + config.GAINS["roll"][0] + config.LOOSE.gain + config.FIXED.gain

        @tick
        def total() -> float:
            return TOTAL
    """
    root = build_for_unix(write(tmp_path, program=program, config=config), tmp_path / "out")
    script = "import config\ntry:\n {}\n import program\n print(program.total())\nexcept AttributeError:\n print('no')"
    assert micropython(root, script.format("pass")) == "15.0\n"
    for place in ("Limits.TOP", "GAINS['roll'][0]", "LOOSE.gain", "FIXED.gain"):
        assert micropython(root, script.format(f"config.{place} = 0.0")) == "no\n", place


@needs_unix_port
def test_the_parts_that_no_constant_is_computed_from_may_change(tmp_path):
    config = """
        SETTINGS = {"rate": 1.0, "ssid": "", "pid": {"i": 0.0, "note": ""}, "pins": [0, 0], "k": 0.0}
        TRIMS, LIMITS = {"trim": 4.0, "note": ""}, {"p": 2.0, "note": ""}
        WEIGHTS, EXTRAS = {"a": 64.0}, {}

        class Board:
            RATE = 8.0
            NAME = "a"

        class Motor:
            def __init__(self):
                self.poles, self.label = 8.0, ""

            def doubled(self):
                return 2 * self.poles

        MOTOR = Motor()
    """
    program = """
        import config
        from config import MOTOR, SETTINGS, WEIGHTS, Board
        from midge.subset import tick

        def trim_of(settings):
            return settings["trim"]

        ALIAS = config.LIMITS
        SOME = SETTINGS["rate"] + SETTINGS["pid"]["i"] + ALIAS["p"] + trim_of(config.TRIMS) + Board.RATE
        MORE = config.EXTRAS.get("absent", 30.0) + len(SETTINGS["pins"]) + sum(WEIGHTS.values()) + MOTOR.doubled()

        class Radio:
            K = SETTINGS["k"]

            def __init__(self):
                self.ssid = SETTINGS["ssid"]

        @tick
        def total() -> float:
            return SOME + MORE + Radio.K
    """
    root = build_for_unix(write(tmp_path, program=program, config=config), tmp_path / "out")
    script = (
        "from config import *\ntry:\n {}\n import program\n print(program.total())\nexcept AttributeError:\n print()"
    )
    unread = ["SETTINGS['ssid']", "EXTRAS['new']", "SETTINGS['pid']['note']", "SETTINGS['pins'][0]", "Board.NAME"]
    for place in [*unread, "MOTOR.label", "TRIMS['note']", "LIMITS['note']"]:
        assert micropython(root, script.format(f"{place} = 'home'")) == "127.0\n", place
    read = [f"SETTINGS['{key}']" for key in ("rate", "k")] + ["EXTRAS['absent']", "TRIMS['trim']", "LIMITS['p']"]
    for place in [*read, "SETTINGS['pid']['i']", "Board.RATE", "MOTOR.poles", "MOTOR.doubled", "WEIGHTS['b']"]:
        assert micropython(root, script.format(f"{place} = 0.5")) == "\n", place
    assert micropython(root, script.format("SETTINGS['pins'].append(0)")) == "\n"


def test_a_store_through_globals_is_refused(tmp_path):
    source = "from midge.subset import tick\nGAIN = 1\nglobals().update(GAIN=2)\n@tick\ndef f() -> int:\n return GAIN\n"
    with pytest.raises(SubsetError, match="may assign 'GAIN'"):
        check(Sources([write(tmp_path, mine=source)]))


def test_setattr_of_a_constant_is_refused(tmp_path):
    source = COMPASS + "\n    def tune():\n        setattr(Compass, 'DECLINATION', 2.0)\n"
    with pytest.raises(SubsetError, match=r"Compass\.DECLINATION is not a constant"):
        check(Sources([write(tmp_path, compass=source, settings=SETTINGS)]))


def test_a_flight_does_not_fly_the_stock_controller_in_place_of_the_one_assigned():
    vehicle = Vehicle.load("default")
    autopilot = Autopilot(vehicle.airframe())
    with Flight(make_world(vehicle, seed=1), autopilot, on="native") as flight:
        for fetches in (True, False):
            flight.advance(0.1)
            (flight.autopilot if fetches else autopilot).controller.track_rates = print
            with pytest.raises(AttributeError, match=r"Controller\.track_rates is compiled in"):
                flight.advance(2.0)
            del autopilot.controller.track_rates

"""What is outside the subset is refused at the line that `# !` marks, with a message holding the words after it."""

import os
import re
import textwrap

import pytest

from compiled import write
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.packaging.program import check

PRELUDE = """\
import math
import struct
import time
from midge.subset import U32, Floats, Ints, Protocol, const, floats, tick, value

@value
class Pair:
    a: float
    b: float
    def __init__(self, a: float, b: float) -> None:
        self.a = a
        self.b = b

class Box:
    x: float
    other: "Box | None"
    LIMIT = 3
    def __init__(self) -> None:
        self.x = 0.0
        self.other = None
    def clear(self) -> None:
        self.other = None
    @property
    def double(self) -> float:
        return 2.0 * self.x

def helper(a: float, b: float = 1.0) -> float:
    return a + b

"""

# Each is the body of a tick with these parameters.
PARAMETERS = "x: float, n: int, buffer: Floats, raw: bytearray, box: Box, pair: Pair"
BODIES = [
    "y = {1: x}  # ! dict allocates",
    "y = {n}  # ! set allocates",
    "y = [v for v in buffer]  # ! length is not fixed",
    "y = (v for v in buffer)  # ! generator",
    "yield x  # ! generator",
    "y = f'{x}'  # ! f-string",
    "y = lambda: x  # ! lambda",
    "y = buffer[::2]  # ! no step",
    "y = 1j  # ! complex",
    "if x > (y := 0): pass  # ! :=",
    "a, *b = 1, 2, 3  # ! starred",
    "helper(*buffer)  # ! fixed length",
    "helper(**box)  # ! needs a dict",
    "try:\n    pass\nexcept TimeoutError:  # ! use OSError\n    pass",
    "try:\n    pass\nexcept ValueError as error:\n    n = error.value  # ! no attribute",
    "time.sleep(0.5)  # ! a float allocates",
    "n = time.time()  # ! ticks_ms",
    "time.ticks_diff(n)  # ! 2 positional",
    "time.sleep_us(box.clear)  # ! keep it in a field",
    "time.sleep_us(raw[1:])  # ! slice a memoryview",
    "time.sleep_us((n, n))  # ! give it ints, buffers or objects",
    "with box:  # ! no with\n    pass",
    "del box.x  # ! no del",
    "global counter\ncounter = 1  # ! start at the top of the module",
    "match n:  # ! no match\n    case 1: pass",
    "def inner(): pass  # ! nested definition",
    "import gc  # ! cannot import",
    "raise  # ! must be in an except",
    "raise Box(5)  # ! not an exception class",
    "raise ValueError(x)  # ! constant string",
    "print(x)  # ! print() allocates",
    "y = floats(3)  # ! make the buffer in __init__",
    "y = range(3)  # ! for loop",
    "y = math.hypot(x, x)  # ! no math.hypot",
    "y = ord(raw)  # ! one constant character",
    "y = round(x, 2)  # ! keep decimals",
    "y = max(x, x, key=abs)  # ! no keyword",
    "y = Box()  # ! mark its class @value",
    "box.__init__()  # ! cannot call __init__",
    "x()  # ! cannot be called",
    "buffer.append(x)  # ! is fixed in tick code",
    "y = unknown  # ! 'unknown' is not defined",
    "n = pow(n, 3, 7)  # ! square and multiply",
    "y += 1  # ! may have no value",
    "if n:\n    y = [n, n]\nx = y[0]  # ! may have no value",
    "if n > (y := 1):  # ! := only at the start\n    pass",
    "n = b'ab'.find(b'a')  # ! a for loop over enumerate",
    "helper()  # ! needs the argument 'a'",
    "helper(x, x, x)  # ! too many arguments",
    "helper(x, c=x)  # ! no parameter 'c'",
    "helper(x, a=x)  # ! 'a' twice",
    "helper(pair)  # ! must be float, not Pair",
    "buffer[x] = x  # ! index must be an int",
    "raw[0] = x  # ! write int(x)",
    "y: int = x  # ! write int(x)",
    "y: bool = n  # ! write a comparison",
    "y: int = 0x1FFFFFFFF  # ! cannot hold",
    "y = n // 3**50  # ! 64 bits",
    "y = x * 1e60  # ! 32-bit float",
    "y = x * 1e-60  # ! 32-bit float",
    "y = 2**n  # ! sometimes a float",
    "y = x << 1  # ! no << between float and int",
    "y = (n * n + x) & 0xFF  # ! int(x)",
    "y = pair + pair  # ! define Pair.__add__",
    "y = x * pair  # ! define Pair.__rmul__",
    "y = buffer + buffer  # ! one element at a time",
    "y = pair == pair  # ! define Pair.__eq__",
    "y = buffer < buffer  # ! one by one",
    "y = pair is pair  # ! no identity",
    "y = isinstance(x, int)  # ! (int, float)",
    "y = -pair  # ! define Pair.__neg__",
    "y = x[0]  # ! does not support",
    "pair.a = x  # ! make a new Pair",
    "(1, 2)[0] = 3  # ! cannot be changed",
    "a, b = 1, 2, 3  # ! 3 values into 2",
    "a, b = pair  # ! read its fields",
    "for v in pair:  # ! loops over range\n    pass",
    "t = (1,)\nwhile n:  # ! grows\n    t = (t,)",
    "box.y = x  # ! annotate it in the class body",
    "y = box.y  # ! annotate it in the class body",
    "box.LIMIT = 4  # ! annotate it",
    "box.double = x  # ! no setter",
    "y = Box.double  # ! read it from an instance",
    "math.sin = x  # ! cannot assign",
    "y = box.other.x  # ! `is not None`",
    "if box.other is not None:\n    box.clear()\n    y = box.other.x  # ! copy it to a local",
    "return x  # ! result must be None",
    "struct.pack_into('<d', raw, 0, x)  # ! use only x b B",
    "struct.pack_into('bi', raw, 0, n, n)  # ! depend on the machine",
    "struct.pack_into('<hh', raw, 0, n)  # ! packs 2 values",
    "struct.unpack_from(n, raw)  # ! constant string",
    "y = struct.pack('<h', n)  # ! write struct.pack_into",
]

MODULES = [
    "@tick\ndef f(x) -> None:  # ! has no type\n    x += 1",
    "@tick\ndef f(x: list) -> None:  # ! say what this list holds\n    pass",
    "@tick\ndef f(x: str) -> None:  # ! no type str\n    pass",
    "@tick\ndef f(x: tuple) -> None:  # ! say what it holds\n    pass",
    "@tick\ndef f(x: 'int |') -> None:  # ! not a type\n    pass",
    "@tick\ndef f(x: 'int | U32') -> None:  # ! choose one\n    pass",
    "@tick\ndef f(x: type) -> None:  # ! helper's parameter\n    pass",
    "@tick\ndef f(*x: int) -> None:  # ! name each parameter\n    pass",
    "@tick\ndef f(x: int = 0.5) -> None:  # ! default is float\n    pass",
    "@tick\ndef f(x: Floats = floats(2)) -> None:  # ! not a constant\n    pass",
    "@tick\nasync def f() -> None:  # ! async\n    pass",
    "@tick\ndef f(n: int) -> int:  # ! without returning\n    if n:\n        return 1",
    "@tick\ndef f():  # ! cannot return\n    return helper",
    "@tick\ndef f(n: int) -> int:\n    return f(n - 1)  # ! recursion (f -> f)",
    "def g(n: int) -> int:\n    return f(n)  # ! f -> g -> f\n@tick\ndef f(n: int) -> int:\n    return g(n)",
    "def g(x: object) -> None:\n    g((x,))  # ! nest more than\n@tick\ndef f() -> None:\n    g(1)",
    "def outer():\n    @tick  # ! top of a module\n    def f() -> None:\n        pass",
    "@tick()  # ! plain @tick\ndef f() -> None:\n    pass",
    "@helper  # ! decorator\n@tick\ndef f() -> None:\n    pass",
    "class A:\n    @tick\n    def __init__(self) -> None:  # ! set-up code\n        pass",
    "class A:\n    @classmethod\n    @tick\n    def f(cls) -> None:  # ! static method\n        pass",
    "class A:\n    @tick\n    def f() -> None:  # ! needs `self`\n        pass",
    "class B:\n    pass\nclass A(Box, B):  # ! has one base\n    @tick\n    def f(self) -> None:\n        pass",
    "class A(list):  # ! a subclass of list\n    @tick\n    def f(self) -> None:\n        pass",
    "@helper  # ! no decorator but @value\nclass A:\n    pass\n@tick\ndef f(a: A) -> None:\n    pass",
    "class A:\n    def __getattr__(self, n):  # ! use a property\n        pass\n@tick\ndef f(a: A) -> None:\n    pass",
    "class A:\n    if time:  # ! move this out\n        pass\n@tick\ndef f(a: A) -> None:\n    pass",
    "class A:\n    v: list  # ! say what this list holds\n    @tick\n    def f(self) -> None:\n        self.v",
    """
    class A:
        def __init__(self) -> None:
            self.g = helper
        def g(self) -> None:
            pass
        @tick
        def f(self) -> None:
            self.g()  # ! assigns over its method
    """,
    """
    class A:
        weights: tuple[float, ...]
        @tick
        def f(self, x: float) -> None:
            self.weights = (x, x)  # ! allocates
    """,
    """
    @value
    class V:
        a: "V | None"  # ! cannot hold itself
        def __init__(self) -> None:
            self.a = None
    @tick
    def f(v: V) -> None:
        pass
    """,
    """
    @value
    class V:
        a: int
        def __init__(self, n: int) -> None:  # ! may not be set
            if n:
                self.a = n
    @tick
    def f() -> None:
        V(1)
    """,
    """
    class P(Protocol):
        def read(self) -> float: ...
    def g(p: P) -> None:
        pass
    @tick
    def f(box: Box) -> None:
        g(box)  # ! Box has no 'read'
    """,
    "class P(Protocol):\n    def read(self) -> float: ...\n@tick\ndef f(p: P) -> None:  # ! no class\n    pass",
    "K = 1\nK = 2\n@tick\ndef f() -> int:\n    return K  # ! not a constant",
    "K = b''\ndef g():\n    global K\n    K = b'a'\n@tick\ndef f() -> int:\n    return len(K)  # ! must be a number",
    "level = 0.0\n@tick\ndef f() -> None:\n    global level\n    level += 1  # ! allocates",
    "def g():\n    Box.LIMIT = 4\n@tick\ndef f(box: Box) -> int:\n    return box.LIMIT  # ! not a constant",
    "K = {1: 2}\n@tick\ndef f() -> int:\n    return K[1]  # ! make it a tuple",
    "K = time.ticks_ms() % 7  # ! only the board can know\n@tick\ndef f() -> int:\n    return K",
    "from machine import UART\n@tick\ndef f(port: UART) -> None:\n    port.read()  # ! readinto",
    "from machine import I2C\n@tick\ndef f(bus: I2C) -> None:\n    bus.readfrom_mem(1, 2, 3)  # ! readfrom_mem_into",
    "from machine import Pin\n@tick\ndef f() -> None:\n    Pin(3).on()  # ! make it in __init__",
    "@tick\ndef f(pin: object) -> None:\n    on = pin.on  # ! call it directly\n    on()",
    "@tick\ndef f(pin: object) -> bool:\n    return isinstance(pin, Box)  # ! cannot tell the class",
    "K = 1 // 0  # ! ZeroDivisionError\n@tick\ndef f() -> int:\n    return K",
    "K = J  # ! in terms of itself\nJ = K\n@tick\ndef f() -> int:\n    return K",
    "L = []\nL.append(1)\nK = tuple(L)  # ! inside a function\n@tick\ndef f() -> int:\n    return K[0]",
    "K = (1, 2**40)\n@tick\ndef f(n: int) -> int:\n    return K[n]  # ! past 32 bits",
    "Vector3 = 1\nfrom midge.numerics.spatial import *\n"
    "@tick\ndef f() -> int:\n    return Vector3  # ! assigns it again",
    """
    _COUNT = [0]
    def auto():
        _COUNT[0] += 1
        return _COUNT[0]
    IDLE = auto()
    BUSY = auto()  # ! '_COUNT', which line
    @tick
    def f() -> int:
        return BUSY
    """,
    """
    def auto(count=[]):
        count.append(0)
        return len(count)
    IDLE = auto()
    BUSY = auto()  # ! 'auto', which line
    @tick
    def f() -> int:
        return BUSY
    """,
    "Box.LIMIT = 4\nK = 2 * Box.LIMIT  # ! 'Box', which line\n@tick\ndef f() -> int:\n    return K",
    "L = [[1]]\nL[0].append(2)\nK = len(L[0])  # ! 'L', which line\n@tick\ndef f() -> int:\n    return K",
    "L = [1]\nM = L  # ! 'L', which line\nL.append(2)\nK = len(M)\n@tick\ndef f() -> int:\n    return K",
    "L = [1]\nK = len(L)  # ! 'L', which line\nJ = L.pop()\n@tick\ndef f() -> int:\n    return J + K",
    "Box.x = 4.0\n@tick\ndef f(box: Box) -> float:\n    return box.x  # ! set it on each object",
    "Box.clear = helper\n@tick\ndef f(box: Box) -> None:\n    box.clear()  # ! not a constant",
    "Pair.ZERO = Pair(0, 0)\n@tick\ndef f() -> float:\n    return Pair.ZERO.a  # ! module-level name",
    *(
        f"class A:\n    K = 1\n    {method}.K = 2\n    @tick\n    def f(self) -> int:\n"
        "        return self.K  # ! A.K is not a constant"
        for method in (
            "@classmethod\n    def g(cls): cls",
            "def g(self): type(self)",
            "def g(self): self.__class__",
        )
    ),
    "class A:\n    class B:\n        K = 1\n@tick\ndef f() -> int:\n    return A.B.K  # ! nested class",
    "UP = Pair(0, 1)\nUP.a = 2\n@tick\ndef f() -> float:\n    return UP.a  # ! changes UP",
    *(
        f"class A:\n    p: Pair\n    {setter}.p.a = 1.0  # ! only its __init__ can set 'a'\n"
        "    @tick\n    def f(self) -> float:\n        return self.p.a"
        for setter in ("def g(self): self", "def g(self, other): other")
    ),
    """
    @value
    class V:
        def __init__(self, a: float) -> None:
            self.a = a
        def normalise(self) -> None:
            self.a = 1.0  # ! only its __init__
    @tick
    def f(v: V) -> None:
        pass
    """,
    """
    @value
    class V:  # ! V.square has no type
        def __init__(self, a: float) -> None:
            self.a = a
            self.square = {a: a * a}
    class A:
        v: V
        @tick
        def f(self) -> float:
            return self.v.a
    """,
    """
    class A:
        def __mul__(self, n: int) -> int:  # ! only the types
            if n:
                return NotImplemented
            return n
    @tick
    def f(a: A, n: int) -> int:
        return a * n
    """,
    "\N{MICRO SIGN} = 0.5  # ! write \N{GREEK SMALL LETTER MU}",
    "from typing import Optional  # ! TYPE_CHECKING",
    "import dataclasses  # ! no dataclasses",
    "from enum import Enum  # ! Enum and Flag from midge.subset",
    "import numpy  # ! no module numpy",
    "from math import hypot  # ! write sqrt",
    "from collections import defaultdict  # ! no collections.defaultdict",
    "from midge.subset import nothing  # ! has no 'nothing'",
    "def setup(a, b):\n    return math.dist(a, b)  # ! no math.dist",
    "def setup(a, /):  # ! MicroPython cannot compile\n    pass",
    "class A:\n    def f(self, other: A) -> None:  # ! quote\n        pass",
    "def f(:  # ! invalid syntax",
]


def faults(tmp_path, **modules):
    with pytest.raises(SubsetError) as caught:
        check(Sources([write(tmp_path, **modules)]))
    return [str(fault).removeprefix(f"{tmp_path}{os.sep}") for fault in caught.value.diagnostics]


def assert_refused_as_marked(tmp_path, source):
    ((number, words),) = [(n, line.split("# ! ")[1]) for n, line in enumerate(source.splitlines(), 1) if "# ! " in line]
    (fault,) = faults(tmp_path, snippet=source)
    assert re.match(rf"snippet.py:{number}:\d+: ", fault), fault
    assert words in fault


def last_words(source):
    return source.split("# ! ")[1].partition("\n")[0]


@pytest.mark.parametrize("body", BODIES, ids=last_words)
def test_a_statement_outside_the_subset_is_refused(tmp_path, body):
    assert_refused_as_marked(
        tmp_path, f"{PRELUDE}@tick\ndef f({PARAMETERS}) -> None:\n{textwrap.indent(body, '    ')}\n"
    )


@pytest.mark.parametrize("module", MODULES, ids=last_words)
def test_a_definition_outside_the_subset_is_refused(tmp_path, module):
    assert_refused_as_marked(tmp_path, f"{PRELUDE}{textwrap.dedent(module)}\n")


@pytest.mark.parametrize(
    ("change", "constant"),
    [("config.RATE = 50", "1 / config.RATE"), ("config.GAINS['p'] = 5.0", "config.GAINS['p']")],
)
def test_a_constant_is_refused_if_another_module_changes_what_it_comes_from(tmp_path, change, constant):
    main = f"import config\nfrom midge.subset import tick\n{change}\nK = {constant}\n@tick\ndef f(): return K"
    (fault,) = faults(tmp_path, main=main, config="RATE = 100\nGAINS = {'p': 1.0}")
    assert fault.startswith("main.py:4:1: ")
    assert "line 3 of main.py" in fault


def test_the_prelude_alone_is_accepted(tmp_path):
    program = check(Sources([write(tmp_path, snippet=f"{PRELUDE}@tick\ndef f({PARAMETERS}) -> None:\n    pass\n")]))
    assert len(program.code.entries) == 1


def test_every_fault_is_reported_once_with_its_column_across_modules(tmp_path):
    main = """
        from __future__ import annotations
        from midge.subset import tick
        from other import _SIZE, helper

        @tick
        def f(x: float) -> float:
            y = {x}
            if y[0] > print(x):
                z = {x}
            return helper(x) + helper(y)
    """
    other = """
        from midge.subset import const
        _SIZE = const(3)

        def helper(x: float) -> float:
            return x + (lambda: x)()

        def set_up():
            return [1, 2, 3]
    """
    places = [fault.split(": ")[0] for fault in faults(tmp_path, main=main, other=other)]
    assert places == ["main.py:1:1", "main.py:3:1", "main.py:7:9", "main.py:9:13", "other.py:5:17"]


def test_checking_does_not_run_the_module(tmp_path):
    source = f"""
        from machine import Pin
        from midge.subset import tick
        open({str(tmp_path / "ran")!r}, "w")
        LED = Pin(25)
        GAIN = 2 * 3

        @tick
        def f(x: int) -> int:
            return GAIN * x

        while True:
            pass
    """
    assert check(Sources([write(tmp_path, blink=source)])).code.entries
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("my-filter.py", b"", "cannot import a module named"),
        ("midge.py", b"", "name midge is taken"),
        ("notes.txt", b"", "not a Python source"),
        ("latin.py", b"x = 1\n\n\n# 90\xb0\n", "UTF-8"),
        ("huge.py", b"#" * 1_000_001, "the limit"),
        ("long.py", b"x = 1" + b" + 1" * 500, "split it up"),
        ("deep.py", b"x = " + b"-" * 100_000 + b"1", "deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_a_module_is_named(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MidgeError, match=f"{name}.*{words}"):
        check(Sources([tmp_path / name]))


def test_a_file_saved_on_windows_is_read(tmp_path):
    source = "from midge.subset import tick\r\n\r\n@tick\r\ndef f() -> int:  # 90°\r\n\treturn 1\r\n"
    (tmp_path / "saved.py").write_bytes(source.encode("utf-8-sig"))
    assert check(Sources([tmp_path / "saved.py"])).code.entries

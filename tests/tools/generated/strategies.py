"""Hypothesis strategies for well-typed programs of the subset, with arguments to call them on."""

import re
import textwrap
from array import array
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import strategies as st

from tools.generated.grammar import ARITHMETIC, LEAVES, OBJECTS, SHOWN, STATEMENTS, VARIABLES

HEADER = (
    Path(__file__).with_name("prelude.py").read_text(encoding="utf-8")
    + "\n\nimport math\nimport struct\nfrom midge.subset import Ints, Shorts, floats, ints, shorts, tick\n"
)
_WITH_OBJECTS = {kind: ARITHMETIC.get(kind, []) + OBJECTS.get(kind, []) for kind in ARITHMETIC | OBJECTS}
_RESULTS = [("int", "int")] * 3 + [("U32", "int"), ("float", "float"), ("float", "number"), ("bool", "bool")]

_INT_EDGES = [0, 1, -1, 31, 32, 33, 255, 256, 32767, -32768, 46341, 65536, 2**24 + 1, 2**30, 2**31 - 1, -(2**31)]
_WORD_EDGES = [0, 1, 32, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1]
_FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, 0.1, 89.0, 1e-10, 1e30, -3e38, 2.0**24, 2.0**31, -(2.0**31)]


@dataclass(frozen=True)
class Program:
    name: str  # of its tick
    source: str = field(repr=False)
    calls: list[str] = field(repr=False)  # each the source of a tuple of arguments


def modules(size):
    """Lists of that many programs, to be compiled together.

    Hypothesis draws only the seed: a module takes far more choices than it would record, and shrinking one
    would cost a C compilation a step. The programs are short, and a failure names one.
    """
    return st.randoms(use_true_random=True).map(lambda random: [program(random, f"tick_{n}") for n in range(size)])


def program(random, name):
    if random.random() < 0.5:
        annotation, kind = random.choice(_RESULTS)
        body = "return " + _Writer(random, ARITHMETIC).expand(kind, random.randint(1, 3))
        return _finish(random, name, "", body, annotation, calls=24)
    writer, helper = _Writer(random, _WITH_OBJECTS), ""
    if random.random() < 0.3:
        helper = writer.helper(f"{name}_helper")
    body = writer.block(random.randint(1, 4), nesting=2)
    shown = [SHOWN[variable] for variable in _mentioned(body) if variable in SHOWN] or [SHOWN["i"]]
    values, annotations = (", ".join(column) for column in zip(*shown, strict=True))
    body = f"{body}\n<return>".replace("<return>", f"return ({values},)")
    return _finish(random, name, helper, body, f"tuple[{annotations}]", calls=10)


def _finish(random, name, helper, body, result, calls):
    used = _mentioned(body)
    parameters = ", ".join(f"{variable}: {VARIABLES[variable]}" for variable in used)
    source = f"{helper}@tick\ndef {name}({parameters}) -> {result}:\n{textwrap.indent(body, '    ')}\n"
    arguments = [_Arguments(random, wildness=(call / calls) ** 2) for call in range(calls)]
    texts = ["(" + "".join(f"{one.of(variable)}, " for variable in used) + ")" for one in arguments]
    return Program(name, source, list(dict.fromkeys(texts)))


def _mentioned(body):
    words = re.findall(r"(?<![.\w])\w+", re.sub(r'".*?"', "", body))
    return [variable for variable in VARIABLES if variable in words]


class _Writer:
    def __init__(self, random, rules):
        self._random = random
        self._rules = rules
        self._loops = 0

    def expand(self, kind, depth):
        """An expression of that kind, with at most about that many levels."""
        if kind == "wrapping" and depth <= 0:
            kind = "int"
        is_leaf = kind not in self._rules or (kind in LEAVES and depth <= 0)
        rule = self._random.choice((LEAVES if is_leaf else self._rules)[kind])
        return re.sub(r"{(\w+)}", lambda hole: self.expand(hole[1], depth - self._random.choice((1, 1, 2))), rule)

    def block(self, length, nesting, in_loop=False):
        kinds = ["simple"] * 3 + ["compound"] * 2 * (nesting > 0) + ["jump"] * in_loop
        return "\n".join(self._statement(self._random.choice(kinds), nesting, in_loop) for _ in range(length))

    def helper(self, name):
        """A function that later expressions are likely to call, with keywords in any order and a default."""
        annotation, kind = self._random.choice(_RESULTS)
        body = self.block(self._random.randint(1, 2), nesting=1) + "\n<return>"
        body = re.sub("<return>", lambda _: "return " + self.expand(kind, 1), body)
        used = _mentioned(body)
        holes = {"i": "{int}", "j": "{int}", "u": "{int} & MASK", "x": "{number}", "p": "{bool}", "v": "{vector}"}
        required = [variable for variable in used if variable != "y"]
        parameters = [f"{variable}: {VARIABLES[variable]}" for variable in required] + ["y: float = 0.75"]
        holes |= {"m": "{int}", "y": "{float}"}
        calls = []
        for names in (required, [*required, "y"]):
            split = self._random.randint(0, len(names))
            keywords = self._random.sample(names[split:], len(names) - split)
            arguments = [holes.get(one, one) for one in names[:split]]
            arguments += [f"{one}={holes.get(one, one)}" for one in keywords]
            calls.append(f"{name}({', '.join(arguments)})")
        kind = "float" if kind == "number" else kind
        self._rules = self._rules | {kind: self._rules[kind] + calls * (len(self._rules[kind]) // 4)}
        return f"def {name}({', '.join(parameters)}) -> {annotation}:\n{textwrap.indent(body, '    ')}\n\n"

    def _statement(self, kind, nesting, in_loop):
        def fill(hole):
            match hole[1]:
                case "block" | "loop":
                    return self.block(self._random.randint(1, 2), nesting - 1, in_loop or hole[1] == "loop")
                case "return":
                    return "<return>"
                case other if other in STATEMENTS:
                    return self._statement(other, nesting, in_loop)
            return self.expand(hole[1], self._random.randint(0, 2))

        self._loops += 1
        lines = self._random.choice(STATEMENTS[kind]).replace("{turns}", f"turns_{self._loops}").split(";")
        return "\n".join(
            textwrap.indent(re.sub(r"{(\w+)}", fill, line.lstrip(">")), "    " * (len(line) - len(line.lstrip(">"))))
            for line in lines
        )


class _Arguments:
    """Source text for values. The wilder, the more of them are edge values, which mostly end in an exception."""

    def __init__(self, random, wildness):
        self._random = random
        self._wildness = wildness

    def of(self, variable):
        random, integer, real = self._random, self._integer, self._real
        match variable:
            case "k":
                return str(random.randint(-4, 4) if self._is_wild() else random.randint(1, 2))
            case "u":
                wide = random.choice([*_WORD_EDGES, random.getrandbits(32)])
                return str(wide if self._is_wild() else random.randint(1, 40))
            case "x" | "y":
                return real()
            case "p":
                return random.choice(["True", "False"])
            case "v":
                return f"Vector({real()}, {real()})"
            case "t":
                return f"({integer()}, {real()})"
            case "o":
                return random.choice(["None", integer()])
            case "c":
                return random.choice([f"Counter({integer()})", f"Gauge({integer()}, {real()})"])
            case "w":
                fields = [*map(self.of, "iuxpvto"), random.choice(["None", f"Counter({integer()})"]), self.of("c")]
                counters = "".join(f"Counter({integer()}), " for _ in range(self._length(3)))
                return f"World({', '.join(fields)}, ({counters}), floats([{self._several(real, 4)}]))"
            case "fs":
                return f"floats([{self._several(real, 3)}])"
            case "ns":
                return f"ints([{self._several(integer, 4)}])"
            case "hs":
                return f"shorts([{self._several(lambda: str(max(min(int(integer()), 32767), -32768)), 3)}])"
            case "bs":
                return f"bytearray([{self._several(lambda: str(int(integer()) % 256), 14)}])"
        return integer()

    def _is_wild(self):
        return self._random.random() < self._wildness

    def _length(self, usual):
        return self._random.randint(0, usual + 1) if self._is_wild() and self._is_wild() else usual

    def _several(self, item, usual):
        return ", ".join(item() for _ in range(self._length(usual)))

    def _integer(self):
        random = self._random
        if not self._is_wild():
            return str(random.randint(-9, 20))
        return str(random.choice([*_INT_EDGES, -(2**31) + 1, *(random.randrange(-(2**n), 2**n) for n in (15, 25, 31))]))

    def _real(self):
        """Exact in 32 bits, so that every build is given the same number."""
        random = self._random
        if not self._is_wild():
            number = random.choice([random.uniform(-1, 1), random.uniform(0, 9), random.randint(-12, 12) / 4])
        elif random.random() < 0.2:
            return random.choice(["math.nan", "math.inf", "-math.inf"])
        else:
            number = random.choice([*_FLOAT_EDGES, *(random.uniform(-1, 1) * 2.0**n for n in (10, 24, 32, 60))])
        return repr(array("f", [number])[0])

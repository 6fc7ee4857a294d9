"""Writes well-typed programs from the rules of `grammar.py`, with arguments to call them on."""

import re
import textwrap
from array import array
from dataclasses import replace
from pathlib import Path

from tools.generated import constructs, grammar
from tools.generated.grammar import ARITHMETIC, OBJECTS, STATEMENTS, Program, filled, words

LEAVES, SHOWN = grammar.LEAVES | constructs.LEAVES, grammar.SHOWN | constructs.SHOWN
VARIABLES = grammar.VARIABLES | constructs.VARIABLES
HEADER = (
    Path(__file__).with_name("prelude.py").read_text(encoding="utf-8")
    + "\n\nimport math\nimport struct\nfrom midge.subset import Ints, Shorts, floats, ints, shorts, tick\n"
)
_CONSTRUCT_HEADER = HEADER + Path(__file__).with_name("construct_prelude.py").read_text(encoding="utf-8")
_WITH_OBJECTS = STATEMENTS | {kind: ARITHMETIC.get(kind, []) + OBJECTS.get(kind, []) for kind in ARITHMETIC | OBJECTS}
_RESULTS = [("int", "int")] * 3 + [("U32", "int"), ("float", "float"), ("float", "number"), ("bool", "bool")]

_INT_EDGES = [0, 1, -1, 31, 32, 33, 255, 256, 32767, -32768, 46341, 65536, 2**24 + 1, 2**30, 2**31 - 1, -(2**31)]
_WORD_EDGES = [0, 1, 32, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1]
_FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, 0.1, 89.0, 1e-10, 1e30, -3e38, 2.0**24, 2.0**31, -(2.0**31)]


def formula(random, number, calls=24):
    """One expression, called on many edge values."""
    annotation, kind = random.choice(_RESULTS)
    while not _mentioned(body := "return " + _Writer(random, ARITHMETIC).expand(kind, random.randint(1, 3))):
        pass  # a constant is only folded
    return _finish(random, number, "", body, annotation, calls)


def with_objects(random, number, calls=10):
    writer, helper = _Writer(random, _WITH_OBJECTS), ""
    if random.random() < 0.3:
        helper = writer.helper(f"helper_{number}")
    return _showing_variables(random, number, helper, writer.block(random.randint(1, 3), nesting=2), calls)


def with_constructs(random, number, calls=8):
    """A statement or two, in which about half of the choices are rules of a few constructs.

    The number chooses one that it is sure to have.
    """
    names = list(constructs.CONSTRUCTS)
    chosen = [names[number % len(names)], *random.sample(names, 2)]
    rules = _WITH_OBJECTS | constructs.PARTS
    for kind, added in (pair for one in chosen for pair in constructs.CONSTRUCTS[one].items()):
        rules[kind] = rules[kind] + added * (len(_WITH_OBJECTS[kind]) // len(added) // 2 + 1)
    writer, used = _Writer(random, rules), frozenset()
    while chosen[0] not in used:
        writer.chosen.clear()
        body = writer.block(random.choice([1, 1, 2]), nesting=random.choice([0, 0, 1]))
        used = frozenset(
            one for one in chosen for kind, added in constructs.CONSTRUCTS[one].items() for rule in added
            if (kind, rule) in writer.chosen
        )  # fmt: skip
    return replace(_showing_variables(random, number, "", body, calls), header=_CONSTRUCT_HEADER, constructs=used)


def _showing_variables(random, number, helper, body, calls):
    shown = [SHOWN[variable] for variable in _mentioned(body) if variable in SHOWN] or [SHOWN["i"]]
    values, annotations = (", ".join(column) for column in zip(*shown, strict=True))
    body = f"{body}\n<return>".replace("<return>", f"return ({values},)")
    return _finish(random, number, helper, body, f"tuple[{annotations}]", calls)


def _finish(random, number, helper, body, result, calls):
    name, used = f"tick_{number}", _mentioned(body)
    parameters = ", ".join(f"{variable}: {VARIABLES[variable]}" for variable in used)
    source = f"{helper}@tick\ndef {name}({parameters}) -> {result}:\n{textwrap.indent(body, '    ')}\n"
    arguments = [_Arguments(random, wildness=(call / calls) ** 2) for call in range(calls)]
    texts = ["(" + "".join(f"{one.of(variable)}, " for variable in used) + ")" for one in arguments]
    return Program(name, source, HEADER, lambda judge: [(text, judge(text)) for text in dict.fromkeys(texts)])


def _mentioned(body):
    found = words(body)
    return [variable for variable in VARIABLES if variable in found]


class _Writer:
    def __init__(self, random, rules):
        self._random = random
        self._rules = rules
        self._loops = 0
        self._nesting = 0  # of statements
        self.chosen = set()  # each rule that it has used, with its kind

    def expand(self, kind, depth):
        """An expression of that kind, with at most about that many levels."""
        if kind == "wrapping" and depth <= 0:
            kind = "int"
        is_leaf = kind not in self._rules or (kind in LEAVES and depth <= 0)
        rule = self._choice(LEAVES if is_leaf else self._rules, kind)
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

    def _choice(self, rules, kind):
        """A `try` counts as a simple statement, so this keeps them from nesting for ever."""
        while "try:" in (rule := self._random.choice(rules[kind])) and self._nesting > 2:
            pass
        self.chosen.add((kind, rule))
        return rule

    def _statement(self, kind, nesting, in_loop):
        def fill(hole):
            match hole:
                case "block" | "loop":
                    return self.block(self._random.choice([1, 1, 2]), nesting - 1, in_loop or hole == "loop")
                case "return":
                    return "<return>"
                case other if other in STATEMENTS:
                    return self._statement(other, nesting, in_loop)
            return self.expand(hole, self._random.randint(0, 2))

        self._loops += 1
        self._nesting += 1
        text = filled(self._choice(self._rules, kind).replace("{turns}", f"turns_{self._loops}"), fill)
        self._nesting -= 1
        return text


class _Arguments:
    """Source text for values. The wilder, the more of them are edge values, which mostly end in an exception."""

    def __init__(self, random, wildness):
        self._random = random
        self._wildness = wildness
        self._has_bytes = False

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
                if self._has_bytes:
                    return "bs"
                self._has_bytes = True
                return f"(bs := bytearray([{self._several(lambda: str(int(integer()) % 256), 14)}]))"
            case "us" | "ss" | "ws" | "ls" | "uls":
                code, bits = {"us": ("H", 16), "ss": ("b", 8), "ws": ("I", 32), "ls": ("l", 32), "uls": ("L", 32)}[
                    variable
                ]
                least = -(2 ** (bits - 1)) * code.islower()
                return f"array({code!r}, [{self._several(lambda: str((int(integer()) - least) % 2**bits + least), 4)}])"
            case "mv":
                return f"memoryview({self.of('bs')})[{random.choice([0, 2, 2, 4])}:]"
            case "vs":
                return f"view(memoryview({self.of('bs')})[: len(bs) & -2], 'h')"
            case "xs":
                return f"[{self._several(integer, 4)}]"
            case "h":
                return f"Holder({self.of('bs')}, {integer()}, {real()})"
            case "shape":
                return random.choice(
                    [f"Shape({integer()})", f"Square({integer()})", f"Frame({integer()}, {self.of('k')})"]
                )
            case "goal":
                return f"Goal({integer()}, {real()}, {self.of('mode')})"
            case "mode" | "known":
                return random.choice("013" if variable == "mode" else "0145")
            case "device":
                return "Device()"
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

"""Writes loops for the range analysis: the ways in which people index buffers and add them up, right and nearly right.

`a`, `b` and `out` are buffers; `n`, `w` and `k` are sizes and offsets; `g`, `s` and `u` are gains and seeds.
`j` is a second count, `v` a sample, and `r` a sum of 32 bits. `rewriting.py` says what `total` and `low` are promised.
"""

import textwrap
from functools import partial
from pathlib import Path

from tools.generated.aiming import BUFFERS, aimed_cases
from tools.generated.grammar import Program, filled, grammar, words

HEADER = Path(__file__).with_name("loop_prelude.py").read_text(encoding="utf-8")

# `{new}` is the loop's own variable, `{i}` mostly that of the innermost loop, and `{y}` that of any.
RULES = grammar(
    buffer="8: a  3: b  2: out  box.front  RING",
    written="6: out  2: a  box.back  RING",
    size="5: n  2: w  5: len(a)  len({buffer})  4  8  box.size  min(n, len(a))  n * w  len(a) // 2",
    edge="8: {size}  2: {size} - 1  {size} + 1  {size} - k  {i}  {i} + 1",
    start="3: 1  2: k  0  -1  2  {i}  {i} + 1",
    stride="2: 2  3  w  k",
    range="""
        10: range({edge})  4: range({start}, {edge})  2: range({start}, {edge}, {stride})  2: range({size} - 1, -1, -1)
        range({edge}, 0, -1)  range({edge}, {start}, -{stride})  2: reversed(range({edge}))  range(-k, k + 1)
        reversed(range({start}, {edge}, {stride}))  range(-1, 2)  range(s - n, s)  range(s, s - n, -2)
    """,
    loop="""
        16: for {new} in {range}:;>{block}  for {new} in {range}:;>{block};else:;>{once}
        2: for v in {buffer}:;>{block}  2: for {new}, v in enumerate({buffer}):;>{block}
        for {new}, v in enumerate(reversed({buffer}), {start}):;>{block}  for v, {new} in zip(a, b):;>{block}
        for {new}, v in zip({range}, {buffer}):;>{block}
        2: {new} = 0;while {new} {below} {edge}:;>{block};>{new} += {step}
        {new} = {edge};while {new} > 0:;>{new} -= {step};>{block}
        {new} = {edge};while {new}:;>{new} -= 1;>{block};else:;>{once}
        {new} = {edge};while {new} >= 0 and {buffer}[{new}] > k:;>{block};>{new} -= 1
        {new} = 1;while {new} {below} {size}:;>{block};>{new} <<= 1
        {new} = 0;while True:;>{new} += {step};>if {new} >= {edge}:;>>break;>{block}
        {new}, j = 0, {edge};while {new} {below} j:;>{block};>{new} += 1;>j -= 1
        {new}, j = 0, {edge};while {new} < j:;>v = {new} + j >> 1;>if a[v] < k:;>>{new} = v + 1;>else:;>>j = v
    """,
    below="4: <  <=  !=",
    step="5: 1  2  w",
    index="""
        14: {i}  5: j  2: {i} + 1  2: {i} - 1  2: {i} + k  {i} - k  {i} + {y}  {y} - {i}  3: {y} * w + {i}
        {y} * w + {i} + k  ({y} - 1) * w + {i} + 1  {i} * w + {y}  2 * {i}  2 * {i} + 1  {i} * k  {i} * {i}  {i} * g + s
        2: ({i} + 1) % {size}  ({i} - k) % {size}  {i} >> 3  {i} >> 1  {i} // {stride}  {i} & ({size} - 1)
        ({i} + j) & 7
        {size} - 1 - {i}  {size} - {i}  -{i}  -1 - {i}  ~{i}  -1  0  k  2: v  v & 7  v >> 4  v % {size}  {buffer}[{i}]
        min({index}, {edge})  max({index}, 0)  max(0, min({index}, {size} - 1))  clamp({index}, 0, {edge})
        abs({i} - k)  {i} ^ 1  {i} | 1  ({index} if {test} else {index})  box.head  box.advance()  find(a, {i})
        {i} - s  (s * {i} >> 16)  (low & 0xFF) >> 5
    """,
    sample="14: {buffer}[{index}]  5: v  2: {i}  TAPS[{index}]  item({buffer}, {index})  box[{y}, {i}]",
    gain="6: g  4: {sample}  3  255  -7  32767  65536  3300 * 100",
    term="4: {sample}  6: {sample} * {gain}  {sample} * g * s  ({sample} << {count})  v * v  ({sample} - s) * g",
    count="1  8  15  16  31  32  k  ({i} & 31)",
    divisor="3  9  n  -k  65535  g",
    value="""
        6: {sample}  3: {sample} + s  2: {sample} + {sample}  {sample} - {sample}  s - {sample}  -{sample}  {i} + s
        r  j
        2: {term}  3: ({term} >> {count})  ({term} + {term} + 32768 >> 16)  ({term}) // {divisor}  ({term}) % {divisor}
        abs({sample})  2: (total >> {count})  total // {divisor}  q16({sample}, g)  ({value}) // {divisor}
        ({sample} & 0xFF | {sample} << 8)  v + (({sample} - v) * g >> 15)  max({sample}, v)
    """,
    stored="""
        6: {value}  2: ({value}) & 0xFF  max(-128, min({value}, 127))  max(0, min({value}, 256))
        clamp({value}, -32768, 32767)  min({value}, 32768)  low & 0xFF
    """,
    test="""
        3: {sample} {order} k  3: {i} {order} {edge}  2: j {order} {edge}  0 <= {i} + k < {size}  0 <= v < {size}
        {i} & 1  v {order} s  {term} {order} s  total {order} s  total > g * s  r > 32767  not k  {i} != {y}
        ({test} and {test})  ({test} or {test})
    """,
    order="2: <  <=  2: >  >=  ==  !=",
    plain="""
        5: r += {value}  r -= {sample}  r = r * 2 + {sample}  r = max(r, {value})  r ^= {sample}  r += 1
        r *= {growth}  r <<= 8  r = r * {growth} + 1  total *= {growth}  total <<= 16
        5: total += {term}  total -= {term}  total += {term};{written}[{index}] = total >> {count}
        7: {written}[{index}] = {stored}  2: {written}[{index}] += {value}  3: v = {value}
        a[{i}], a[j] = a[j], a[{i}]  2: {written}[j] = {stored};j += 1  2: j += {step};r += {buffer}[j]
        r += {buffer}[j];j -= {step}  j += k  j = (j + 1) % {size};r += {buffer}[j]  j = {index}
        r += {buffer}[j];j += 1;if j {past} {size}:;>j = 0  j -= 1;if j < 0:;>j += {size};r += {buffer}[j]
        v = {value};if v > {edge}:;>v = {edge};elif v < 0:;>v = 0;r += {buffer}[v]
        low = low * 31 + {sample}  low = (low ^ {sample}) * 0x01000193  low += {term}  low ^= low << 13
        low = (low << 1) ^ 0x1021 if low & 0x80000000 else (low << 1) + {sample}  u = u >> 8 ^ (u + {sample}) & MASK
        u = (u * 1664525 + 1013904223) & MASK;r += {buffer}[u % {size}]  f += float({term})
        a, b = b, a  a = b  box.flip()  box.front, box.back = box.back, box.front  box.head += 1  box.size -= 1
        box.head = {value}  n -= 1  w += k  k = -k  g >>= 1
    """,
    growth="2  16  256  65536",
    past="2: >=  ==  >",
    branch="""
        4: if {test}:;>{plain}  2: if {test}:;>{plain};else:;>{plain}  2: if {test}:;>break  if {test}:;>{skip}
        if {test}:;>{return}  assert {test}  if {test}:;>{once};>break
    """,
    before="""
        if {size} > len({buffer}):;>{return}  if n < 1 or k < 0:;>{return}  assert 0 <= k < {size}  n = min(n, len(a))
        if len(a) != len(out):;>raise ValueError("lengths")  g = clamp(g, -32768, 32767)  k &= 3
    """,
    after="r += {buffer}[j]  r += {buffer}[j - 1]  {once}",
)

# How each local starts, and the ways in which it may be returned.
_LOCALS = {
    "j": (["0", "0", "k", "n - 1"], [("j", "int")]),
    "v": (["0", "k"], [("v", "int")]),
    "r": (["0", "1", "s"], [("r", "int")]),
    "f": (["0.0"], [("f", "float")]),
    "low": (["0", "s", "0x811C9DC5"], [("low & MASK", "U32"), ("low & 0xFFFF", "int")]),
    "total": (
        ["0", "1", "s", "(s << 32) + u", "(s << 32) - u"],
        [("total >> 32, total % 65521", "int, int"), ("total // n", "int"), ("float(total)", "float")],
    ),
}


def loop_program(random, number, rounds=2):
    name, writer = f"tick_{number}", _Writer(random)
    parts = [
        writer.expand(kind)
        for kind, chance in (("before", 0.2), ("loop", 1), ("after", 0.15))
        if random.random() < chance
    ]
    body = "\n".join([*parts, "<return>"])
    used = [local for local in _LOCALS if local in words(body)]
    shown = [random.choice(_LOCALS[local][1]) for local in used] + [("u", "U32")] * ("u" in words(body))
    values, annotations = (", ".join(column) for column in zip(*shown or [("0", "int")], strict=True))
    starts = "".join(f"{local} = {random.choice(_LOCALS[local][0])}\n" for local in used)
    body = starts + body.replace("<return>", f"return ({values},)")

    codes = dict.fromkeys(["a", "b", "out"], random.choice("BBhhiiibHI"))
    codes["out"] = random.choice([codes["a"], random.choice("BbhHiI")])
    types = (
        {one: BUFFERS[code] for one, code in codes.items()} | dict.fromkeys("nwkgs", "int") | {"u": "U32", "box": "Box"}
    )
    parameters = [one for one in types if one in words(body)]
    head = f"def {name}({', '.join(f'{one}: {types[one]}' for one in parameters)}) -> tuple[{annotations}]:"
    source = f"@tick\n{head}\n{textwrap.indent(body, '    ')}\n"
    return Program(name, source, HEADER, partial(aimed_cases, random.getrandbits(32), parameters, codes, rounds))


class _Writer:
    def __init__(self, random):
        self._random = random
        self._counts = []  # the variables of the loops that it is in
        self._loops = []  # their rules

    def expand(self, kind):
        random = self._random
        match kind:
            case "i" | "y" if not self._counts:
                return random.choice("kj")
            case "i" | "y":
                return self._counts[-1] if kind == "i" and random.random() < 0.85 else random.choice(self._counts)
            case "return":
                return "<return>"
            case "skip":  # a `while` would not count that turn
                return "continue" if self._loops[-1].startswith("for") else "break"
            case "block":
                return self._block()
            case "once":  # where a sum is not fed back into itself, and so is no running total
                return filled(
                    random.choice([one for one in RULES["plain"] if not one.startswith("total")]), self.expand
                )
        rule = random.choice(RULES[kind])
        return self._loop(rule) if kind == "loop" else filled(rule, self.expand)

    def _loop(self, rule):
        count = f"i{len(self._loops)}"
        head, _, rest = rule.replace("{new}", count).partition(":;")
        head = filled(head, self.expand) + ":"
        outer = self._counts
        self._loops.append(rule)
        inner, _, otherwise = rest.partition(";else:;")
        self._counts = outer + [count] * ("{new}" in rule)
        inner = filled(f"{head};{inner}", self.expand)
        self._counts = outer
        self._loops.pop()
        return f"{inner}\n{filled(f'else:;{otherwise}', self.expand)}" if otherwise else inner

    def _block(self):
        random = self._random
        kinds = random.choice(
            [["plain"]] * 5 + [["plain", "plain"], ["branch", "plain"], ["plain", "branch"], ["branch"]]
        )
        if random.random() < (0.3, 0.1, 0)[len(self._loops) - 1]:
            kinds = random.choice([["loop"], ["loop"], ["loop", "plain"], ["plain", "loop"], ["branch", "loop"]])
        return "\n".join(map(self.expand, kinds))

"""What generated programs are made of. A rule is source text in which each `{kind}` is replaced in turn.

A `number` is an int on some paths and a float on others. It only goes where it is rounded to a float at once.
"""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Program:
    name: str  # of its tick
    source: str = field(repr=False)
    header: str = field(repr=False)  # what its module must start with
    # From the oracle's `judge`, gives each call: the source of a tuple of arguments, and the verdict on it.
    cases: Callable = field(repr=False)
    constructs: frozenset[str] = frozenset()  # of `constructs.py`


# Each program takes those of these variables that it mentions, and may assign any of them.
VARIABLES = {
    "i": "int", "j": "int", "k": "int", "u": "U32", "x": "float", "y": "float", "p": "bool", "m": "int",
    "v": "Vector", "t": "tuple[int, float]", "o": "int | None", "c": "Counter | Gauge", "w": "World",
    "fs": "Floats", "ns": "Ints", "hs": "Shorts", "bs": "bytearray",
}  # fmt: skip

# How a program returns each variable. An int may by then hold any int or U32.
SHOWN = {
    **{name: (f"{name} & MASK, {name} < 0", "U32, bool") for name in "ijku"},
    **{name: (name, VARIABLES[name]) for name in "xypvc"},
    "m": ("m", "float"),
    "t": ("t[0] & MASK, t[1]", "U32, float"),
    "o": ("None if o is None else o & MASK", "U32 | None"),
}


def _rules(text):
    """Rules are set apart by two spaces or a line end, and `3: rule` is three times as likely."""
    rules = []
    for rule in filter(None, map(str.strip, text.replace("\n", "  ").split("  "))):
        weight, _, rest = rule.partition(": ")
        rules += [rest] * int(weight) if rest and weight.isdigit() else [rule]
    return rules


def grammar(**kinds):
    return {kind: _rules(text) for kind, text in kinds.items()}


def filled(rule, fill):
    """A `;` ends a line, and each `>` after it indents the next. `fill` gives the text for a hole of some kind."""
    parts = ["", *re.split(r";(>*)", rule)]
    lines = (re.sub(r"{(\w+)}", lambda hole: fill(hole[1]), line) for line in parts[1::2])
    return "\n".join(textwrap.indent(line, "    " * len(marks)) for marks, line in zip(parts[::2], lines, strict=True))


def words(source):
    """The names that it mentions, but for those of attributes."""
    return set(re.findall(r"(?<![.\w])\w+", re.sub(r"""(["']).*?\1""", "", source)))


# Where an expression ends. These may name each other, but never in a circle.
LEAVES = grammar(
    int="4: i  4: j  2: k  3: u  p  5: {small_literal}  2: {large_literal}",
    float="4: x  4: y  3: {float_literal}",
    bool="4: p  (i < j)  (x < y)  (k > 0)  True  False",
    number="{int}  {float}  m",
    index="0  1  2  (-1)  (-2)  k",
    count="0  1  3  8  16  31  32  33  64  BITS  k",
    vector="3: v  NORTH",
    pair="t",
    optional="3: o  None",
    part="c",
    small_literal="0  1  (-1)  2  3  (-3)  4  7  8  (-8)  10  255  BITS",
    large_literal="""256  32767  32768  (-32768)  65536  46341  16777217  0x40000000  2147483647  (-2147483647)
        (-2147483648)  0x80000000  0x9E3779B9  0xFFFFFFFF""",
    float_literal="""0.0  (-0.0)  2: 1.0  (-1.0)  2: 2.0  HALF  0.1  (-2.5)  3.0  1e-3  1e10  1e30  2147483648.0
        math.pi  math.inf  (-math.inf)  math.nan""",
    mask="3: 0xFFFFFFFF  MASK  0xFF  0xFFFF  0x7FFFFFFF  0x80000000  0xF0F0F0F0  1  0  ((1 << BITS) - 1)",
    modulus="2**0  2**1  2**3  2**8  2**16  2**31  2**32",
    order="<  <=  >  >=  ==  !=",
    ring="2: +  2: -  2: *  &  |  ^",
    arithmetic="+  -  *",
    whole="ns  hs  bs",
    wholes="2: {whole}  PRIMES  WORDS  TEXT  SQUARES",
    reals="3: fs  GAINS  w.cells",
    int_name="i  j  k  u",
    float_name="x  y",
    step="1  2  3  (-1)  (-2)  k",
    offset="0  1  2  (-8)  (-9)  k",
    endian="<  >  !",
    int_code="b  B  h  H  i  I  l  L",
    elementary="sin  cos  tan  atan  tanh  exp  expm1  sinh  cosh  asin  acos  log  log2  log10",
    rounding="int  round  math.floor  math.ceil  math.trunc",
    extreme="min  max",
)

# Arithmetic alone, in programs that are run on many edge values.
ARITHMETIC = grammar(
    int="""
        10: ({int} {ring} {int})  3: ({int} // {int})  3: ({int} % {int})  2: ({int} << {count})  3: ({int} >> {count})
        (-{int})  (+{int})  (~{int})  abs({int})  ({int} ** 2)  ({int} ** ({int} & 3))  pow({int}, {int} % 40)
        4: ({wrapping} & {mask})  ({mask} & {wrapping})  2: ({wrapping} % {modulus})  ({int} // {modulus})
        2: {extreme}({int}, {int})  {extreme}({int}, {int}, {int})  2: {rounding}({float})  {rounding}({int})
        2: ({int} if {bool} else {int})  ({int} and {int})  ({int} or {int})  {bool}  divmod({int}, {int})[{index} % 2]
    """,
    wrapping="""
        6: ({wrapping} {ring} {wrapping})  2: ({wrapping} << {count})  (-{wrapping})  (~{wrapping})  3: {int}
        ({wrapping} ** 2)  ({wrapping} ** (i & 7))
        ({wrapping} if {bool} else {wrapping})  (({int} * {int}) >> {count})  (({int} * {int}) // {int})
        (({int} * {int} + {int}) % {int})
    """,
    count="6: ({int} & 31)  2: ({int} % 70)  i  u",
    float="""
        6: ({float} {arithmetic} {float})  2: ({number} {arithmetic} {float})  2: ({float} {arithmetic} {number})
        2: ({float} / {float})  2: ({number} / {number})  ({float} // {number})  ({number} // {float})
        ({float} % {number})  ({number} % {float})  (({int} * {int} + {float}) % 8)  (-{float})  (+{float})
        abs({float})  2: float({number})  ({float} ** 2)  ({float} ** 3)  ({float} ** (y * {float}))  (x ** (k % 5 - 2))
        ({int} ** -1)  {extreme}({float}, {float})  ({float} if {bool} else {float})  ({float} or {float})
        ({float} and {float})  math.sqrt({number})  math.sqrt(abs({float}))  math.fabs({number})
        math.copysign({number}, {number})  math.fmod({number}, {number})  3: math.{elementary}({number})
        math.atan2({number}, {number})  math.pow({number}, {number})  math.log({number}, {number})
        math.radians({number})  math.degrees({number})  divmod({float}, {number})[{index} % 2]
    """,
    number="""
        3: {int}  3: {float}  ({number} if {bool} else {number})  {extreme}({int}, {float})  ({int} or {float})
        {extreme}({float}, {int})
    """,
    bool="""
        4: ({int} {order} {int})  3: ({float} {order} {float})  ({number} {order} {float})  ({float} {order} {number})
        2: ({int} {order} {int} {order} {int})  ({float} {order} {number} {order} {float} {order} {number})
        2: ({bool} and {bool})  2: ({bool} or {bool})  (not {bool})  (not {number})  bool({number})  ({bool} & {bool})
        ({bool} | {bool})  ({bool} ^ {bool})  ({bool} if {bool} else {bool})  ({int} in ({int}, {int}))
        math.isnan({number})  math.isinf({float})  math.isfinite({float})  (({int}, {bool}) == ({int}, {int}))
    """,
)

# Added to the arithmetic in programs that have state.
OBJECTS = grammar(
    int="""
        6: {wholes}[{index}]  len({whole})  len({reals})  sum({wholes})  sum(hs, {int})  {extreme}({wholes})
        ({int}, {int}, {int})[{index}]  2: {pair}[0]  3: w.total  w.word  w.doubled  6: w.note({int})  2: {part}.count
        2: {part}.step()  {part}.step(by={int})  blend({int})  blend(third={int}, first={int})  scramble({int} & MASK)
        blend({int}, third={int}, second={int})  blend(*({int}, {int}))  scramble({int})  ({optional} or {int})
        (o if o is not None else {int})  ({int} if w.maybe is None else w.maybe + {int})
        (w.spare.step({int}) if w.spare else {int})  struct.unpack_from("{endian}{int_code}", bs, {offset})[0]
        struct.unpack_from("{endian}x{int_code}2{int_code}", TEXT if p else bs, {offset})[{index}]
    """,
    float="""
        5: {reals}[{index}]  sum({reals}, {float})  {extreme}({reals})  2: {vector}.x  {vector}.y  {vector}[{index}]
        ({vector} @ {vector})  abs({vector})  {pair}[1]  {pair}[-1]  2: w.level  3: w.shift({number})  w[{int} & 1, p]
        (c.level if isinstance(c, Gauge) else {float})  ({float} if isinstance(w.part, Counter) else w.part.level)
        struct.unpack_from("{endian}f", bs, {offset})[0]
    """,
    number="({int}, {float})[{index}]  sum(fs)  ({optional} or {float})",
    bool="""
        2: w.flag  4: w.check({bool})  ({optional} is None)  (o is not None and o {order} {int})  (not {optional})
        (w.maybe is None or w.maybe {order} {int})  ({optional} == {optional})  ({optional} != {int})
        isinstance({part}, Gauge)  ({part} is {part})  (w.spare is not {part})  ({vector} == {vector})
        ({vector} != {vector})  ({vector} < {vector})  ({vector} > {vector})  (not {vector})  ({int} in {wholes})
        ({int} not in ns)  (not {whole})  (fs is w.cells)
    """,
    index="4: ({int} % 3)  (-1 - ({int} & 1))  {bool}  w.note({index})  {int}",
    vector="""
        3: Vector({number}, {number})  Vector(y={float}, x={float})  Vector({float})  ({vector} + {vector})
        ({vector} - {vector})  ({vector} * {number})  ({number} * {vector})  ({vector} / {number})  (-{vector})
        {vector}.turned  2: w.place  ({vector} if {bool} else {vector})  ({vector} or {vector})
        {extreme}({vector}, {vector})  ({vector}, {vector})[{index} % 2]
    """,
    pair="3: ({int}, {float})  w.pair  ({pair} if {bool} else {pair})  (({int},) + ({float},))",
    optional="2: w.maybe  positive({int})  ({int} if {bool} else None)  ({optional} and {int})  {int}",
    part="2: w.part  w.counters[{index}]  ({part} if {bool} else {part})  (w.spare or {part})",
    small="3: ({int} % 5)  ({int} % 7 - 3)  k  3  len({whole})",
    range="""
        3: range({small})  range({small}, {small})  2: range({small}, {small}, {step})  range(5, -4, -2)
        range({int}, {int}, {int} | 0x20000000)  range({int}, {int})
    """,
    int_items="""
        4: {range}  2: {wholes}  reversed({range})  reversed({wholes})  ({int}, {int}, {int})  reversed(({int}, {int}))
    """,
    float_items="3: {reals}  reversed({reals})  ({float}, {float})",
    test="6: {bool}  {int}  {number}  {optional}  {vector}  ({number} and {optional})  ({optional} or {bool})",
)

# A {loop} is a block that may break or continue.
STATEMENTS = grammar(
    simple="""
        8: {int_name} = {int}  5: {float_name} = {float}  2: p = {bool}  3: m = {number}  2: v = {vector}  t = {pair}
        2: o = {optional}  c = {part}  3: {int_name} {ring}= {int}  {int_name} //= {int}  {int_name} %= {int}
        {int_name} <<= {count}  {int_name} >>= {count}  2: {float_name} {arithmetic}= {number}  x /= {number}
        m += {float}  v += {vector}  v *= {number}  i = j = {int}  i, j = j, i  i, x = {pair}  t = (i, x);i, x = k, y
        (i, x), j = {pair}, {int}  x, y = y, {float}  j, ns[j % 3] = {int}, {int}  i, j = divmod({int}, {int})
        x, y, m = fs  4: fs[{index}] = {number}  3: {whole}[{index}] = {int}  2: {whole}[{index}] = {int} & 0xFF
        2: fs[{index}] {arithmetic}= {number}  2: {whole}[{index}] {ring}= {int}  fs[0], fs[-1] = fs[-1], fs[0]
        fs, w.cells = w.cells, fs  fs = w.cells  w.total = {int}  2: w.total {ring}= {int}  w.word = {int}
        w.word = {wrapping} & MASK  w.word ^= {int} & MASK  w.level = {number}  w.level {arithmetic}= {number}
        w.flag = {bool}  w.place = {vector}  w.place -= {vector}  w.pair = {pair}  w.maybe = {optional}  w.part = {part}
        w.spare = None  w.spare = w.counters[{index}]  {part}.count {ring}= {int}  w.doubled += {int}  w.note({int})
        w[{int} & 1, p] = {number}  w[p, {int} & 1] += {float}  {part}.step({int})
        struct.pack_into("{endian}{int_code}", bs, {offset}, {int})
        struct.pack_into("{endian}Hxf", bs, {offset}, {int} & 0xFFFF, {number})
        struct.pack_into("{endian}2{int_code}", bs, {offset}, {int} % 128, {int})
        i, x, j = struct.unpack_from("{endian}hfB", bs, offset={offset})
    """,
    compound="""
        4: if {test}:;>{block}  4: if {test}:;>{block};else:;>{block}
        if {test}:;>{block};elif {test}:;>{block};else:;>{block}  if {test}:;>{exit}
        if o is None:;>o = {int};j = o {ring} {int}  if o is not None and {bool}:;>i = o;>{block}
        if w.maybe is not None:;>w.maybe += 1;>{block}  if w.spare is not None:;>c = w.spare;>{block}
        if isinstance(c, Gauge):;>c.level = {float};>{block};else:;>w.spare = c;>{block}
        if {test} and (j := {int}) < {int}:;>{block}  if not (x := {float}):;>{block};else:;>{block}
        {turns} = 0;while ({turns} := {turns} + 1) < 4 and (i := {int}):;>{loop}
        6: {head}:;>{loop}  2: {head}:;>{loop};else:;>{block}
        2: {turns} = 0;while {turns} < 4 and {test}:;>{turns} += 1;>{loop}
        {turns} = 3;while {turns}:;>{turns} -= 1;>{loop};else:;>{block}
        {turns} = 0;while True:;>{turns} += 1;>if {turns} > 3:;>>break;>{loop}
    """,
    head="""
        6: for {int_name} in {int_items}  3: for {float_name} in {float_items}  for m in ({int}, {float})
        for i, x in enumerate({float_items})  for j, i in enumerate({int_items}, {int})
        for i, y in zip({int_items}, {float_items})  for t in zip({int_items}, {float_items})
        for k, (i, j) in enumerate(zip({int_items}, {int_items}), start={small})  for c in w.counters
        for v in ({vector}, {vector})  for o in ({optional}, {optional})  for i, x in ({pair}, {pair})
    """,
    exit="4: {return}  raise ValueError('generated')  assert {test}",
    jump="2: if {test}:;>break  2: if {test}:;>continue  if {test}:;>{simple};>break;else:;>{simple};>continue",
)

"""More rules for `grammar.py`, by the construct that they use. A program mixes a few constructs with the rest."""

from tools.generated.grammar import grammar

VARIABLES = {
    "us": "UShorts", "ss": "SignedBytes", "ws": "UInts", "ls": "Longs", "uls": "ULongs", "mv": "memoryview",
    "vs": "Shorts", "xs": "list[int]", "h": "Holder", "shape": "Shape", "goal": "Goal", "mode": "Mode",
    "known": "Known", "device": "object",
}  # fmt: skip
SHOWN = {name: (name, VARIABLES[name]) for name in ("goal", "mode", "known")}

# What the constructs share. `mv`, `vs` and `h.window` are views of `bs`.
LEAVES = grammar(
    bound="2: k  0  1  2  -1  -3  4  k + 2  40  i % 7",
    cut="{bound}:  :{bound}  {bound}:{bound}  k:k + 2  :",
    sized="us  ss  ws  h.samples",
    typed="2: {sized}  ls  uls",
    bytes_view="2: mv  h.window  2: memoryview(bs)[{cut}]  mv[{cut}][{cut}]",
    bytes="bs  TEXT  2: bs[{cut}]  TEXT[{cut}]  2: {bytes_view}",
    view="3: {bytes_view}  memoryview(us)[{cut}]  view(bs, 'b')  view(mv[{cut}], 'h')  view(memoryview(bs)[4:12], 'i')",
    list="2: h.history  xs  TABLE  LONG  h.grid[k % 2]",
    items="us  ss  ns  vs  ns[{cut}]  {bytes}  {view}  2: {list}  {list}[{cut}]",
    over="3: {items}  range(k)  range(i % 4, 5)  reversed({list})",
    shape="shape",
    goal="goal",
    mode="2: mode  Mode.IDLE  Mode.LAND",
    known="2: known  Known.SPEED  Known.BOTH",
    count_of_ticks="i  j  (i & 0x3FFFFFFF)  0  0x3FFFFFFF",
    caught="""
        2: IndexError  2: ZeroDivisionError  ValueError  Stalled  LookupError  ArithmeticError  OSError  Exception
        (IndexError, ValueError)
    """,
)
PARTS = grammar(
    kept="whole({int})  {int} % 251",
    clauses="""
        3: for i in {over}  2: for j in {over} if {test}  for i in {over} for j in us[i:]  for i, j in enumerate({over})
        for j, i in zip({over}, {over}) if i != j
    """,
    goal="""
        Goal({int} % 251)  Goal({int} % 251, {float}, {mode})  Goal(mode={mode}, count={int} % 251)
        {goal}.raised({float})  goal
    """,
    mode="Mode({int} % 4)  Mode(k)  {goal}.mode  ({mode} if {bool} else {mode})",
    known="Known({int} & 7)  ({known} | {known})  ({known} & ~{known})  ({known} ^ {known})",
)

CONSTRUCTS = {
    "inferred fields": grammar(
        int="h.sum  h.hash  h.at  h.trim  2: h.push({int})  (h.last or {int})",
        float="h.gain  (h.gain * h.sum)",
        bool="(h.last is None)",
        simple="h.sum = {kept}  h.sum += {kept}  h.gain *= {float}  h.last = {kept}  h.last = None  h.push({int})",
    ),
    "inferred helpers": grammar(int="twice({int})  ends({items})", float="twice({float})  float(ends({reals}))"),
    "results past their types": grammar(
        int="(twice(u) >> 24)  (twice({int}) >> 24)  (twice(u) // 3)  abs(twice({int}) >> 1)",
        simple="""
            bs[0] = twice(u) >> 24  ss[0] = twice(i) >> 24  us[0] = twice(u) >> 16  ws[0] = twice(u)
            struct.pack_into('<L', bs, 0, twice(u))  struct.pack_into('<l', bs, 0, twice({int}))
            bs[:4] = twice(u).to_bytes(4, 'big')
        """,
    ),
    "typecodes": grammar(
        int="4: {typed}[{index}]  len({typed})  sum({typed})  {extreme}({typed})",
        int_items="{typed}",
        simple="""
            2: {sized}[{index}] = {int}  {sized}[{index}] {ring}= {int}  ws[{index}] = {wrapping} & MASK
            ls[{index}] = {kept}  uls[{index}] = {wrapping} & MASK
        """,
    ),
    "views": grammar(
        int="3: {view}[{index}]  vs[{index}]  len({view})  sum({view})",
        int_items="{view}  vs",
        simple="""
            2: {view}[{index}] = {int}  vs[{index}] = {int} % 32768  bump({view}, k)  i, j = {view}
            held = {view};bs[1] = j & 255;i = held[{index}]  vs[0] = i % 999;bs[1] = 3;j = vs[0]
        """,
    ),
    "slices": grammar(
        int="ns[{cut}][{index}]  len({items}[{cut}])  sum({items}[{cut}])  max({bytes})  PRIMES[1:4][{index}]",
        bool="({bytes} == {bytes})  ({int} in {bytes_view})  any({items}[{cut}])",
        simple="""
            2: bs[k:k + 2] = {bytes}[:2]  bs[{cut}] = {bytes}  mv[1:] = mv[:-1]  ns[:-1] = ns[1:]  us[{cut}] = us[{cut}]
            ws[k:] = ws[:-k]  h.window[:3] = bs[k:k + 3]
        """,
    ),
    "lists": grammar(
        int="""
            4: {list}[{index}]  len({list})  sum({list})  [{int}, {int}][{index}]  ROWS[p][{index}]
            h.grid[{index}][{index}]
        """,
        float="h.weights[{index}]  sum(h.weights)",
        bool="({list} != {list})  ({int} in {list})",
        int_items="{list}",
        simple="""
            2: h.history[{index}] = {kept}  xs[{index}] = {kept}  h.weights[{index}] = {float}  h.grid[p][{index}] += k
            h.history[:2] = [{kept}, {kept}]  h.history[1:] = h.history[:-1]  xs[{cut}] = LONG[{cut}]
            h.grid[0], h.grid[1] = h.grid[1], h.grid[0]  own = [k, 1, 2];own[k] = i % 9;j = sum(own)
            h.weights = [{float}, x, y]
        """,
    ),
    "from_bytes": grammar(
        int="""
            int.from_bytes({bytes}[k:k + 2], 'big')  int.from_bytes({bytes}[:4], 'little')
            int.from_bytes({bytes}, 'big')
            int.from_bytes({bytes}[:k + 2], 'little', signed=True)  int.from_bytes(bs[{cut}], 'big', signed=True)
        """
    ),
    "generators": grammar(
        int="""
            2: sum({int} {clauses})  sum([{int} {clauses}])  {extreme}(+{int} {clauses})
            max((+{int} {clauses}), default=k)  tuple({int} for j in range(3))[{index}]
        """,
        float="sum(({float} for x in {reals}), 0.0)",
        bool="any({test} {clauses})  all({test} {clauses})  any([{int} {clauses}])",
        simple="""
            i, j = ({int} for j in {view} if {test})  x, y = [{float} for j in range(2)]
            for j in ({int} {clauses}):;>{loop}
        """,
    ),
    "inheritance": grammar(
        int="2: shape.area({int})  2: shape.grow({int})  shape.edge  shape.SIDES  shape.size",
        float="shape.area({float})",
        bool="isinstance(shape, Square)",
        simple="shape.size = {kept}  if isinstance(shape, Frame):;>shape.hole {ring}= k",
    ),
    "enumerations": grammar(
        int="{mode}  {known}  PRIMES[{mode}]",
        bool="({mode} == {mode})  Mode.is_flying({mode})  bool({known} & Known.HEIGHT)",
        simple="mode = {mode}  known = {known}  known |= Known.HEIGHT",
    ),
    "records": grammar(int="{goal}.count", float="{goal}.height", simple="goal = {goal}"),
    "try": grammar(
        int="risky({int})",
        simple="""
            4: try:;>{block};>i = risky({int});except {caught}:;>{block}
            try:;>{block};except {caught}:;>{block};except {caught}:;>{exit};else:;>{block}
            2: try:;>j = ns[k] // risky(k);>{block};finally:;>{block}
            try:;>{block};>if {test}:;>>{exit};except {caught}:;>{block};>raise;finally:;>{block}
            try:;>i = risky(k);except Stalled as error:;>j = error.args[0]
            for i in {int_items}:;>try:;>>j += risky(i);>>{loop};>except {caught}:;>>{loop};>finally:;>>k += 1
        """,
    ),
    "ticks": grammar(int="2: ticks_diff({count_of_ticks}, {count_of_ticks})  ticks_add({count_of_ticks}, {int})"),
    "mem32": grammar(
        simple="""
            mem32[PORT[0]] = {int};mem8[PORT[0] + (k & 3)] = {int};i = mem32[PORT[0]]
            mem32[PORT[0]] = u;mem16[PORT[0] + 2] ^= {int};i, j = mem16[PORT[0] + (k & 2)], mem8[PORT[0] + 3]
        """
    ),
    "outside objects": grammar(
        int="2: whole(device.level({int}))  whole(device.write({bytes}))",
        simple="""
            device.level({int})  device.fill(bs)  device.fill({bytes_view})  device.shrink(ns);i = ns[{index}]
            for i in range(len(ns)):;>j = ns[i];>device.shrink(ns)  for j in ns:;>device.shrink(ns)
            device.grow(ns);ns[-1] = k  if k < len(ns):;>device.shrink(ns);>j = ns[k]
        """,
    ),
}


class Device:
    """One of the interpreter's own objects: the compiler never sees its class."""

    def __init__(self):
        self.calls = []

    def level(self, register):
        self.calls.append(register)
        if register == 2:
            raise OSError(5)
        return register % 97 - 9

    def write(self, data):
        self.calls.append(list(data))
        return len(data)

    def fill(self, buffer):
        buffer[:] = bytes(range(7, 7 + len(buffer)))

    def shrink(self, buffer):
        del buffer[-1:]

    def grow(self, buffer):
        if len(buffer) < 9:
            buffer.append(77)

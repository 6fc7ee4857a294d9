"""Chooses a loop's arguments so that its indices and sums reach their limits, and pass them by one.

It watches a run on CPython to learn how long each buffer must be. From two more, which differ by one in one number,
it learns how far that number must move to bring some result to a limit.
"""

from random import Random
from types import SimpleNamespace

from tools.generated import loop_prelude

BUFFERS = {"B": "bytearray", "b": "SignedBytes", "h": "Shorts", "H": "UShorts", "i": "Ints", "I": "UInts"}
_RANGES = {
    code: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if code.islower() else (0, 2**bits - 1)
    for code, bits in zip("bBhHiIq", (8, 8, 16, 16, 32, 32, 64), strict=True)
}
LIMITS = {
    bits: sorted({*_RANGES[codes[0]], _RANGES[codes[-1]][1]})
    for bits, codes in ((8, "bB"), (16, "hH"), (32, "iI"), (64, "q"))
}
_LONGEST = 70  # items
# Around the sizes at which a loop's quick copy hands over to the plain one.
_LOUD = [
    sign * 2**bits + nudge
    for bits in (7, 8, 12, 15, 16, 17, 23, 28, 30, 31, 32)
    for sign in (1, -1)
    for nudge in (-1, 0, 1)
]


def aimed_cases(seed, parameters, codes, rounds, judge):
    aim = _Aim(Random(seed), parameters, codes, judge)
    for _ in range(rounds):
        values = aim.at_lengths()
        aim.at_a_limit(values)
        aim.at_a_limit(aim.loud(values))
    return list(aim.cases.items())


class _Probe:
    """Stands for a buffer, and notes how long one would have to be."""

    def __init__(self, items):
        self.items, self.needed, self.is_measured = items, 0, False

    def __len__(self):
        self.is_measured = True
        return len(self.items)

    def __iter__(self):
        return iter(self.items[: len(self)])

    def __getitem__(self, index):
        self.needed = max(self.needed, index + 1, -index)
        return self.items[index % len(self.items)]

    def __setitem__(self, index, _):
        self[index]


class _Aim:
    """Values are by name: a number, a list for a buffer, or None for a buffer that is the one before it."""

    def __init__(self, random, parameters, codes, judge):
        self._random, self._parameters, self._judge = random, parameters, judge
        names = [part for one in parameters for part in (("head", "size", "front", "back") if one == "box" else [one])]
        self._codes = {name: (codes | {"u": "I"}).get(name, "i") for name in names}
        self._buffers = [name for name in names if name in (*codes, "front", "back")]
        self.cases = {}

    def at_lengths(self):
        """Each buffer just long enough, and then one of them, or a size, out by one."""
        random = self._random
        length = random.choice([1, 2, 3, 4, 4, 5, 6, 8, 9, 12])
        usual = {
            "n": [length, length, 2, 3, 4],
            "w": [1, 2, 3],
            "k": [0, 1, 1, 2, -1],
            "size": [length, 2],
            "head": [0, 1],
        }
        values = {name: random.choice(usual.get(name, range(4))) for name in self._codes}
        probes = {name: _Probe(random.choices(range(min(length + 1, 6)), k=length)) for name in self._buffers}
        given = SimpleNamespace(**values | probes)
        self._judge(
            [
                loop_prelude.Box(given.head, given.size, given.front, given.back)
                if one == "box"
                else getattr(given, one)
                for one in self._parameters
            ]
        )
        for name, probe in probes.items():
            keeps_length = probe.needed > _LONGEST or (probe.is_measured and random.random() < 0.8)
            values[name] = (probe.items * _LONGEST)[: length if keeps_length else probe.needed]
        self._run(values)
        for name in self._buffers:
            if values[name]:
                self._run(values | {name: values[name][:-1]})
        if sizes := [name for name in usual if name in values]:
            name = random.choice(sizes)
            self._run(values | {name: random.choice([values[name] + 1, values[name] - 1, 0, -values[name]])})
        twins = [
            name
            for name in ("b", "out", "back")
            if name in values and self._codes[name] == self._codes.get("front" if name == "back" else "a")
        ]
        if twins and random.random() < 0.3:
            self._run(values | {random.choice(twins): None})
        return values

    def loud(self, values):
        """Large gains, and data that turns large part of the way through."""
        random, loud = self._random, dict(values)
        for name in [
            name for name in values if random.random() < (0.7 if name in (*self._buffers, "g", "s", "u") else 0.08)
        ]:
            low, high = _RANGES[self._codes[name]]
            numbers = [number for number in _LOUD if low <= number <= high] + [low, high] * 3
            if name in self._buffers:
                quiet = random.randint(0, len(values[name]))
                loud[name] = values[name][:quiet] + random.choices(
                    random.choices(numbers, k=2), k=len(values[name]) - quiet
                )
            else:
                loud[name] = random.choice(numbers)
        return loud

    def at_a_limit(self, values):
        """Move one number until a result is at a limit, or as near as it can come, and then one step further."""
        random, before = self._random, self._run(values).numbers
        knobs = [(name, None) for name in "ssgguk" if name in values]
        knobs += [(name, random.randrange(len(values[name]))) for name in self._buffers if values[name]]
        if not knobs:
            return
        knob = ("s", None) if {"s", "u"} <= set(values) else random.choice(knobs)
        slopes = self._slopes(values, knob, before)
        limits = [limit for bits in (8, 16, 32, 32, 32, 64, 64, 64, 64) for limit in LIMITS[bits]]
        for limit in random.sample(limits, len(limits)) if slopes else ():
            places = list(slopes) if random.random() < 0.7 else [random.choice(list(slopes))]
            place = min(places, key=lambda one: abs(_moves(before[one], slopes[one], limit)[0]))
            moves, step = _moves(before[place], slopes[place], limit)
            if not (near := self._moved(values, knob, moves * step)):
                continue
            numbers = self._run(near).numbers
            if "u" in values and place in (fine := self._slopes(near, ("u", None), numbers)):
                knob, (moves, step) = ("u", None), _moves(numbers[place], fine[place], limit)
                near = self._moved(near, knob, moves * step) or near
                self._run(near)
            self._run(self._moved(near, knob, step) or near)
            return

    def _slopes(self, values, knob, before):
        """By how much each result that depends on the number changes when that grows by one."""
        for step in (1, -1):
            if moved := self._moved(values, knob, step):
                pairs = enumerate(zip(before, self._judge(self._text(moved)).numbers, strict=False))
                return {place: (new - old) * step for place, (old, new) in pairs if new != old}
        return {}

    def _moved(self, values, knob, by):
        """None if the number would not fit."""
        name, at = knob
        number, (low, high) = (values[name] if at is None else values[name][at]) + by, _RANGES[self._codes[name]]
        if not low <= number <= high:
            return None
        return values | {name: number if at is None else [*values[name][:at], number, *values[name][at + 1 :]]}

    def _run(self, values):
        if (text := self._text(values)) not in self.cases:
            self.cases[text] = self._judge(text)
        return self.cases[text]

    def _text(self, values):
        def text(name):
            if name == "box":
                return f"Box({', '.join(map(text, ('head', 'size', 'front', 'back')))})"
            if isinstance(values[name], list):
                return f"{'a := ' * (name == 'a')}buffer({self._codes[name]!r}, {values[name]})"
            return "a" if values[name] is None and name != "back" else str(values[name])

        return "(" + "".join(f"{text(name)}, " for name in self._parameters) + ")"


def _moves(number, slope, limit):
    """How many steps bring the number to the limit without passing it, and which way a step goes."""
    outward = 1 if limit > 0 else -1
    return outward * (limit - number) // abs(slope), outward if slope > 0 else -outward

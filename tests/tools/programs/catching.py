"""`try` in its several forms. Each tick takes two ints, and notes in `trace` which clauses ran."""

# ruff: noqa: B012, E722

from math import sqrt

from midge.subset import Ints, tick


class Stalled(Exception):
    pass


class Jammed(Stalled):
    pass


def note(trace: Ints, digit: int) -> None:
    trace[0] = trace[0] % 100_000_000 * 10 + digit


def risky(trace: Ints, a: int, b: int) -> int:
    if a == 7:
        raise OSError(b)
    if a == 8:
        raise Jammed("stuck")
    if a == 9:
        raise KeyError("nine")
    return trace[b] + 12 // a + int(sqrt(a + 1))


@tick
def every_clause(trace: Ints, a: int, b: int) -> int:
    result = -1
    try:
        note(trace, 1)
        result = 5
        result = risky(trace, a, b)
    except (ZeroDivisionError, ValueError):
        note(trace, 2)
    except LookupError:
        note(trace, 3)
        result += 100
    except Stalled:
        note(trace, 4)
    else:
        note(trace, 5)
    finally:
        note(trace, 6)
    return result


@tick
def across_a_loop(trace: Ints, a: int, b: int) -> int:
    total = 0
    for i in range(-2, 5):
        try:
            try:
                if i == a:
                    continue
                if i == b + 2:
                    break
                if i * a == 6:
                    return total
                total += 60 // i
            finally:
                note(trace, 1)
                total += 1
        except ArithmeticError:
            note(trace, 2)
            continue
        note(trace, 3)
    return -total


@tick
def finally_decides(trace: Ints, a: int, b: int) -> int:
    for _ in range(2):
        try:
            return risky(trace, a, b)
        finally:
            if b == 1:
                return 77
            if b == 5:
                break
    return 88


@tick
def raised_again(trace: Ints, a: int, b: int) -> int:
    try:
        try:
            return risky(trace, a, b)
        except OSError as error:
            if error.args[0] == 1:
                return error.args[0]
            raise
        except ZeroDivisionError:
            try:
                note(trace, trace[b] % 10)
            except IndexError:
                raise Stalled(b) from None
            raise
    except Jammed:
        return 2
    except IndexError as error:
        note(trace, 9)
        raise error


@tick
def retried(trace: Ints, a: int, b: int) -> int:
    last = None
    for attempt in range(2):
        try:
            value = risky(trace, a + attempt, b)
            break
        except Exception as error:
            last = error
    else:
        if last is not None:
            raise last
        return 0
    return value


@tick
def changing_type(trace: Ints, a: int, b: int) -> float:
    x, pair = None, (a, b)
    try:
        x = 3
        pair = (12 // a, b)
        x = x / b
    except:
        note(trace, 1)
    return pair[0] + (0.25 if x is None else float(int(x * 4)))

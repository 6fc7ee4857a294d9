"""Runs a user's script on CPython, and records each call that it makes of a tick."""

import ast
import sys
import traceback
from collections import defaultdict
from contextlib import redirect_stdout, suppress
from inspect import signature
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from midge_host.bench.user_ticks.calls import Call, Series, Trials, tick_name
from midge_host.bench.user_ticks.limit import Endless
from midge_host.runtimes.board_imports import BoardBuiltins
from midge_host.runtimes.modules import HostModules, describe, place_of
from midge_tools.compiler.sources import read_module
from midge_tools.errors import MidgeError

MOST_CALLS = 1000  # of one tick, after which the script is stopped: it may be a board's endless main loop
_MOST_WORK = 1_000_000_000  # of one call: many seconds of a Pico's time
_MOST_IDLE = 10_000_000  # lines with no tick among them, as while it waits for a timer that never fires
_IS_MAIN = ("__name__ == '__main__'", "'__main__' == __name__")


def recorded(trials: Trials, script: Path) -> dict[int, Series]:
    """By entry, for the ticks that the script calls."""
    if not script.is_file():
        raise MidgeError(f"{script}: no such file")
    recorder, (code, names) = _Recorder(trials), _loaded(trials.linkage.modules, script)
    try:
        with trials.linkage.modules.importing(), redirect_stdout(sys.stderr):
            sys.path.append(str(script.absolute().parent))  # until `importing` ends
            recorder.run(script, code, names)
    except MidgeError:
        raise
    except (Exception, KeyboardInterrupt) as error:  # Ctrl-C then shows where a tick that never ends is
        frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename == str(script)]
        place = place_of(error, trials.program.sources) or (f"{script}:{frames[-1].lineno}" if frames else script)
        raise MidgeError(f"{place}: running {script} on CPython raised {describe(error)}") from error
    if not recorder.calls and recorder.idle > _MOST_IDLE:
        raise MidgeError(f"{script} was stopped before it called a tick; no timer or interrupt fires here, so call it")
    if not recorder.calls:
        raise MidgeError(f"{script} calls no tick; it should make your objects and call their ticks, as a program does")
    found = {}
    for index, untried in recorder.calls.items():
        calls = []
        for call in untried:
            calls.append(trials.tried(call, _MOST_WORK))
            if calls[-1].work is None:
                break
        origin = f"{len(calls)} call{'s' * (len(calls) != 1)} from {script}"
        origin += ", which was then stopped" * (len(calls) == MOST_CALLS)
        found[index] = Series(tick_name(trials.program, index), index, calls, False, [origin])
    return found


def _loaded(modules: HostModules, script: Path) -> tuple[CodeType, dict[str, object]]:
    """Its code and its globals. Of one of the program's own modules, only what an import leaves out is run."""
    own = next((one for one in modules.sources.modules.values() if one.file == script.resolve()), None)
    if own:
        guards = (node for node in own.tree.body if isinstance(node, ast.If))
        body = [one for guard in guards if ast.unparse(guard.test) in _IS_MAIN for one in guard.body]
        return compile(ast.Module(body, []), str(script), "exec"), vars(modules.get(own.name))
    module = read_module("__main__", script)
    names: dict[str, object] = {
        "__name__": "__main__",
        "__file__": str(script),
        "__builtins__": BoardBuiltins(module, modules.sources, modules.get),
    }
    return compile(module.tree, str(script), "exec"), names


class _Recorder:
    def __init__(self, trials: Trials) -> None:
        self.calls: dict[int, list[Call]] = defaultdict(list)
        self._trials = trials
        self._inside: FrameType | None = None  # a tick that another calls is part of that one
        self.idle = 0  # lines since the last tick
        self._ticks = [trials.function(index) for index in range(len(trials.program.code.entries))]
        self._indices = {id(tick.__code__): index for index, tick in enumerate(self._ticks)}

    def run(self, script: Path, code: CodeType, names: dict[str, object]) -> None:
        profiler, tracer, arguments = sys.getprofile(), sys.gettrace(), sys.argv
        sys.argv = [str(script)]
        sys.setprofile(self._notice)
        sys.settrace(self._count)
        try:
            with suppress(Endless):
                exec(code, names)
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"it exited with {stop.code!r}") from None
        finally:
            sys.settrace(tracer)
            sys.setprofile(profiler)
            sys.argv = arguments

    def _count(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._inside:
            return None
        self.idle += 1
        if self.idle > _MOST_IDLE:
            raise Endless
        return self._count

    def _notice(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "return" and frame is self._inside:
            self._inside = None
        elif event == "call" and not self._inside and (index := self._indices.get(id(frame.f_code))) is not None:
            if len(self.calls[index]) == MOST_CALLS:
                raise Endless
            self._inside, function = frame, self._ticks[index]
            self.idle, frame.f_trace = 0, None
            arguments = {name: frame.f_locals[name] for name in signature(function).parameters}
            self.calls[index].append(self._trials.untried(function, arguments))

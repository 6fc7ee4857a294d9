"""Runs on MicroPython, and does there what `remote.py` asks."""

import gc
import io
import json
import struct
import sys
import time

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge_host.runtimes.wire import Codec
else:
    from _midge_wire import Codec


class Run:
    """One job. Its loop is source that the host wrote for these inputs and outputs."""

    def __init__(self, text: bytearray) -> None:
        request = json.loads(text)
        self.row = 0
        self.result = None
        self.error: list[Any] | None = None
        self.arguments: list[Any] = []
        if request["lacking"]:
            __import__("_midge_far_side").stand_in_for(request["lacking"])
        classes = [(place and _class(*place), is_value, names) for place, is_value, names in request["classes"]]
        self._codec = codec = Codec(classes)
        if request["has_far_objects"]:
            codec.far = __import__("_midge_far_side").FarSide(codec)
        self._tick = _find(*request["tick"])
        scope = {"gc": gc, "struct": struct, "time": time, "micropython": micropython, "make": codec.make_value}
        exec(request["loop"], scope)
        self._loop: Any = scope.get("loop")
        self._idle: Any = _find(*request["idle"]) if request["idle"] else scope.get("nothing")

    def take(self, text: bytearray) -> None:
        """Do the next steps of the set-up, each a method's name and its arguments."""
        gc.collect()  # or the objects lie among the garbage all over the heap, and leave no room for a reply
        try:
            for step in () if self.error else json.loads(text):
                getattr(self if step[0] in ("bind", "initialise") else self._codec, step[0])(*step[1:])
        except (TypeError, AttributeError, OverflowError) as error:
            self.error = [type(error).__name__, str(error), -1]

    def bind(self, arguments: "list[Any]", shared: "list[Any]") -> None:
        codec = self._codec
        codec.finish()
        self.arguments = [codec.decode(argument) for argument in arguments]
        for number, module, name, value in shared:
            home = _find(module)
            if value == ["own"]:
                continue
            if "." not in name:
                home.__dict__[name] = codec.decode(value)  # a built module refuses setattr
            elif "_midge_image" not in sys.modules:
                setattr(getattr(home, name.split(".")[0]), name.split(".")[1], codec.decode(value))
            if "_midge_image" in sys.modules:
                sys.modules["_midge_image"].share(number, codec.decode(value))

    def initialise(self, number: int, *base: "Any") -> None:
        self._codec.far.initialise(self._codec.objects[number], *base)

    def step(self, request: bytes) -> bytes:
        """One step of a session. The reply starts with 1, or with 0 if the tick raised."""
        owner, inbox, outbox = self.arguments
        inbox[:] = request
        micropython.heap_lock()
        try:
            self._tick(owner, inbox, outbox)
        except Exception as error:
            micropython.heap_unlock()
            self.error = [type(error).__name__, str(error), 0]
            return bytes(1 + len(outbox))
        micropython.heap_unlock()
        return b"\1" + bytes(outbox)

    def feed(self, rows: bytearray, count: int, output_size: int) -> bytearray:
        outputs = bytearray(count * output_size)
        try:
            if not self.error:
                self._loop(self, self._tick, self._idle, rows, outputs, count)
        except Exception as error:
            numbers = [one for one in error.args if isinstance(one, int)]
            self.error = [type(error).__name__, str(error), self.row, numbers, _traceback(error)]
        finally:
            gc.enable()
        return outputs

    def reply(self) -> bytes:
        return json.dumps([self.error, self._codec.encode(self.result)]).encode()

    def read(self, text: bytearray) -> bytes:
        gc.collect()  # or garbage fills the small holes, and the reply's pieces break up the large one that it needs
        return json.dumps([self._codec.read(part) for part in json.loads(text)]).encode()


def _traceback(error: Exception) -> str:
    text = io.StringIO()
    sys.print_exception(error, text)  # type: ignore[attr-defined]
    return text.getvalue()


def _class(home: "str | int", name: str) -> "Any":
    """From its module; or given its number in the image, a stand-in, which lacks only its bytecode."""
    if isinstance(home, str):
        return _find(home, name)
    return sys.modules["_midge_image"].bind(home, type(name, (), {}), True)


def _find(module: str, *names: "Any") -> "Any":
    """A module, or something in it. A number is that of a tick in the image."""
    if module.startswith("midge.") and "_midge_image" in sys.modules:
        module = "_" + module  # the build's own name for it
    __import__(module)
    found = sys.modules[module]
    for name in names:
        found = sys.modules["_midge_image"].tick(name) if isinstance(name, int) else getattr(found, name)
    return found

"""Runs on MicroPython, and does there what `remote.py` asks."""

import gc
import json
import struct
import sys
import time

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge_host._runtimes.wire import Codec
else:
    from _midge_wire import Codec


class Run:
    """One job. Its loop is source that the host wrote for these inputs and outputs."""

    def __init__(self, text: bytearray) -> None:
        request = json.loads(text)
        self.row = 0
        self.result = None
        self.error: list[Any] | None = None
        self._codec = codec = Codec([(_find(*place), is_value, names) for place, is_value, names in request["classes"]])
        self._tick = _find(*request["tick"])
        scope = {"gc": gc, "struct": struct, "time": time, "micropython": micropython, "make": codec.make_value}
        exec(request["loop"], scope)
        self._loop: Any = scope["loop"]
        self._idle: Any = _find(*request["idle"]) if request["idle"] else scope["nothing"]
        try:
            codec.create(request["objects"])
            self.arguments = [codec.decode(argument) for argument in request["arguments"]]
            for number, (module, name, value) in enumerate(request["globals"]):
                setattr(_find(module), name, codec.decode(value))
                if "_midge_image" in sys.modules:
                    sys.modules["_midge_image"].share(number, codec.decode(value))
        except (TypeError, AttributeError, OverflowError) as error:
            self.error = [type(error).__name__, str(error), -1]

    def feed(self, rows: bytearray, count: int, output_size: int) -> bytearray:
        outputs = bytearray(count * output_size)
        try:
            if not self.error:
                self._loop(self, self._tick, self._idle, rows, outputs, count)
        except Exception as error:
            self.error = [type(error).__name__, str(error), self.row]
        finally:
            gc.enable()
        return outputs

    def reply(self, with_objects: bool) -> bytes:
        was_set_up = not self.error or self.error[2] >= 0
        result = self._codec.encode(self.result)
        return json.dumps([self.error, result, self._codec.contents() if with_objects and was_set_up else []]).encode()


def _find(module: str, *names: "Any") -> "Any":
    """A module, or something in it. A number is that of a tick in the image."""
    __import__(module)
    found = sys.modules[module]
    for name in names:
        found = sys.modules["_midge_image"].tick(name) if isinstance(name, int) else getattr(found, name)
    return found

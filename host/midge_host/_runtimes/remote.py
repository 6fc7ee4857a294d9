"""Runs ticks in a real MicroPython interpreter, through its console."""

import json
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np

from midge_host._runtimes.consoles import Console, UnixConsole
from midge_host._runtimes.job import Job, Outcome, tick_error
from midge_host._runtimes.linkage import Linkage, with_uncompiled
from midge_host._runtimes.loop_source import MEASURES, loop_source, row_format
from midge_host._runtimes.wire import Codec
from midge_tools._compiler import types as t
from midge_tools._compiler.rewrite import IMAGE_MODULE
from midge_tools._toolchain import compile_bytecode

_BATCH_BYTES = 8_000  # of rows at a time, in and out together: a board has little room


def agent_files() -> dict[str, bytes]:
    sources = {f"_midge_{name}": Path(__file__).with_name(f"{name}.py") for name in ("agent", "wire")}
    return {f"{name}.mpy": compile_bytecode(path.read_text("utf-8"), f"{name}.py") for name, path in sources.items()}


class Remote:
    """`is_native` is false where the console holds the program unbuilt, to be measured against.

    With `has_idle_ticks`, the image's ticks are followed by an empty one for each, which is timed as the call alone.
    """

    def __init__(self, linkage: Linkage, console: Console, is_native: bool, has_idle_ticks: bool = False) -> None:
        self._linkage = linkage
        self._console = console
        self._is_native = is_native
        self._has_idle_ticks = has_idle_ticks
        code = linkage.code
        self._fields = {cls: [slot.name for slot in slots] for cls, slots in code.records.items() if cls}
        self._fields |= {value.cls: list(value.names) for value in code.values}

    def run(self, job: Job) -> Outcome:
        result = self._linkage.code.entries[self._linkage.entry_index(job)].function.result
        if self._is_native and all(member in (t.NONE, t.BOOL) for member in t.members(result)):
            return self._run(job, lock=True)
        if self._is_native and t.is_integer(result):
            with suppress(MemoryError):  # from 2**30 on, a 32-bit board allocates the int that is returned
                return self._run(job, lock=True)
        return self._run(job, lock=False)

    def close(self) -> None:
        self._console.close()

    def _run(self, job: Job, lock: bool) -> Outcome:
        linkage, console = self._linkage, self._console
        index = linkage.entry_index(job)
        entry = linkage.code.entries[index]
        source = entry.function.source
        inputs, outputs = linkage.ports(job, entry)
        codec = Codec([(linkage.host_class(cls), cls.kind == "value", names) for cls, names in self._fields.items()])
        shared = linkage.records[None].offsets if None in linkage.records else {}
        # Counting walks the whole heap, which an emulator is slow at; there the lock alone shows that none is taken.
        count_bytes = self._is_native and (not lock or isinstance(console, UnixConsole))
        request = {
            "classes": [
                [[cls.module.name, cls.name], cls.kind == "value", names] for cls, names in self._fields.items()
            ],
            "tick": [source.module.name, *([index] if self._is_native else source.name.split("."))],
            "idle": [source.module.name, index + len(linkage.code.entries)] if self._has_idle_ticks else None,
            "loop": loop_source(
                entry, inputs, outputs, list(self._fields), lock=lock, repeat=job.repeat, count_bytes=count_bytes
            ),
            "arguments": [codec.encode(job.arguments[name]) for name in entry.names],
            "globals": [[*slot.name.split(":"), codec.encode(getattr(*linkage.global_place(slot)))] for slot in shared],
        }
        before = codec.contents()
        columns = [column for port in inputs for column in port.encode(job.inputs[port.path])]
        rows = np.rec.fromarrays(columns).tobytes() if columns else b""
        # The image is loaded first, while the heap is in one piece.
        console.execute("run = data = None" + f"\nimport {IMAGE_MODULE}" * self._is_native)
        console.put(json.dumps({**request, "objects": before}).encode())
        console.execute("import _midge_agent\nrun = _midge_agent.Run(data)")
        formats = row_format(outputs) + "i" * len(MEASURES) * bool(job.repeat)
        data = self._feed(rows, job.count, struct.calcsize(f"<{formats}"))

        error, result, after = json.loads(console.get(f"run.reply({not job.repeat})"))
        if not error or error[0] != "MemoryError":  # else the job may be run again, so it must find nothing changed
            codec.update(before, after)
        if error:
            raise tick_error(error[0], error[1], max(error[2] - 1, 0), job)
        table = np.ndarray(job.count, [(str(i), code) for i, code in enumerate(formats)], data)
        found = (table[str(i)] for i in range(len(formats)))
        traces = {port.path: port.decode([next(found) for _ in port.columns], job.count) for port in outputs}
        measures = {name: values / job.repeat for name, values in zip(MEASURES, found, strict=False)}
        if not self._is_native:
            measures.pop("allocated_bytes", None)
        return Outcome(codec.decode(result), with_uncompiled(job, traces), measures)

    def _feed(self, rows: bytes, count: int, output_size: int) -> bytes:
        input_size = len(rows) // count
        batch = max(_BATCH_BYTES // max(input_size + output_size, 1), 1)
        outputs = []
        for start in range(0, count, batch):
            size = min(batch, count - start)
            self._console.put(rows[start * input_size : (start + size) * input_size])
            outputs.append(self._console.get(f"run.feed(data, {size}, {output_size})"))
        return b"".join(outputs)

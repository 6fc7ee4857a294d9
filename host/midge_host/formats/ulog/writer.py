"""The ULog file format, version 1.

pyulog's writer only saves a log that it has read, and packs each number in Python. This packs whole topics.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.ulog.flight_log import Message, Times

_MAGIC = b"ULog\x01\x12\x35\x01"
_FLAG_BITS = bytes(40)
_TYPE_NAMES = {"float32": "float", "float64": "double", "bool": "bool"}  # an integer's is numpy's, with _t


@dataclass(frozen=True)
class Topic:
    """Each field has a row for each time, and keeps its numpy type. Instances of a topic have the same fields."""

    name: str
    times: Times
    fields: Mapping[str, NDArray[Any]]
    instance: int = 0


def ulog_bytes(
    topics: Sequence[Topic], messages: Sequence[Message], info: Mapping[str, str | int], parameters: Mapping[str, float]
) -> bytes:
    entries = [entry for number, topic in enumerate(topics) for entry in _rows(number, topic)]
    for message in messages:
        level = ord("0") + message.level
        entries.append((message.time, _framed("L", struct.pack("<BQ", level, message.time) + message.text.encode())))
    entries.sort(key=lambda entry: entry[0])
    definitions = [
        _MAGIC + struct.pack("<Q", entries[0][0] if entries else 0),
        _framed("B", _FLAG_BITS),
        *(_framed("F", _format(topic)) for topic in {topic.name: topic for topic in topics}.values()),
        *(_framed("I", _keyed(name, value)) for name, value in info.items()),
        *(_framed("P", _keyed(name, float(value))) for name, value in parameters.items()),
        *(
            _framed("A", struct.pack("<BH", topic.instance, number) + topic.name.encode())
            for number, topic in enumerate(topics)
        ),
    ]
    return b"".join([*definitions, *(data for _, data in entries)])


def _framed(kind: str, payload: bytes) -> bytes:
    return struct.pack("<HB", len(payload), ord(kind)) + payload


def _keyed(name: str, value: str | int | float) -> bytes:
    if isinstance(value, str):
        kind, data = f"char[{len(value.encode())}]", value.encode()
    else:
        kind, data = (
            ("int32_t", struct.pack("<i", value)) if isinstance(value, int) else ("float", struct.pack("<f", value))
        )
    key = f"{kind} {name}".encode()
    return bytes([len(key)]) + key + data


def _format(topic: Topic) -> bytes:
    """The timestamp comes first, and no field is nested, as PlotJuggler needs."""
    text = f"{topic.name}:uint64_t timestamp;"
    for name, values in topic.fields.items():
        kind = _TYPE_NAMES.get(values.dtype.name, f"{values.dtype.name}_t")
        text += f"{kind}{f'[{values.shape[1]}]' if values.ndim > 1 else ''} {name};"
    return text.encode()


def _rows(number: int, topic: Topic) -> Iterator[tuple[int, bytes]]:
    fields = [(name, values.dtype.newbyteorder("<"), values.shape[1:]) for name, values in topic.fields.items()]
    rows = np.empty(len(topic.times), [("_size", "<u2"), ("_kind", "S1"), ("_id", "<u2"), ("_time", "<u8"), *fields])
    rows["_size"], rows["_kind"], rows["_id"], rows["_time"] = rows.itemsize - 3, b"D", number, topic.times
    for name, values in topic.fields.items():
        rows[name] = values
    return zip(topic.times.tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True)

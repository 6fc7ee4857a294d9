"""Reads the reference cases of multicalc, whose floats are the hex of a double."""

import json
import re
import struct

import pytest

from shared_data import DATA, needs_data


def read_case(name):
    """`name` is such as `linalg/lu_3x3`. Scalars, vectors and matrices come as floats, lists and lists of rows."""
    text = (DATA / "numerics" / f"{name}.json").read_text("utf-8")
    return _decoded(json.loads(text))


def every_case(folder, pattern="*"):
    """Parametrizes `name` with the cases that match, or skips where the data is absent."""
    names = sorted(f"{folder}/{path.stem}" for path in DATA.glob(f"numerics/{folder}/{pattern}.json"))
    assert names or not DATA.is_dir()
    return pytest.mark.parametrize("name", names or [pytest.param(None, marks=needs_data)])


def _decoded(item):
    match item:
        case {"kind": "matrix", "cols": columns, "row_major": numbers}:
            return [_decoded(numbers[start : start + columns]) for start in range(0, len(numbers), columns)]
        case {"kind": _, "v": content} | {"kind": _, "data": content}:
            return _decoded(content)
        case dict():
            return {key: _decoded(value) for key, value in item.items()}
    if isinstance(item, list):
        return [_decoded(one) for one in item]
    if isinstance(item, str) and re.fullmatch("(0x)?[0-9a-fA-F]{16}", item):
        return struct.unpack(">d", bytes.fromhex(item[-16:]))[0]
    return item

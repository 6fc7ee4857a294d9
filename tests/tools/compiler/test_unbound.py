"""A local that only some paths assign is read as in Python."""

import pytest

from compiled import TARGETS, open_runtime, write

SOURCE = """
    from midge.subset import tick

    @tick
    def end_of(text: bytes) -> int:
        for at in range(len(text)):
            if text[at] == 0:
                break
        return at

    @tick
    def colour(level: float, has_white: bool, wants_white: bool):
        if has_white:
            white = level / 2
        return level + white if wants_white else level
"""


@pytest.mark.parametrize("target", ["cpython", *TARGETS])
def test_it_has_its_value_or_raises(tmp_path, target):
    with open_runtime(target, write(tmp_path, partly=SOURCE)) as runtime:
        partly = runtime.module("partly")
        assert [runtime.call(partly.end_of, text) for text in (b"ab\0c", b"abcd")] == [2, 3]
        assert [runtime.call(partly.colour, 1.0, flag, flag) for flag in (True, False)] == [1.5, 1.0]
        with pytest.raises(NameError):
            runtime.call(partly.end_of, b"")
        with pytest.raises(NameError):
            runtime.call(partly.colour, 1.0, False, True)

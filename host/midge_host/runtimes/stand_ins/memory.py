"""`machine.mem8`, `mem16` and `mem32`, over bytes that are zero until they are written."""

from collections.abc import Callable
from operator import index


class Memory:
    def __init__(self, size: int, cells: Callable[[], dict[int, int]]) -> None:
        self._size, self._cells = size, cells

    def __getitem__(self, address: int) -> int:
        """As on a board, a word is signed, and the others are not."""
        data = bytes(self._cells().get(at, 0) for at in self._span(address))
        return int.from_bytes(data, "little", signed=self._size == 4)

    def __setitem__(self, address: int, value: int) -> None:
        data = (index(value) % 256**self._size).to_bytes(self._size, "little")
        self._cells().update(zip(self._span(address), data, strict=True))

    def _span(self, address: int) -> range:
        start = index(address) % 2**32
        if start % self._size:
            raise ValueError(f"address {start:08x} is not aligned to {self._size} bytes")
        return range(start, start + self._size)

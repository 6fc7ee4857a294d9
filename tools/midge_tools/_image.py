"""A linked program that can be placed at any address."""

import json
from dataclasses import dataclass

from midge_tools._call_graph import CallGraph, Piece
from midge_tools._chips import Chip
from midge_tools._errors import MidgeError

ALIGNMENT = 16  # bytes: all that MicroPython's heap promises of the address


@dataclass(frozen=True)
class Image:
    """Code, constants and variables in one block, linked for address 0 and entered there."""

    chip: Chip
    code: bytes
    symbols: dict[str, int]  # offsets into the code; a Thumb function's has its lowest bit set
    pointers: tuple[int, ...]  # offsets of the words that hold an address within the image
    graph: CallGraph

    def placed_at(self, address: int) -> bytes:
        """The code as it must read when loaded at `address`."""
        if address % ALIGNMENT:
            raise ValueError(f"an image's address must be a multiple of {ALIGNMENT}")
        size = self.chip.word_size
        placed = bytearray(self.code)
        for offset in self.pointers:
            pointer = int.from_bytes(placed[offset : offset + size], "little") + address
            placed[offset : offset + size] = (pointer % 256**size).to_bytes(size, "little")
        return bytes(placed)

    def offset(self, symbol: str) -> int:
        """Where a symbol is, or an error if the compiler inlined it or the linker dropped it."""
        if symbol not in self.symbols:
            raise MidgeError(f"the image has no symbol '{symbol}'")
        return self.symbols[symbol]

    def stack_bytes(self, symbol: str) -> int:
        """The most stack that a call can use: its deepest chain of direct calls, plus the chip's allowance.

        Calls through pointers, and so those into MicroPython, are not counted; nor are interrupts.
        """
        self.offset(symbol)
        return self.graph.deepest_stack(symbol) + self.chip.stack_allowance

    def code_bytes(self, symbol: str) -> int:
        """The size of a symbol and of all that it reaches, without the padding between them."""
        self.offset(symbol)
        return self.graph.reached_bytes(symbol)

    def to_json(self) -> str:
        """The image as text, for the cache."""
        pieces = [vars(piece) for piece in self.graph.pieces]
        return json.dumps([self.code.hex(), self.symbols, self.pointers, pieces, self.graph.piece_of])

    @staticmethod
    def from_json(chip: Chip, text: str) -> "Image":
        """The inverse of `to_json`."""
        code, symbols, pointers, pieces, piece_of = json.loads(text)
        graph = CallGraph([Piece(**piece) for piece in pieces], piece_of)
        return Image(chip, bytes.fromhex(code), symbols, tuple(pointers), graph)


def find_pointers(at_zero: bytes, moved: bytes, distance: int, word_size: int) -> tuple[int, ...]:
    """The offsets of the words that hold addresses, found by comparing two links `distance` bytes apart."""
    if len(at_zero) != len(moved):
        raise MidgeError("the image's size depends on its address, so MicroPython cannot load it")
    pointers = []
    for offset in range(0, len(at_zero), word_size):
        before, after = at_zero[offset : offset + word_size], moved[offset : offset + word_size]
        if before != after:
            if (int.from_bytes(after, "little") - int.from_bytes(before, "little")) % 256**word_size != distance:
                raise MidgeError(
                    f"the address at offset {offset:#x} of the image is not a whole aligned word, "
                    "so MicroPython cannot relocate it"
                )
            pointers.append(offset)
    return tuple(pointers)

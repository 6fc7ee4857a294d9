"""The module `micropython`, and the names that its compiler knows without an import."""

from collections.abc import Callable
from functools import partial
from typing import Any

from midge.subset import const

_POINTERS = {"ptr": "B", "ptr8": "B", "ptr16": "H", "ptr32": "i"}


class _Pointer:
    """Viper's view of a buffer, whose stores keep the low bits."""

    def __init__(self, code: Any, buffer: Any) -> None:
        data = memoryview(buffer._items if isinstance(buffer, _Pointer) else buffer).cast("B")
        size = memoryview(b"").cast(code).itemsize
        self._items: Any = data[: len(data) // size * size].cast(code)

    def __getitem__(self, index: int) -> Any:
        return self._items[index]

    def __setitem__(self, index: int, value: int) -> None:
        size = self._items.itemsize
        self._items.cast("B")[index * size : (index + 1) * size] = (value % 256**size).to_bytes(size, "little")


def _pointer_type(name: str, code: str) -> type:
    return type(name, (_Pointer,), {"__init__": lambda self, buffer: _Pointer.__init__(self, code, buffer)})


def _assembly(function: Callable[..., object]) -> Callable[..., object]:
    def refuse(*arguments: object) -> None:
        raise NotImplementedError(f"{function.__name__} is assembly, which only a board can run")

    return refuse


def _give(result: object, *arguments: object) -> object:
    return result


MICROPYTHON: dict[str, object] = {
    "const": const,
    "schedule": lambda function, argument: _give(None, function(argument)),
    **dict.fromkeys(("native", "viper", "bytecode"), const),
    **dict.fromkeys(("asm_thumb", "asm_xtensa", "asm_rv32"), _assembly),
    **dict.fromkeys(("heap_lock", "heap_unlock", "heap_locked", "opt_level", "stack_use"), partial(_give, 0)),
    **dict.fromkeys(("alloc_emergency_exception_buf", "kbd_intr", "mem_info", "qstr_info"), partial(_give, None)),
}
BUILT_IN: dict[str, object] = {
    "const": const,
    "uint": lambda number: int(number) % 2**32,
    **{name: _pointer_type(name, code) for name, code in _POINTERS.items()},
}

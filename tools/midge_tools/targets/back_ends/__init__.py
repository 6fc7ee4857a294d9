"""The programs that turn C into machine code: ziglang's clang and lld, or LLVM for Xtensa, which ziglang lacks."""

from midge_tools.targets.back_ends import xtensa, zig
from midge_tools.targets.back_ends.common import BackEnd

BACK_ENDS: dict[str, BackEnd] = {"zig": zig, "xtensa": xtensa}

"""The system that a library for this Python is compiled for."""

import platform
import sys
import sysconfig
from dataclasses import dataclass

_WINDOWS_PROCESSORS = {"win-amd64": "x86_64", "win-arm64": "aarch64", "win32": "x86"}


@dataclass(frozen=True)
class System:
    target: str  # as zig names it. Naming the C library makes zig use its own headers, so no SDK need be installed
    suffix: str  # of a shared library
    link_options: tuple[str, ...] = ()


def host_system() -> System:
    if sys.platform == "win32":  # platform.machine() says ARM64 even to an x86-64 Python that is being emulated
        return System(f"{_WINDOWS_PROCESSORS[sysconfig.get_platform()]}-windows-gnu", ".dll")
    if sys.platform == "darwin":
        return System("aarch64-macos" if platform.machine() == "arm64" else "x86_64-macos", ".dylib")
    if sys.platform != "linux":
        return System("native", ".so")
    target = "native-linux-gnu.2.17" if platform.libc_ver()[0] == "glibc" else "native-linux-musl"
    # On x86-64 nothing calls compiler-rt, which zig takes seconds to build.
    return System(target, ".so", ("-rtlib=none",) if platform.machine() == "x86_64" else ())

"""Finds MicroPython's Unix port, installing conda-forge's build on first use. Run it to print the path."""

import asyncio
import os
import platform
import shutil
import sys
from pathlib import Path

from midge_tools.cache import cache_directory, scratch_directory
from midge_tools.errors import MidgeError, UnavailableError

_VERSION = "1.29"
_CHANNEL = "conda-forge"
_BUILT_FOR = (("linux", "x86_64"), ("darwin", "x86_64"))  # by the channel
_PROGRAM = Path("bin", "micropython")
_INSTALL_SECONDS = 300


def find_micropython() -> Path:
    """The program that $MIDGE_MICROPYTHON names, else the one in the cache."""
    if chosen := os.environ.get("MIDGE_MICROPYTHON"):
        found = shutil.which(Path(chosen).expanduser())
        if found is None:
            raise MidgeError(f"MIDGE_MICROPYTHON is {chosen}, which is not a program that can be run")
        return Path(found).absolute()
    if (sys.platform, platform.machine()) not in _BUILT_FOR:
        raise UnavailableError(
            f"{_CHANNEL} has no MicroPython for {_system()}; MIDGE_MICROPYTHON may name a Unix port of your own"
        )
    prefix = cache_directory() / f"micropython-{_VERSION}-{platform.machine()}"
    if not os.access(prefix / _PROGRAM, os.X_OK):
        _install(prefix)
    return prefix / _PROGRAM


def require_native_code() -> None:
    """Raises UnavailableError unless there is a Unix port here, which can import a native .mpy."""
    if platform.machine() != "x86_64":  # Windows says AMD64
        raise UnavailableError(
            f"MicroPython's Unix port loads native code only on x86-64 Linux and macOS, and this is {_system()}"
        )
    find_micropython()


def loads_native_code() -> bool:
    try:
        require_native_code()
    except UnavailableError:
        return False
    return True


def _system() -> str:
    name = {"linux": "Linux", "darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform)
    return f"{name} on {platform.machine()}"


def _install(prefix: Path) -> None:
    """Install beside `prefix`, then rename, so that nobody sees half an installation."""
    with scratch_directory() as scratch:
        print(f"Installing MicroPython {_VERSION} from {_CHANNEL} into {prefix}", file=sys.stderr)
        try:
            asyncio.run(asyncio.wait_for(_download(scratch, prefix), _INSTALL_SECONDS))
        except Exception as error:  # rattler's errors share no narrower base
            cause = str(error).partition("\n")[0] or "no answer in time"
            raise UnavailableError(
                f"cannot install MicroPython {_VERSION} from {_CHANNEL} ({cause}); "
                "check the network, or set MIDGE_MICROPYTHON to a micropython program of your own"
            ) from error
        try:
            (scratch / "prefix").rename(prefix)
        except OSError as error:
            if not os.access(prefix / _PROGRAM, os.X_OK):  # otherwise another process finished first
                raise MidgeError(f"{prefix}: holds no working MicroPython; delete it and try again") from error


async def _download(scratch: Path, prefix: Path) -> None:
    import rattler  # slow to import, and needed once

    records = await rattler.solve(
        [_CHANNEL],
        [f"micropython {_VERSION}.*"],
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        scratch / "prefix",
        cache_dir=scratch / "packages",
        alternative_target_prefix=prefix,
        show_progress=False,
    )


if __name__ == "__main__":
    try:
        print(find_micropython())
    except MidgeError as failure:
        sys.exit(str(failure))

"""Runs a test's function on an interpreter, with `midge` unbuilt.

The function is sent as source, so it must make its own imports, and take and return only plain data:
numbers, strings, None, lists, tuples (which come back as lists) and dicts.
"""

import inspect
import json
import textwrap
from contextlib import closing

import pytest

from firmware.numerics import plain_data
from midge.numerics import errors
from midge_host.runtimes import backends
from midge_host.runtimes.consoles import UnixConsole
from midge_host.runtimes.ports import EMULATOR, PortConsole
from midge_tools.compiler.sources import FIRMWARE, Sources
from midge_tools.packaging.build import bytecode_build
from midge_tools.packaging.program import check

_CALL = """
try:
    reply = pack([None, {name}(*unpack(json.loads(data)))])
except (ValueError, ArithmeticError, TypeError, IndexError) as error:
    reply = [type(error).__name__, str(error)]
"""


def _library():
    return bytecode_build(check(Sources([FIRMWARE / "subset.py"])), backends.UNIX, library=True).files


def _on_cpython(function, *arguments):
    return plain_data.unpack(plain_data.pack(function(*plain_data.unpack(plain_data.pack(arguments)))))


def _call(console, function, *arguments):
    console.execute(
        "data = reply = None\nimport json\n"
        + inspect.getsource(plain_data)
        + textwrap.dedent(inspect.getsource(function))
    )
    console.put(json.dumps(plain_data.pack(arguments)).encode())
    console.execute(_CALL.format(name=function.__name__))
    error, result = json.loads(console.get("json.dumps(reply).encode()"))
    if error:
        kind = getattr(errors, error, None) or __builtins__[error]
        raise kind.__new__(kind, result)
    return plain_data.unpack(result)


@pytest.fixture(scope="session")
def _unix_console():
    with closing(UnixConsole(_library())) as console:
        yield console


@pytest.fixture(scope="session", params=["cpython", "micropython"])
def run(request):
    """`run(function, *arguments)` with 64-bit floats: on CPython, and in MicroPython's Unix port."""
    if request.param == "cpython":
        return _on_cpython
    console = request.getfixturevalue("_unix_console")
    return lambda *call: _call(console, *call)


@pytest.fixture(scope="session")
def pico_console(pico_firmware):
    with closing(PortConsole(EMULATOR, backends.PICO)) as console:
        console.install("library", _library())
        yield console


@pytest.fixture
def run_on_pico(pico_console):
    """The same with 32-bit floats, in a fresh interpreter on the emulated Pico."""
    pico_console.restart("library")
    return lambda *call: _call(pico_console, *call)

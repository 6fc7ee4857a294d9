"""The parameters' file: for each that differs from its default, its name in 16 bytes and a 32-bit float.

The jobs are constructors, which a build loads from flash and frees again.
"""

import os
from errno import ENOENT
from struct import pack, unpack_from

from midge import storage
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.parameters.parameters import Parameters

_KIND = "parameters"
_VERSION = const(1)
_NAME_SIZE = const(16)
_RECORD_SIZE = const(20)
_MOST_RECORDS = const(512)


class Loading:
    def __init__(self, parameters: "Parameters", path: str) -> None:
        if parameters.locked:
            raise ValueError("parameters cannot be loaded while armed")
        _restore_defaults(parameters)
        try:
            problem = _take(parameters, _read(path), path)
        except storage.StoredFileError as error:
            problem = str(error)
        except OSError as error:
            problem = "" if error.errno == ENOENT else f"{path}: cannot be read ({error})"
        parameters.problem, parameters.damaged, parameters.unsaved = problem, problem != "", False


class Saving:
    def __init__(self, parameters: "Parameters", path: str, afresh: bool = False) -> None:
        if parameters.locked:
            raise ValueError("parameters cannot be saved while armed")
        if parameters.damaged and not afresh:
            raise storage.StoredFileError(f"{parameters.problem}; reset the parameters before saving any")
        if parameters.damaged:
            _set_aside(path)
        storage.save(path, _KIND, _VERSION, [] if afresh else _records(parameters))
        if afresh:
            _restore_defaults(parameters)
        parameters.unsaved = False


def _restore_defaults(parameters: "Parameters") -> "Parameters":
    parameters.damaged, parameters.problem, parameters._foreign = False, "", b""
    for index, default in enumerate(parameters.defaults):
        parameters.set(index, default)
    return parameters


def _read(path: str) -> "list[bytes]":
    """A record at a time, since a read takes as much of the heap as it asks for."""
    records: list[bytes] = []
    with storage.open_checked(path, _KIND, _VERSION) as file:
        while len(record := file.read(_RECORD_SIZE)) == _RECORD_SIZE and len(records) < _MOST_RECORDS:
            records.append(record)
    if len(record) != storage.SEAL_SIZE:
        raise storage.StoredFileError(f"{path}: its length is not that of a list of parameters")
    return records


def _take(parameters: "Parameters", records: "list[bytes]", path: str) -> str:
    """Says what was wrong, if anything. A default never stands in silently for a value that is out of range."""
    problem = ""
    for record in records:
        index, value = parameters.find(record, 0), unpack_from("<f", record, _NAME_SIZE)[0]
        if index < 0:
            parameters._foreign += record
        elif not parameters.set(index, value):
            from midge.parameters.from_text import set_with_unit

            name = record[:_NAME_SIZE].split(b"\0")[0].decode()
            if not set_with_unit(parameters, index, name, value):
                problem = f"{path}: {name} cannot be {value:g}"
    return problem


def _records(parameters: "Parameters") -> "list[bytes]":
    records, name = [], bytearray(_NAME_SIZE)
    for index, value in enumerate(parameters.values):
        number = pack("<f", value)
        if number != pack("<f", parameters.defaults[index]):
            parameters.put_name(index, name, 0)
            records.append(bytes(name) + number)
    records.append(parameters._foreign)
    return records


def _set_aside(path: str) -> str:
    """By a copy, so that a loss of power now cannot leave no file, which would mean the defaults."""
    aside = path + ".damaged"
    try:
        with open(path, "rb") as damaged, open(aside, "wb") as copy:
            for _ in range(0, os.stat(path)[6], 256):
                copy.write(damaged.read(256))
    except OSError:  # a file that cannot even be copied must not ground the craft for good
        pass
    return aside

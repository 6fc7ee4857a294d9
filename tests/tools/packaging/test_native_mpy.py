"""Native modules and bytecode load in real MicroPython: the Unix port, and stock firmware on the emulated Pico."""

import subprocess
from contextlib import closing

import pytest
from mpremote.transport_serial import SerialTransport

from midge_tools.compiler.mpy_cross import compile_bytecode
from midge_tools.emulator.board import EmulatedPico
from midge_tools.packaging.mpy import native_mpy
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.toolchain import link_image
from midge_tools.targets.unix_port import find_micropython, loads_native_code

# Slots of mp_fun_table, from MicroPython's py/nativeglue.h.
SOURCE = """
#include <stddef.h>
#include <stdint.h>
#include "elementary.h"
typedef uintptr_t Object;
const uintptr_t *mg_fun_table;
const uint16_t *mg_qstr_table;
Object *mg_roots;
void mg_chip_init(void);
void *memmove(void *, const void *, size_t), *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
#define NONE mg_fun_table[0]
#define SWAP_GLOBALS ((Object (*)(Object))mg_fun_table[5])
#define STORE_GLOBAL ((void (*)(size_t, Object))mg_fun_table[13])
#define FUNCTION_OF_ONE mg_fun_table[78]
#define INT(value) ((Object)(value) << 1 | 1)

static int total = 100, calls;
static Object add(Object x) { return INT((total += x >> 1) + 1000 * ++calls); }
static Object root(Object x) { return INT((int)(mg_sqrt((float)(int)(x >> 1)) * 1000.0f)); }
static Object keep(Object x) { Object kept = mg_roots[49]; mg_roots[49] = x; return kept ? kept : NONE; }
static Object shuffle(Object x) {
    char digits[] = "123456789";
    memmove(digits + 1, digits, x >> 1);
    memmove(digits + 5, digits + 6, x >> 1);
    memcpy(digits, digits + 8, 1);
    memset(digits + 4, '0', 1);
    int number = 0;
    for (int i = 0; i < 9; i++) number = number * 10 + digits[i] - '0';
    return INT(number);
}
struct { Object type; Object (*call)(Object); } functions[] = {{0, add}, {0, root}, {0, keep}, {0, shuffle}};
const char *words[] = {"a", "b", "c"};

Object mg_import(Object **self, size_t n_args, size_t n_kw, Object *args) {
    mg_chip_init();
    Object outer = SWAP_GLOBALS(self[1][1]);
    for (int i = 0; i < 4; i++) {
        functions[i].type = FUNCTION_OF_ONE;
        STORE_GLOBAL(mg_qstr_table[i + 1], (Object)&functions[i]);
    }
    STORE_GLOBAL(mg_qstr_table[5], INT(*words[0] + *words[1] + *words[2]));
    SWAP_GLOBALS(outer);
    return NONE;
}
"""
LONG_NAME = "letters" * 10  # its length takes two bytes in the file

SCRIPT = f"""
import gc, native, plain
print(native.add(5), native.add(7), native.root(2), native.shuffle(3), native.{LONG_NAME}, plain.double(21))
def store():
    print(native.keep([7] * 4))
store()
for _ in range(3):
    gc.collect()
    litter = [[0] * 4 for _ in range(50)]
print(native.keep(1))
"""
EXPECTED = ["1105 2112 1414 912307899 294 42", "None", "[7, 7, 7, 7]"]


def modules_for(chip):
    names = ["add", "root", "keep", "shuffle", LONG_NAME]
    return {
        "native.mpy": native_mpy(link_image(chip, SOURCE), chip, "native.py", names, 50 * chip.word_size),
        "plain.mpy": compile_bytecode("def double(x):\n    return 2 * x\n", "plain.py"),
    }


def test_the_unix_port_runs_a_native_module_exactly_where_it_is_said_to(tmp_path):
    for name, content in modules_for(CHIPS["x64"]).items():
        (tmp_path / name).write_bytes(content)
    run = subprocess.run(
        [find_micropython(), "-c", SCRIPT], env={"MICROPYPATH": str(tmp_path)}, capture_output=True, text=True
    )
    if loads_native_code():
        assert run.stdout.splitlines() == EXPECTED, run.stderr
    else:
        assert ".mpy" in run.stdout + run.stderr


def test_the_pico_runs_a_native_module(pico_firmware):
    with EmulatedPico(pico_firmware) as pico, closing(SerialTransport(pico.port)) as board:
        board.enter_raw_repl()
        for name, content in modules_for(CHIPS["rp2040"]).items():
            board.exec(f"import uctypes; content = bytearray({len(content)})")
            pico.write_memory(board.eval("uctypes.addressof(content)"), content)
            board.exec(f"with open({name!r}, 'wb') as file: file.write(content)")
        assert board.exec(SCRIPT).decode().splitlines() == EXPECTED


def test_an_image_is_not_labelled_for_another_chip():
    with pytest.raises(ValueError, match="linked for x64"):
        native_mpy(link_image(CHIPS["x64"], SOURCE), CHIPS["rp2040"], "native.py", [], 0)

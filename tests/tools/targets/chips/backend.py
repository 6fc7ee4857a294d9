"""A runtime whose ticks run in a chip's built .mpy, under qemu-user."""

import struct
from contextlib import contextmanager

from midge_host.runtimes.direct import Direct
from midge_host.runtimes.linkage import Linkage
from midge_tools.compiler import ir
from midge_tools.compiler.emit import entry_symbol
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.places import error_text
from midge_tools.packaging.build import build
from midge_tools.targets.chips import CHIPS
from tools.targets.chips.guest import Guest, Raised
from tools.targets.chips.stand_in import StandIn


class OnChip(Direct):
    def __init__(self, program, modules, chip_name):
        chip = CHIPS[chip_name]
        built = build(program, chip)
        self._guest = Guest(chip, built.files["_midge_image.mpy"])
        StandIn(self._guest)
        super().__init__(Linkage(program, modules, Layout(chip.word_size)), _Machine(self._guest, built.image))

    def close(self):
        self._guest.close()


class _Machine:
    """Ticks are entered past the conversion of their arguments. Their errors leave through MicroPython's table."""

    def __init__(self, guest, image):
        self._guest, self._image, self._stand_in = guest, image, guest.on_slot
        self._raised = []  # by the job's own objects
        self.allocate, self.read, self.write = guest.allocate, guest.read, guest.write

    @contextmanager
    def working(self):
        yield

    def address_of(self, variable):
        return self._guest.address_of(self._image, variable)

    def serve(self, slots):
        """The binding's own errors still go to the stand-in, which knows the module `builtins` by its address."""
        self.write(self.address_of("mg_interpreter"), bytes(12))
        self.write(self._guest.qstr_table, struct.pack(f"<{slots.name_count}H", *range(slots.name_count)))
        builtins_ = self.read(self._guest.address_of(self._image, "mg_roots"), 4)
        builtins_ = struct.unpack("<I", self.read(struct.unpack("<I", builtins_)[0], 4))[0]

        def meaning(word):
            self._raised.append(slots.value(word))
            return self._raised[-1]

        def on_slot(number, *words):
            if number not in slots.answers or (number == 9 and words[0] == builtins_):
                return self._stand_in(number, *words)
            if number == 34:
                raise Raised(words[0], meaning)
            try:
                return slots.answer(number, *words[:4])
            except Exception as error:
                raise Raised(slots.word(error), meaning) from None

        self._guest.on_slot = on_slot

    def caller(self, entry, frame, globals_):
        if globals_:
            self.write(self._guest.address_of(self._image, "mg_globals"), struct.pack("<I", globals_))
        address = self._guest.address_of(self._image, entry_symbol(entry))

        def call():
            try:
                self._guest.call(address, frame)
            except Exception as error:
                if type(error).__name__ not in ir.EXCEPTIONS or error in self._raised:
                    raise
                return error_text(ir.Raise(type(error).__name__, "".join(error.args))).encode()
            return None

        return call

    def measures(self):
        return {}

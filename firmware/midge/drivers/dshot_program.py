"""The PIO program that sends a DShot frame. It has a module to itself, since assembling it replaces the globals."""

from rp2 import PIO, asm_pio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rp2.asm_pio import jmp, label, nop, not_osre, out, pins, pull, set


@asm_pio(set_init=PIO.OUT_LOW, out_init=PIO.OUT_LOW, out_shiftdir=PIO.SHIFT_LEFT, pull_thresh=16)
def send_frames() -> None:
    """Each word's top 16 bits. A bit takes 8 cycles, and is high for 3 of them if it is 0, or 6 if it is 1."""
    pull()  # waits with the pin low, so an ESC stops by its own timeout if the program hangs
    label("bit")
    set(pins, 1)[2]
    out(pins, 1)[2]
    set(pins, 0)
    jmp(not_osre, "bit")
    nop()[31]  # the gap that ends a frame

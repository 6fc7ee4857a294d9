"""Prints what a call of the interpreter, and a `try`, cost on the emulated Pico. Needs MIDGE_PICO_FIRMWARE."""

from contextlib import closing
from pathlib import Path

from midge_host.runtimes import backends
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

SCRIPT = """
import costs, machine, time
pin = machine.Pin(2, machine.Pin.OUT)
def timed(loop, turns):
    start = time.ticks_us()
    loop(pin, turns)
    return time.ticks_diff(time.ticks_us(), start)
for name in "store method viper_method bytecode_method call clock bytecode_clock guarded caught".split():
    loop = getattr(costs, name)
    timed(loop, 1)
    print("%-16s %.2f us a turn" % (name, (timed(loop, 1100) - timed(loop, 100)) / 1000))
"""

if __name__ == "__main__":
    program = check(Sources([Path(__file__).parents[1] / "tools" / "programs" / "costs.py"]))
    with closing(backends.console(program, backends.PICO)) as console:
        print(console.execute(SCRIPT))

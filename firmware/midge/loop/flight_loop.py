"""The flight loop: read the IMU, step, drive the motors, then poll whichever slow sensors have this tick."""

import gc
import sys

from machine import Pin
from micropython import heap_lock, heap_unlock, kbd_intr
from utime import sleep_us, ticks_add, ticks_diff, ticks_us

from midge.housekeeping import ARMED, LIT, SAVE
from midge.loop import watchdog
from midge.signals import IMU, LED, LINK
from midge.stack import FlightStack
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Protocol

    from machine import WDT

    from midge.drivers.i2c import Bus
    from midge.signals import Readings
    from midge.subset import Floats

    class Sensor(Protocol):
        def poll(self, readings: Readings) -> None: ...

    Fitted = Sequence[tuple[int, Sensor]]  # each with its flag of `Readings.fresh`
    # For each tick of a cycle, by their places among those: the sensor that may block on I2C, and the others.
    Schedule = Sequence[tuple[int | None, tuple[int, ...]]]

    class Port(Protocol):
        def open(self) -> None: ...

        def serve(self, readings: Readings, spare: int, is_due: bool) -> bool: ...

        def pause(self) -> None: ...

        def discard(self) -> None: ...

        def close(self) -> None: ...

    class Outputs(Protocol):
        def write(self, pulses: Floats) -> None: ...

        def stop(self) -> None: ...


_LINK_PERIOD = const(4000)  # µs
_LINK_TIME = const(400)  # µs that must be left of a tick for the link to have it
_LINK_PATIENCE = const(100_000)  # µs, after which it has one regardless, so that Ctrl-C always gets through
_I2C_TIME = const(420)  # µs that must be left of a tick for a slow sensor's transfer
_MOST_SKIPPED = const(2)  # such transfers in a row, so that a slow board overruns rather than loses its sensors
_LONGEST_SLEEP = const(1000)  # µs; an RP2 times a longer one in whole milliseconds
_CTRL_C = const(3)
_MAP_FILE = "map.midge"
_SET_UP_MODULES = (
    "midge.drivers.channels",
    "midge.drivers.mounting",
    "midge.drivers.registers",
    "midge.drivers.gps_setup",
    "midge.drivers.dshot_program",
    "midge.loop.wiring",
    "midge.subset",
    "rp2",
)


class FlightLoop:
    """`Wiring.make_loop` makes one.

    An exception in a slow sensor's driver, the link, the recorder or the LED disables that part, and the rest fly on.
    One in the IMU's driver loses that sample, and lands the craft.
    """

    def __init__(
        self,
        core: FlightStack,
        outputs: "Outputs",
        imu: "Sensor",
        sensors: "Fitted",
        schedule: "Schedule",
        *,
        bus: "Bus | None" = None,
        is_imu_on_i2c: bool = False,
        link: "Port | None" = None,
        led: "Pin | None" = None,
        motor_pins: "Sequence[int]" = (),
        watchdog_control: int = 0,
    ) -> None:
        core.parameters.load()
        core.start()
        self.core, self._schedule = core, schedule
        self._polls, self._flags = [part.poll for _, part in sensors], tuple(flag for flag, _ in sensors)
        self._bus, self._is_imu_on_i2c = bus, is_imu_on_i2c
        self._outputs, self._link, self._led = outputs, link, led
        self._path = imu.poll, core.step, outputs.write  # bound here, since that allocates
        self._motor_pins, self._watchdog_control = motor_pins, watchdog_control
        self._watchdog: WDT | None = None
        for name in _SET_UP_MODULES:
            _forget(name)

    def run(self) -> None:
        """Fly until an exception, such as Ctrl-C's. The motors are then stopped for good, so it can be run once."""
        readings = self.core.readings
        gc.collect()
        try:
            try:
                if self._link:
                    self._link.open()
                heap_lock()
                self._fly(readings)
            finally:
                kbd_intr(-1)
                self._outputs.stop()
        finally:
            self._wind_up()

    def _fly(self, readings: "Readings") -> None:
        """Bytecode is slow, so all that a tick needs is in local variables."""
        core, schedule, polls = self.core, self._schedule, self._polls
        pulses, period = core.pulses, core.period
        poll_imu, step, write = self._path
        link = self._link
        bus: Any = self._bus
        data, is_imu_on_i2c = bus and bus.data, self._is_imu_on_i2c
        status = shown = spent = skipped = unlinked = 0
        is_stuck = is_resting = has_lost_link = has_imu_failed = False
        due = began = ticks_us()
        while True:
            for blocking, others in schedule:
                if period > _LONGEST_SLEEP:
                    sleep_us(ticks_diff(due, ticks_us()) >> 1)
                sleep_us(ticks_diff(due, ticks_us()))
                before, began = began, ticks_us()
                try:
                    if is_imu_on_i2c and (is_stuck or not data()):
                        is_stuck = not bus.clear()
                    poll_imu(readings)
                except OSError:
                    core.count_bus_error(True)
                    is_stuck = is_imu_on_i2c
                except Exception:
                    if not status & ARMED:
                        raise
                    core.count_bus_error(True)
                    if not has_imu_failed:  # it is still polled, since the craft cannot land without it
                        has_imu_failed = True
                        core.disable(IMU)
                status = step(ticks_diff(began, before), spent)
                write(pulses)

                for number in others:
                    try:
                        polls[number](readings)
                    except Exception:
                        self._disable(number)
                if blocking is not None and not is_resting:
                    must_wait = skipped < _MOST_SKIPPED and ticks_diff(ticks_us(), began) > period - _I2C_TIME
                    skipped = skipped + 1 if must_wait else 0
                    try:
                        if skipped:
                            pass
                        elif is_stuck or not data():
                            core.count_bus_error(False)
                            is_stuck = not bus.clear()
                        else:
                            polls[blocking](readings)
                    except OSError:
                        core.count_bus_error(False)
                        is_stuck = is_resting = ticks_diff(ticks_us(), began) > period  # a timeout; one a cycle at most
                    except Exception:
                        self._disable(blocking)
                if status != shown:
                    self._follow(status, shown)
                    shown = status
                    if status & SAVE:
                        began = ticks_us()
                spent = ticks_diff(ticks_us(), began)
                if link:
                    unlinked += period
                    spare = period - spent if unlinked < _LINK_PATIENCE else _LINK_PATIENCE
                    if spare > _LINK_TIME:
                        try:
                            if link.serve(readings, spare, unlinked >= _LINK_PERIOD):
                                unlinked = unlinked - _LINK_PERIOD if unlinked < _LINK_PATIENCE else 0
                        except Exception:
                            core.disable(LINK)
                            link, has_lost_link = None, True
                            status = ARMED  # it may just have armed the craft, as only the next step can tell
                        spent = ticks_diff(ticks_us(), began)
                due = ticks_add(due if 0 <= ticks_diff(began, due) < period else began, period)
            is_resting = False
            if self._watchdog:
                self._watchdog.feed()
            if has_lost_link and not status & ARMED:  # and it will not arm again
                has_lost_link = False
                self._abandon_link()

    def _disable(self, number: int) -> None:
        self._polls[number] = _ignore
        self.core.disable(self._flags[number])

    def _abandon_link(self) -> None:
        """With no link to look for Ctrl-C, MicroPython must."""
        link: Any = self._link
        try:
            link.discard()
        except Exception:  # the port may be what failed
            pass
        link.close()

    def _light(self, level: int) -> None:
        try:
            if self._led:
                self._led.value(level)
        except Exception:
            self._led = None
            self.core.disable(LED)

    def _follow(self, status: int, before: int) -> None:
        self._light(status & LIT)
        if status & ARMED and not before & ARMED:
            self._watchdog = watchdog.start()
        elif not status & ARMED and (before & ARMED or status & SAVE):
            heap_unlock()
            self._stop_watchdog()
            if status & SAVE:
                if self._link:
                    self._link.pause()
                self._save()
            heap_lock()

    def _stop_watchdog(self) -> None:
        if self._watchdog:
            watchdog.stop(self._watchdog_control)
            self._watchdog = None

    def _save(self) -> None:
        """A file that cannot be written is reported, and the others are still tried."""
        core, parameters, kept = self.core, self.core.parameters, self.core.housekeeping
        if parameters.unsaved and kept.can_save_parameters:
            try:
                parameters.save()
            except Exception:
                kept.can_save_parameters = False
                core.report(b"The parameters could not be saved")
        if kept.has_flown:
            try:
                core.recorder.save()
            except Exception:
                core.report(b"The flight's log could not be saved")
        if kept.has_explored:
            try:
                _save_map(core)
            except Exception:
                core.report(b"The map could not be saved")
            _forget("midge.navigation.map_file")  # or the next flight's log might not fit
        kept.has_flown = kept.has_explored = False
        gc.collect()

    def _stop_motors(self) -> None:
        """Again, since a second Ctrl-C or the locked heap may have cut the first call short."""
        try:
            self._outputs.stop()
        except Exception:
            for number in self._motor_pins:
                Pin(number, Pin.OUT, value=0)

    def _wind_up(self) -> None:
        heap_lock()  # a save may have been interrupted, and unlocking an unlocked heap would lock it
        while heap_unlock() > 0:
            pass
        try:
            self._stop_motors()
            self._stop_watchdog()
            self.core.halt()
            if self._link:
                self._link.pause()
            self._light(0)
            self._save()
        finally:
            if self._link:
                self._link.close()
            kbd_intr(_CTRL_C)


def _save_map(core: FlightStack) -> None:
    from midge.navigation import map_file

    if grid := core.grid:
        map_file.save(grid, _MAP_FILE)


def _forget(module: str) -> None:
    """Free its memory. It is imported again if it is needed."""
    module = module.replace("midge", __name__.split(".")[0], 1)  # a build has its own name for the package
    package, _, name = module.rpartition(".")
    if sys.modules.pop(module, None) and package:
        delattr(sys.modules[package], name)


def _ignore(readings: "Readings") -> None:
    """Takes the place of a failed sensor's poll."""

"""The flight loop's ticks: read the IMU, control, drive the motors, and then do all that the motors need not await."""

from utime import sleep_us, ticks_add, ticks_diff, ticks_us

from midge.drivers.bus import Transfer
from midge.drivers.driver import Outputs, Port, Sensor
from midge.drivers.usb_watch import UsbWatch
from midge.housekeeping import ARMED, SAVE
from midge.loop.polling import Poller
from midge.signals import IMU, LINK
from midge.stack import FlightStack
from midge.subset import const, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import WDT

LINK_LOST = const(8)  # beside the flags of `housekeeping`

# In µs.
_LINK_PERIOD = const(4000)
_LINK_PATIENCE = const(100_000)  # after which the link has a tick regardless, so that Ctrl-C always gets through
_INTERPRETER_PATIENCE = const(20_000)  # the same for the interpreter
_MARGIN = const(200)  # of each tick, that only the work which cannot wait may use
_SPARE_TIME = const(280)  # that must be left beside that margin, for the link or the interpreter to have a turn
_LONGEST_SLEEP = const(1000)  # an RP2 times a longer one in whole milliseconds


class Ticker:
    """An exception in the IMU's driver loses that sample, and lands the craft. One in the link's disables the link.

    reads_ahead: the IMU's transfer is so long that it must run during the tick before.
    """

    watchdog: "WDT | None"
    _imu: Sensor
    _sample: "Transfer | None"  # the IMU's
    _outputs: Outputs
    _link: "Port | None"
    _usb: "UsbWatch | None"
    _status: int  # the flags of the last tick
    _lost: int  # LINK_LOST, or 0
    _unlinked: int  # µs since the link was due
    _elapsed: int  # µs from the start of the tick before to that of this one
    _spent: int  # µs that the tick before took

    def __init__(
        self,
        core: FlightStack,
        imu: Sensor,
        outputs: Outputs,
        poller: Poller,
        link: "Port | None",
        usb: "UsbWatch | None",
        reads_ahead: bool,
    ) -> None:
        self._core, self._imu, self._outputs, self._poller, self._link = core, imu, outputs, poller, link
        self._sample, self._reads_ahead = getattr(imu, "transfer", None), reads_ahead
        self._usb, self.watchdog, self._has_imu_failed = usb, None, False
        self._status = self._lost = self._unlinked = self._elapsed = self._spent = 0
        self._began = self._due = ticks_us()  # of the present tick, and of the next

    @tick
    def run(self) -> int:
        """Tick until there is time to spare for the interpreter, or work for it. Gives the last tick's flags."""
        core, before, entered = self._core, self._status, self._began
        while ticks_diff(self._began, entered) < _INTERPRETER_PATIENCE:
            self._rest()
            self._read_imu()
            core.control(self._elapsed, self._spent)
            self._outputs.write(core.pulses)
            if self._reads_ahead and self._sample is not None:
                self._sample.start()
            self._status = core.finish() | self._lost
            self._poller.poll(self._time_left())
            self._watch_usb(self._status & ARMED != 0)
            self._serve_link(self._spare())
            if self._spare() > _SPARE_TIME or (self._status ^ before) & (ARMED | SAVE):
                break
        if self.watchdog is not None:
            self.watchdog.feed()
        return self._status

    @tick
    def pause(self) -> None:
        """Leave the buses as the interpreter expects them."""
        self._await_sample()
        self._watch_usb(False)

    @tick
    def resume(self) -> None:
        """The time since the last tick is not an overrun."""
        self._began = self._due = ticks_us()

    def _rest(self) -> None:
        """Until the next tick is due. One that is late starts at once, and none is made up for."""
        if self._reads_ahead:
            self._await_sample()
        self._poller.start()
        period, due, now = self._core.period, self._due, ticks_us()
        self._spent = ticks_diff(now, self._began)
        while (left := ticks_diff(due, now)) > 0:
            sleep_us(min(left, _LONGEST_SLEEP))
            now = ticks_us()
        self._elapsed, self._began = ticks_diff(now, self._began), now
        self._due = ticks_add(due if ticks_diff(now, due) < period else now, period)

    def _await_sample(self) -> None:
        if self._sample is not None:
            self._sample.bus.wait()

    def _watch_usb(self, is_armed: bool) -> None:
        if self._usb is not None:
            self._usb.watch(is_armed)

    def _read_imu(self) -> None:
        core = self._core
        try:
            self._imu.poll(core.readings)
        except OSError:
            core.count_bus_error(True)
        except Exception:
            if not self._status & ARMED:
                raise
            core.count_bus_error(True)
            if not self._has_imu_failed:  # it is still polled, since the craft cannot land without it
                self._has_imu_failed = True
                core.disable(IMU)

    def _time_left(self) -> int:
        return self._core.period - int(ticks_diff(ticks_us(), self._began))

    def _spare(self) -> int:
        """In a Pico's µs. A chip that runs at 2 kHz is at least twice as fast."""
        return self._time_left() * max(1000 // self._core.period, 1) - _MARGIN

    def _serve_link(self, spare: int) -> None:
        link, core = self._link, self._core
        if link is None:
            return
        self._unlinked += core.period
        is_overdue = self._unlinked >= _LINK_PATIENCE
        if spare > _SPARE_TIME or is_overdue:
            try:
                if link.serve(core.readings, _LINK_PATIENCE if is_overdue else spare, self._unlinked >= _LINK_PERIOD):
                    self._unlinked = 0 if is_overdue else self._unlinked - _LINK_PERIOD
            except Exception:  # told only with the next tick's flags, since it may just have armed the craft
                core.disable(LINK)
                self._link, self._lost = None, LINK_LOST

"""Once a vehicle's loop is made, its sensors' instances and classes are freed, and nothing that uses them breaks."""

from compiled import needs_unix_port
from host.vehicle.piloting import board_named
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench

MAIN = b"""
import midge_vehicle, utime

def up(imu, readings):
    readings.accelerometer = readings.gyroscope
    utime.sleep_ms(5)
    imu.poll(readings)
    return round(readings.accelerometer.z)

early = midge_vehicle.imu(midge_vehicle.i2c_bus())
loop = midge_vehicle.make()
readings = loop.core.readings
print("early", up(early, readings))
again = loop._ticker._imu
print("again", up(again, readings), type(again) is type(early), again is loop._ticker._imu)
print("early still", up(early, readings))
print("second", up(midge_vehicle.make()._ticker._imu, readings))
"""


@needs_unix_port
def test_a_sensor_comes_back_when_it_is_asked_for_and_one_made_earlier_still_works():
    board = board_named("pico-minimal")
    with UnixBench(board, flashed_files(board, "x64") | {"main.py": MAIN}) as bench:
        bench.run(10.0, lambda _: bench.console.endswith(b">>> "))
        lines = bench.console.decode().splitlines()
    assert lines[:4] == ["early 10", "again 10 False True", "early still 10", "second 10"], lines  # m/s², at rest

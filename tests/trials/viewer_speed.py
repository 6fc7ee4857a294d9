"""The room view's frame rate in Chromium, and the memory of the server and the page over an hour of simulated time.

PYTHONPATH=tests python -m trials.viewer_speed
"""

import random
import re
import tempfile
import time
from pathlib import Path

from midge_host.formats.maps.room import BLOCK, read_room
from midge_host.simulator.vehicle_file import find_vehicle
from rooms import write_room
from viewing import chromium, opened, tab_of, viewer

WINDOW = {"width": 1920, "height": 1080}

# Counts the pictures in which the clock has moved, so each is of a new frame from the server.
PICTURES = """(seconds) => new Promise((done) => {
  const times = [];
  const observer = new MutationObserver(() => times.push(performance.now()));
  observer.observe(document.getElementById("clock"), { childList: true });
  setTimeout(() => (observer.disconnect(), done(times)), 1000 * seconds);
})"""


# A mouse that rubs out and draws in turn, at 60 Hz, in the margin above the room.
SCRIBBLE = """(canvas, seconds) => {
  const { left, top, width } = canvas.getBoundingClientRect();
  const send = (type, share) => {
    const fields = { clientX: left + width * share, clientY: top + 40, pointerId: 1, pointerType: "mouse" };
    canvas.dispatchEvent(new PointerEvent(type, fields));
  };
  let step = 0;
  const timer = setInterval(() => {
    if (step % 120 === 0) ["lostpointercapture", "pointerdown"].forEach((type) => send(type, 0.1));
    send("pointermove", 0.1 + (step++ % 120) / 150);
  }, 1000 / 60);
  setTimeout(() => (clearInterval(timer), send("lostpointercapture", 0)), 1000 * seconds);
}"""


def pace(page, tab, speed, seconds):
    page.select_option("#speed", str(speed))
    began, start = time.monotonic(), tab.frame()["time"]
    times = page.evaluate(PICTURES, seconds)
    achieved = (tab.frame()["time"] - start) / (time.monotonic() - began)
    least = min(sum(0 <= at - times[0] - 1000 * second < 1000 for at in times) for second in range(seconds - 1))
    print(f"At {speed}×, {achieved:.2f}× achieved: {len(times) / seconds:.1f} frames a second, and {least} at least")


def memory(process, page):
    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    server = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000
    heap, nodes = tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6, tools.send("Memory.getDOMCounters")["nodes"]
    return f"server {server:.1f} MB, page's heap {heap:.2f} MB, {nodes} nodes"


def fly_an_hour(process, page, tab, room):
    """From place to place, in one flight."""
    centres = [((x + 0.5) * BLOCK, (y + 0.5) * BLOCK) for y, row in enumerate(room.rows) for x in range(len(row))]
    floor, generator = [place for place in centres if room.clearance(*place, 0.5) >= 0.5], random.Random(1)
    page.select_option("#speed", "20")
    for minute in range(5, 65, 5):
        while tab.frame()["time"] < 60 * minute:
            tab.do("go", place=generator.choice(floor))
            time.sleep(1.0)
        frame = tab.frame()
        print(f"{minute} min: {memory(process, page)}; {frame['state']}, {frame['trails']['length']} points of trail")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        room, vehicle = write_room(Path(folder), seed=1), Path(folder, "tethered.toml")
        vehicle.write_text(find_vehicle("default").read_text("utf-8").partition("[battery]")[0], "utf-8")
        with (
            viewer(room, "--vehicle", vehicle) as process,
            chromium() as browser,
            opened(browser, process.address, WINDOW) as page,
            tab_of(process.address) as tab,
        ):
            page.wait_for_selector("#room")
            page.click("#run")
            pace(page, tab, 5, 20)
            fly_an_hour(process, page, tab, read_room(room))
            pace(page, tab, 5, 20)
            pace(page, tab, 20, 10)
            sheet = tab.frame()["sheet"]
            print("While drawing:")
            page.eval_on_selector("#true-room", SCRIBBLE, 11)
            pace(page, tab, 5, 10)
            assert tab.frame()["sheet"] != sheet, "nothing was drawn"

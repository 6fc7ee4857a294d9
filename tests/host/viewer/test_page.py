"""Chromium drives the page. A second connection sees what that did to the simulation."""

import io
import math
import re
import signal
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation

from availability import needs_posix
from midge.navigation.grid import WALL, WINDOW
from viewing import NARROW, WIDE, eventually, kind_at, opened, tab_of, viewer

pytestmark = pytest.mark.long
expect.set_options(timeout=60_000)

SIZE = np.array([6.0, 4.0])  # m
HALL = "#" * 24 + "\n" + ("#" + " " * 22 + "#\n") * 14 + "#" * 24 + "\n"
START = (0.8, 3.1)
MARKUP = "<img src=x onerror=alert(1)><b>&amp;"

# The count and the bounds, in px, of a canvas's pixels that have one of the theme's colours.
PIXELS = """(canvas, name) => {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const wanted = getComputedStyle(probe).color.match(/\\d+/g);
  probe.remove();
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  let [count, left, top, right, bottom] = [0, 1e9, 1e9, 0, 0];
  for (let i = 0; i < data.length; i += 4) {
    if (wanted.some((part, channel) => Math.abs(part - data[i + channel]) > 3)) continue;
    const [x, y] = [(i / 4) % canvas.width, Math.floor(i / 4 / canvas.width)];
    [count, left, top] = [count + 1, Math.min(left, x), Math.min(top, y)];
    [right, bottom] = [Math.max(right, x + 1), Math.max(bottom, y + 1)];
  }
  const box = canvas.getBoundingClientRect();
  return [count, box.left + left, box.top + top, box.left + right, box.top + bottom];
}"""


@pytest.fixture(scope="module")
def address():
    with viewer() as process:
        yield process.address


@contextmanager
def showing(browser, address, view, size=WIDE, **options):
    """The page and a tab, with the view reset and paused."""
    with tab_of(address, view) as tab:
        if view == "room":
            tab.load(HALL, "hall.txt")
            tab.do("strategy", strategy="explore")
            tab.do("correction", on=True)
        for command, fields in (("run", {"on": False}), ("reset", {}), ("speed", {"speed": 1})):
            tab.do(command, **fields)
        with opened(browser, address, size, **options) as page:
            page.click(f"nav a:text-is('{view.capitalize()}')")
            page.wait_for_selector(f"#{view}")
            drawn(page)
            yield page, tab
        tab.do("run", on=False)


@pytest.fixture
def room(browser, address):
    with showing(browser, address, "room") as both:
        yield both


def drawn(page):
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def pixels(page, canvas, colour):
    drawn(page)
    return page.eval_on_selector(f"#{canvas}", PIXELS, colour)


def reddish(screenshot):
    """The count of such pixels, for a shape that is shaded."""
    red, green, blue = np.array(Image.open(io.BytesIO(screenshot)).convert("RGB"), int).T
    return int((red > 2 * np.maximum(green, blue)).sum())


def hall_box(page):
    """The left, top, right and bottom of the walls on the screen."""
    return np.array(pixels(page, "true-room", "wall")[1:])


def point_of(box, place):
    return box[[0, 3]] + np.array(place) / SIZE * (box[[2, 1]] - box[[0, 3]])


def drag(page, start, end, button="left"):
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=5)
    page.mouse.up(button=button)


def swipe(page, start, end):
    """With one finger."""
    touch = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(np.linspace(start, end, 8).tolist()):
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    page.wait_for_timeout(150)  # it rests, since the tap after a fling only stops that
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def middle(page, selector):
    box = page.locator(selector).bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def figure(page, name, within="body"):
    text = page.locator(f"{within} dt:text-is('{name}') + dd").inner_text()
    return [float(word.strip(",").replace("−", "-")) for word in text.split() if word[-1] in "0123456789,"]


def run_at(page, speed):
    page.select_option("#speed", str(speed))
    page.click("#run")


def choose_file(page, name, text):
    with page.expect_file_chooser() as chooser:
        page.click("#load")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_space_runs_and_pauses_s_steps_and_r_resets(room):
    page, tab = room
    page.keyboard.press("s")
    page.click("#step")
    expect(page.locator("#clock")).to_have_text("0.20 s")
    page.keyboard.press(" ")  # which must not press Step again
    tab.until(lambda frame: frame["running"] and frame["time"] > 0.5)
    expect(page.locator("#run")).to_have_text("Pause")
    page.keyboard.press(" ")
    stopped = tab.until(lambda frame: not frame["running"])["time"]
    page.wait_for_timeout(200)
    assert tab.frame()["time"] == stopped
    page.keyboard.press("r")
    tab.until(lambda frame: frame["time"] == 0)
    run_at(page, 20)
    tab.until(lambda frame: frame["speed"] == 20 and frame["time"] > 10)


def test_the_flight_is_drawn_and_the_panel_has_its_numbers(room):
    page, tab = room
    tab.do("go", place=[5.0, 1.0])
    for _ in range(300):
        tab.do("step")
        if (frame := tab.frame())["time"] > 9 and "the mark" in frame["state"] and frame["beams"]["sonar"]["echo"]:
            break
    expect(page.locator("#clock")).to_have_text(f"{frame['time']:.2f} s")
    expect(page.locator("#state")).to_have_text(frame["state"])
    assert figure(page, "Sonar") == pytest.approx([frame["readings"]["sonar"]], abs=0.006)
    expect(page.locator("#mapped")).to_have_text(re.compile(r"floor [1-9]\d+%, walls [1-9]\d+%"))
    assert figure(page, "Height") == pytest.approx([1.0], abs=0.1)
    assert page.locator("#motors output").all_inner_texts() == [f"{one['pulse']:.0f} µs" for one in frame["motors"]]
    expect(page.locator("#health dt:text-is('Flow') + dd")).to_have_text("in use")
    for canvas, colours in {"true-room": "red green orange blue violet", "built-map": "free wall green red"}.items():
        assert [colour for colour in colours.split() if not pixels(page, canvas, colour)[0]] == []
    craft = np.reshape(pixels(page, "true-room", "red")[1:], (2, 2)).mean(axis=0)
    assert craft == pytest.approx(point_of(hall_box(page), frame["true"][:2]), abs=6)


def test_drags_draw_walls_and_windows_and_rub_them_out(room):
    page, tab = room
    box = hall_box(page)

    def stroke(start, end, expected):
        drag(page, point_of(box, start), point_of(box, end))
        tab.until(lambda frame: [kind_at(frame["sheet"], x, 1.6) for x in (2.1, 3.1, 4.1)] == expected)

    stroke((2.1, 0.6), (2.1, 2.1), [1, 0, 0])
    page.keyboard.press("w")
    stroke((3.1, 0.6), (3.1, 2.1), [1, 2, 0])
    page.keyboard.press("q")
    stroke((4.1, 0.6), (4.1, 2.1), [1, 2, 1])
    eventually(lambda: pixels(page, "true-room", "glass")[0])
    page.keyboard.press("e")
    stroke((1.6, 1.6), (3.6, 1.6), [0, 0, 1])
    page.keyboard.press("Control+z")
    tab.until(lambda frame: kind_at(frame["sheet"], 3.1, 1.6) == 2)
    assert tab.frame()["goal"] is None


@pytest.mark.parametrize("is_phone", [False, True], ids=["mouse", "finger"])
def test_each_tool_does_what_it_shows_and_each_stroke_is_undone(browser, address, is_phone):
    """The strokes start on the south wall, at x = 2.1, and run along it or into the room."""
    along, across = (4.1, 0.2), (2.3, 2.1)
    with showing(browser, address, "room", NARROW if is_phone else WIDE, has_touch=is_phone) as (page, tab):
        press, move = (page.tap, swipe) if is_phone else (page.click, drag)
        box = hall_box(page)
        for tool, end, expected in (  # at the start, further along the wall, and in the room
            ("Auto", along, [0, 0, 0]),
            ("Auto", across, [1, 1, 1]),
            ("Wall", across, [1, 1, 1]),
            ("Window", along, [2, 2, 0]),
            ("Window", across, [2, 1, 2]),
            ("Eraser", along, [0, 0, 0]),
            ("Eraser", None, [0, 1, 0]),
        ):
            expect(page.locator("#undo")).to_be_disabled()
            press(f"#brush :text-is('{tool}')")
            start = point_of(box, (2.1, 0.1))
            if end:
                move(page, start, point_of(box, end))
            else:
                (page.touchscreen.tap if is_phone else page.mouse.click)(*start)
            places = (2.1, 0.1), (3.9, 0.1), (2.1, 0.9)
            tab.until(lambda frame, kinds=expected, at=places: [kind_at(frame["sheet"], *one) for one in at] == kinds)
            press("#undo")
            eventually(lambda: tab.do("save")["text"] == HALL)
        assert tab.frame()["goal"] is None


def test_a_notice_ends_when_it_stops_being_true(room):
    page, tab = room
    box, notice = hall_box(page), page.locator("#notice")
    floor, wall = point_of(box, (3.0, 2.0)), point_of(box, (3.1, 0.1))
    for cause, words, remedy in (
        (wall, "inside a wall", lambda: tab.do("paint", start=[3.1, 0.1], end=[3.1, 0.1], brush="floor")),
        (point_of(box, (4.1, 0.1)), "inside a wall", lambda: page.click("#reset")),
        (floor, "paused", lambda: page.click("#run")),
        (point_of(box, (4.1, 0.1)), "inside a wall", lambda: page.mouse.click(*floor)),
        (floor, "paused", lambda: tab.do("run", on=True)),
        (floor, "paused", lambda: page.click("nav a:text-is('Filter')")),
    ):
        if words == "paused":
            tab.do("run", on=False)
            expect(page.locator("#run")).to_have_text("Run")
        page.mouse.click(*cause)
        expect(notice).to_be_visible()
        page.wait_for_timeout(300)  # for a few frames
        assert (notice.is_visible(), words in notice.inner_text()) == (True, True)
        remedy()
        expect(notice).to_be_hidden(timeout=4000)  # of the 7 s after which any notice ends


def test_walls_drawn_in_flight_are_sensed_mapped_and_flown_around(room):
    page, tab = room
    box = hall_box(page)
    page.mouse.click(*point_of(box, (1.0, 1.0)))
    run_at(page, 20)
    frame = tab.until(lambda frame: frame["state"] == "Hovering at the mark")
    assert math.dist(frame["true"][:2], (1.0, 1.0)) < 0.3
    drag(page, point_of(box, (2.1, 0.4)), point_of(box, (2.1, 1.4)))
    page.click("#brush [value=window]")
    drag(page, point_of(box, (2.1, 1.6)), point_of(box, (2.1, 2.4)))
    for y, kind in ((0.9, WALL), (2.0, WINDOW)):
        tab.until(lambda frame, y=y, kind=kind: kind in [kind_at(frame["map"], x, y) for x in (1.9, 2.0, 2.1)])
    page.mouse.click(*point_of(box, (4.0, 1.0)))
    tab.until(lambda frame: math.dist(frame["true"][:2], (4.0, 1.0)) < 0.3)
    page.click("#home")
    frame = tab.until(lambda frame: frame["state"] == "Landed: called home")
    assert (frame["contacts"], math.dist(frame["true"][:2], START) < 0.4) == (0, True)
    page.click("#explore")
    tab.until(lambda frame: frame["state"] == "Exploring")


def test_the_wheel_zooms_about_the_cursor_arrows_and_right_drag_pan_and_f_frames(room):
    page, tab = room
    framed = hall_box(page)
    assert (framed[:2] + framed[2:]) / 2 == pytest.approx(middle(page, "#true-room"), abs=2)
    assert framed[2] - framed[0] > 0.8 * page.locator("#true-room").bounding_box()["width"]
    cursor = point_of(framed, (1.0, 1.0)).round()
    page.mouse.move(*cursor)
    page.mouse.wheel(0, 400)
    zoomed = eventually(lambda: (box := hall_box(page))[2] < framed[2] - 50 and box.tolist())
    assert point_of(np.array(zoomed), (1.0, 1.0)) == pytest.approx(cursor, abs=2)
    for key in ("ArrowLeft", "ArrowUp", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    assert hall_box(page) - zoomed == pytest.approx([48] * 4, abs=1)
    drag(page, cursor, cursor + np.array([-30, 20]), "right")
    assert hall_box(page) - zoomed == pytest.approx([18, 68] * 2, abs=1)
    page.keyboard.press("f")
    assert hall_box(page) == pytest.approx(framed)
    assert (tab.do("save")["text"], tab.frame()["goal"]) == (HALL, None)


def test_on_a_phone_a_tap_sends_the_craft_and_two_fingers_zoom(browser, address):
    with showing(browser, address, "room", NARROW, has_touch=True) as (page, tab):
        box = hall_box(page)
        page.touchscreen.tap(*point_of(box, (4.0, 2.0)))
        assert tab.until(lambda frame: frame["goal"])["goal"] == pytest.approx([4.0, 2.0], abs=0.05)
        (x, y), touch = middle(page, "#true-room"), page.context.new_cdp_session(page)
        for kind, reach in (("touchStart", 80), ("touchMove", 60), ("touchMove", 40), ("touchEnd", 0)):
            fingers = [{"x": x + side * reach, "y": y} for side in (-1, 1) if reach]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        eventually(lambda: np.ptp(hall_box(page)[::2]) == pytest.approx(np.ptp(box[::2]) / 2, abs=3))
        assert tab.do("save")["text"] == HALL


def test_on_a_phone_a_finger_on_the_map_scrolls_the_page_and_draws_nothing(browser, address):
    with showing(browser, address, "room", NARROW, has_touch=True) as (page, tab):
        page.locator("#built-map").scroll_into_view_if_needed()
        start, top = middle(page, "#built-map"), page.evaluate("scrollY")
        for way in ((80, 0), (0, -80)):
            swipe(page, start, start + way)
        eventually(lambda: page.evaluate("scrollY") > top)
        assert (tab.do("save")["text"], tab.frame()["goal"]) == (HALL, None)


def test_the_strategy_and_the_drift_correction_are_switched(room):
    page, tab = room

    def believed_after_ten_seconds():
        tab.do("reset")
        for _ in range(100):
            tab.do("step")
        return tab.frame()["believed"]

    corrected = believed_after_ten_seconds()
    assert believed_after_ten_seconds() == corrected
    page.click("#correction")
    tab.until(lambda frame: not frame["correction"])
    assert believed_after_ten_seconds() != corrected
    page.click("#strategy [value=wall]")
    run_at(page, 20)
    tab.until(lambda frame: frame["state"] == "Following the wall")
    expect(page.locator("#strategy [value=wall]")).to_have_attribute("aria-pressed", "true")


def test_rooms_are_loaded_and_saved_and_their_names_and_faults_stay_text(room):
    page, tab = room
    other = HALL.replace("#" * 24, "#" * 10 + "&&&&" + "#" * 10)
    choose_file(page, MARKUP, "\ufeff" + other.replace("\n", "\r\n"))
    expect(page.locator("#room-name")).to_have_text(MARKUP)
    assert kind_at(tab.frame()["sheet"], 3.0, 0.1) == 2
    with page.expect_download() as download:
        page.click("#save")
    assert Path(download.value.path()).read_text() == other
    for text, words in (
        ("#<", ":1:2: unknown character '<'"),
        ("", ": the room is empty"),
        ("#" * 3_000_000, ": the file"),
    ):
        choose_file(page, MARKUP, text)
        expect(page.locator("#notice")).to_contain_text(MARKUP + words)
    assert (page.locator("b, main img, #notice *").count(), tab.do("save")["text"]) == (0, other)


def test_a_reload_and_a_second_tab_leave_the_flight_as_it_would_have_been(browser, address, room):
    page, tab = room
    run_at(page, 10)
    tab.until(lambda frame: frame["time"] > 10)
    page.reload()
    with opened(browser, address) as second:
        expect(second.locator("#run")).to_have_text("Pause")
        expect(second.locator("#speed")).to_have_value("10")
        second.click("#run")
    watched = tab.until(lambda frame: not frame["running"])
    expect(page.locator("#clock")).to_have_text(f"{watched['time']:.2f} s")
    with tab_of(address) as late:
        trail = late.frame()["trails"]["added"]
    tab.do("reset")
    for _ in range(math.ceil(watched["time"] * 10)):
        tab.do("step")
    assert len(trail) > 5
    assert tab.frame()["trails"]["added"][: len(trail)] == trail


@needs_posix
def test_a_suspended_or_lost_server_is_said_plainly_and_found_again(browser, tmp_path):
    (tmp_path / "hall.txt").write_text(HALL)
    with viewer() as first, opened(browser, first.address) as page:
        page.wait_for_selector("#room")
        first.send_signal(signal.SIGSTOP)
        try:
            expect(page.get_by_role("alert")).to_contain_text("The server is not answering")
        finally:
            first.send_signal(signal.SIGCONT)
        expect(page.get_by_role("alert")).to_be_hidden()
        first.terminate()
        expect(page.get_by_role("alert")).to_contain_text("The server is not answering")
        first.wait()
        with viewer(tmp_path / "hall.txt", "--port", urlsplit(first.address).port):
            expect(page.get_by_role("alert")).to_be_hidden()
            page.keyboard.press("s")
            expect(page.locator("#clock")).to_have_text("0.10 s")
            assert np.reshape(hall_box(page), (2, 2)).mean(axis=0) == pytest.approx(middle(page, "#true-room"), abs=2)
            page.goto("about:blank")
        page.complaints[:] = [text for text in page.complaints if not text.startswith("WebSocket connection")]


def test_the_flyer_follows_a_target_that_is_moved_and_turned(browser, address):
    with showing(browser, address, "filter") as (page, tab):

        def change(gesture, part):
            before = tab.frame()["target"][part]
            gesture()
            drawn(page)
            return np.subtract(tab.until(lambda frame: frame["target"][part] != before)["target"][part], before)

        centre = middle(page, "#flyer")
        sideways = change(lambda: drag(page, centre, centre + np.array([90, 0])), "position")
        deeper = change(lambda: page.mouse.wheel(0, -200), "position")
        assert (sideways[0] > 0, deeper[1] > 0, sideways @ deeper) == (True, True, pytest.approx(0, abs=1e-4))
        assert change(lambda: page.click("#nearer"), "position") @ deeper < 0
        change(lambda: drag(page, centre, centre + np.array([60, 40]), "right"), "attitude")
        page.click("#grip [value=turn]")
        change(lambda: drag(page, centre, centre + np.array([20, 0])), "attitude")
        run_at(page, 5)
        frame = tab.until(lambda frame: frame["time"] > 10)
        target, true = frame["target"], frame["poses"]["true"]
        wanted, reached = (Rotation.from_quat(pose["attitude"], scalar_first=True) for pose in (target, true))
        assert math.dist(target["position"], true["position"]) < 0.1 < 0.3 < math.hypot(*true["position"])
        assert (wanted.inv() * reached).magnitude() < 0.05 < 0.5 < reached.magnitude()
        assert frame["errors"]["estimated"][0] < 0.5 * frame["errors"]["measured"][0]


def test_the_flyer_is_drawn_four_ways_beside_its_gain(browser, address):
    with showing(browser, address, "filter") as (page, tab):
        for _ in range(50):
            tab.do("step")
        expect(page.locator("#clock")).to_have_text("1.02 s")
        assert min(pixels(page, "flyer", colour)[0] for colour in ("grey", "yellow", "green")) > 50
        solid = page.locator("#flyer").screenshot()
        page.uncheck("[data-way=true] input")
        assert reddish(solid) > 1000 > reddish(page.locator("#flyer").screenshot())
        page.uncheck("[data-way=predicted] input")
        assert pixels(page, "flyer", "yellow")[0] == 0
        assert page.locator("#gain .down").all_inner_texts()[::5] == ["Position", "Torque"]
        shades = page.eval_on_selector_all("#gain i", "(cells) => cells.map((cell) => cell.style.backgroundColor)")
        brightness = np.array([sum(map(int, shade[4:-1].split(","))) for shade in shades])
        gain = np.reshape(tab.frame()["gain"], (6, 3, 4, 3)).transpose(0, 2, 1, 3).ravel()  # block by block
        for sign in (1, -1):
            assert (np.diff(brightness[sign * gain >= 0][np.argsort(abs(gain[sign * gain >= 0]))]) >= 0).all()
        assert brightness[abs(gain).argmax()] > 5 * brightness[abs(gain).argmin()]


@pytest.mark.parametrize("is_phone", [False, True], ids=["mouse", "finger"])
def test_a_gain_cell_gives_its_value_and_keeps_it_up_to_date(browser, address, is_phone):
    with showing(browser, address, "filter", NARROW if is_phone else WIDE, has_touch=is_phone) as (page, tab):
        point, value = page.tap if is_phone else page.hover, page.locator("#gain-value")
        point("#gain i >> nth=76")  # the middle of the third row of blocks' first
        for _ in range(2):
            tab.do("step")
            gain = tab.frame()["gain"][7][1]
            eventually(
                lambda gain=gain: (
                    float(value.inner_text().split()[-1].replace("−", "-")) == pytest.approx(gain, rel=0.006)
                )
            )
        expect(value).to_contain_text("Velocity y from position y")
        expect(value).to_be_in_viewport(ratio=1)
        point("#ramp")
        expect(value).to_be_hidden()


def test_each_body_shows_its_inertia_and_keeps_its_energy(browser, address):
    with showing(browser, address, "dynamics") as (page, tab):
        page.click("#scene [value=tape]")
        run_at(page, 5)
        tab.until(lambda frame: frame["time"] > 3)
        across, about = 200 * (3 * (0.038**2 + 0.055**2) + 0.048**2) / 12, 100 * (0.038**2 + 0.055**2)  # g m²
        inertia, rates = np.array([across, across, about]), 10 * np.array([math.sin(0.6), 0, math.cos(0.6)])
        assert figure(page, "Inertia") == pytest.approx(inertia, abs=1e-3)
        assert figure(page, "Energy") == pytest.approx([inertia @ rates**2 / 2], abs=1e-3)
        assert figure(page, "East, north, up") == pytest.approx(inertia * rates, abs=1e-3)

        page.click("#scene [value=wheel]")
        frame = tab.until(lambda frame: frame["scene"] == "wheel" and frame["time"] > 1)
        spun, unspun = (
            Rotation.from_quat(one["attitude"], scalar_first=True).apply([1, 0, 0]) for one in frame["bodies"]
        )
        turned = 2.0 * 9.81 * 0.15 / (2.0 * 0.3**2 * 30.0) * frame["time"]
        assert spun == pytest.approx([math.cos(turned), math.sin(turned), 0.0], abs=0.06)
        assert unspun[1] == pytest.approx(0.0, abs=1e-6)
        expect(page.locator("#bodies h2")).to_have_text(["Spun", "Not spun"])
        assert figure(page, "Energy", "#bodies > :first-child") == pytest.approx([0.18 * 30**2 / 2], abs=1e-3)


def test_a_smaller_disturbance_flips_the_phone_later_and_only_about_its_middle_axis(browser, address):
    with showing(browser, address, "dynamics") as (page, tab):
        page.click("#scene [value=phone]")
        flips = []
        for power in (-1, -3):
            page.fill("#disturbance", str(power))
            tab.until(lambda frame, power=power: frame["disturbance"] == pytest.approx(10**power))
            while (frame := tab.frame())["bodies"][1]["rates"][1] > 0:
                assert min(frame["bodies"][0]["rates"][0], frame["bodies"][2]["rates"][2]) > 1.9
                tab.do("step")
            flips.append(frame["time"])
        small, middle_, large = frame["bodies"][1]["inertia"]
        growth = 2.0 * math.sqrt((middle_ - small) * (large - middle_) / (small * large))  # 1/s
        assert flips[1] - flips[0] == pytest.approx(math.log(100) / growth, abs=0.05)
        expect(page.locator("#disturbance + output")).to_have_text("0.001 rad/s")
        assert page.locator("#bodies h2").count() == 3


def test_a_moved_or_scaled_rotor_changes_the_tilt_and_the_climb_but_not_the_speeds(browser, address):
    with showing(browser, address, "airframe") as (page, tab):
        for _ in range(10):
            tab.do("step")
        expect(page.locator("#clock")).to_contain_text("0.2")
        speeds, texts = tab.frame()["speeds"], page.locator("#rotors td:last-child").all_inner_texts()
        assert (page.inner_text("#tilt"), page.inner_text("#climb"), texts) == ("0.0°", "0.00 m/s", ["939.6 rad/s"] * 4)
        page.click("#rotor [value=all]")
        page.fill("#thrust", "1.5")
        expect(page.locator("#climb")).to_have_text("1.00 m/s")  # half of g, for 0.205 s
        assert (page.inner_text("#tilt"), tab.frame()["speeds"]) == ("0.0°", speeds)

        page.click("#rotor [value='2']")
        hub = np.reshape(pixels(page, "layout", "accent")[1:], (2, 2)).mean(axis=0)
        drag(page, hub, hub + np.array([20, 0]))
        frame = tab.until(lambda frame: frame["airframe"]["rotors"][2]["at"][1] < -0.125)
        assert frame["airframe"]["rotors"][2]["at"][0] == pytest.approx(-0.106066)
        assert (frame["tilt"] > 0.1, frame["speeds"]) == (True, speeds)
        page.fill("#forward", "-0.05")
        tab.until(lambda frame: frame["airframe"]["rotors"][2]["at"][0] == -0.05)
        page.fill("#thrust", "0.5")
        expect(page.locator("#rotors td:nth-child(3)")).to_have_text(["2.94 N", "2.94 N", "0.98 N", "2.94 N"])
        assert page.locator("#rotors td:last-child").all_inner_texts() == texts


@pytest.mark.parametrize("view", ["room", "filter", "dynamics", "airframe"])
def test_each_view_fits_a_phone_and_follows_the_theme(browser, address, view):
    with showing(browser, address, view, NARROW, color_scheme="dark") as (page, _):

        def brightness():
            return np.median(Image.open(io.BytesIO(page.locator("canvas:visible").first.screenshot())).convert("L"))

        assert page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [NARROW["width"], 0]
        assert brightness() < 50
        page.click("#theme")
        drawn(page)
        assert brightness() > 200

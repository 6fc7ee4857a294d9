"""Takes the README's picture of the viewer.

PYTHONPATH=tests python -m trials.readme_picture
"""

import io
from pathlib import Path

from PIL import Image

from viewing import chromium, opened, tab_of, viewer

if __name__ == "__main__":
    with viewer() as process, chromium() as browser, tab_of(process.address) as tab:
        for _ in range(240):
            tab.do("step")
        tab.do("go", place=[1.0, 3.0])
        while len((frame := tab.frame())["route"]) < 6 or not frame["beams"].get("sonar", {}).get("echo"):
            tab.do("step")
        with opened(browser, process.address, {"width": 1280, "height": 620}) as page:
            page.wait_for_selector("#state:not(:empty)")
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.save(Path(__file__).parents[2] / "docs/images/viewer.png", optimize=True)

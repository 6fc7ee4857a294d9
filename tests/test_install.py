"""midge works when installed away from its checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from viewing import tab_of, viewer

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a new repository, so that what is tested is the work tree, committed or not."""
    git = ["git", f"--git-dir={folder}/midge.git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", "--bare", "--quiet")
    run(*git, f"--work-tree={CHECKOUT}", "add", "--all", cwd=CHECKOUT)
    run(*git, f"--work-tree={CHECKOUT}", "commit", "--quiet", "--no-gpg-sign", "--message", "Test")
    return f"git+{folder.as_uri()}/midge.git"


def install(tmp_path, source):
    """Gives the command, and the options that run it away from the checkout."""
    # The new environment borrows this one's libraries by their path, which does not bring the checkout along.
    venv.create(tmp_path / "venv", symlinks=os.name == "posix")
    python = Path(sysconfig.get_path("scripts", "venv", {"base": tmp_path / "venv"}), "python")
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", source(tmp_path))

    here = {"cwd": tmp_path, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    midge = python.with_name("midge")
    origins = run(python, "-c", "import midge, midge_tools; print(midge.__file__, midge_tools.__file__)", **here)
    assert all(Path(origin).is_relative_to(packages) for origin in origins.split())
    return midge, here


@pytest.mark.long
def test_demo_fly_view_and_report_work_from_a_wheel(tmp_path):
    midge, here = install(tmp_path, wheel)
    assert "Explored" in run(midge, "demo", **here)
    run(midge, "fly", "--out", "flight", "--seconds", 6, **here)
    run(midge, "report", "flight", "--out", "again.html", **here)
    assert "Setpoints against response" in (page := (tmp_path / "again.html").read_text("utf-8"))
    assert page == (tmp_path / "flight" / "report.html").read_text("utf-8")
    with viewer(command=[midge], **here) as process, tab_of(process.address) as tab:
        tab.do("step")
        assert tab.frame()["time"] == 0.1
        for file in (CHECKOUT / "host" / "midge_host" / "viewer" / "page").iterdir():
            with build_opener(ProxyHandler({})).open(process.address + file.name.replace("index.html", "")) as served:
                assert served.read() == file.read_bytes()


@pytest.mark.long
@pytest.mark.parametrize("source", [wheel, git_url])
def test_build_and_replay_work_once_installed(tmp_path, source):
    midge, here = install(tmp_path, source)
    run(midge, "build", "--board", "pico", "--out", "out", **here)
    assert (tmp_path / "out" / "_midge_image.mpy").read_bytes()[:4] == bytes([ord("M"), 6, 4 << 2 | 3, 31])
    (tmp_path / "log.csv").write_text("t,gx,gy,gz,ax,ay,az\n" + "".join(f"0.0{i},0,0,0,0,0,9.81\n" for i in range(9)))
    run(midge, "replay", "log.csv", "--out", "out.csv", **here)
    assert (tmp_path / "out.csv").read_text().splitlines()[-1].startswith("0.08,1,0,0,0")
    assert "navigator" in run(midge, "crosscheck", "--on", "cpython", "--on", "native", **here)
    run(midge, "new", "project", **here)
    assert "cycles a call" in run(midge, "profile", "project/meter.py", "--board", "project/board.toml", **here)

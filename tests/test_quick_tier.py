"""`make test` runs what quick.txt lists."""

from pathlib import Path

TESTS = Path(__file__).parent


def test_the_quick_tier_has_tests_of_every_package():
    listed = [TESTS.parent / line.split("::")[0] for line in (TESTS / "quick.txt").read_text("utf-8").splitlines()]
    assert [path for path in listed if not path.is_file()] == []
    packages = {path.parent for path in TESTS.glob("*/*/test_*.py")}
    assert [package for package in packages if not any(path.is_relative_to(package) for path in listed)] == []

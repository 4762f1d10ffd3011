"""A test that cannot run on this machine is named, and does not fail. Rules for launch tests."""

import re

from needs import NEEDS, TESTS, Need, files_not_run


def test_a_file_is_named_with_its_first_unmet_need():
    met, first, second = Need(True, "met"), Need(False, "first"), Need(False, "second")
    needs = {"ros/test_*.py": [met], "slam/test_*.py": [met, first], "slam/*_launch.py": [second]}
    assert files_not_run(needs) == {"slam/test_slam_launch.py": "first"}


def test_every_pattern_matches_a_file():
    assert [pattern for pattern in NEEDS if not list(TESTS.glob(pattern))] == []


def test_no_launch_test_skips_itself():
    skips = re.compile(r"importorskip|skipTest|SkipTest|\.skip|needs_shared")
    assert [file for file in TESTS.glob("*/*_launch.py") if skips.search(file.read_text())] == []


def test_every_launch_test_checks_exit_codes():
    files = TESTS.glob("*/*_launch.py")
    assert [file for file in files if "TestExitCodes" not in file.read_text()] == []

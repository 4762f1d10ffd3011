"""The command's text, on a terminal that shows only ASCII."""

import os
import subprocess
import sys


def test_a_letter_that_cannot_be_shown_is_replaced():
    command = [sys.executable, "-m", "bfsdfs_planner", "rooms", "room"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert " m?" in result.stdout

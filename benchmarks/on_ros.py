"""For the benchmarks that run real nodes. Importing it keeps ROS on this machine."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ament_index_python.packages import get_package_prefix

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.setdefault("ROS_DOMAIN_ID", "19")

NODE = "bfsdfs_planner"


@contextmanager
def running(*command: str) -> Iterator[subprocess.Popen]:
    """Run a command for the length of the block, then press Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    with open(os.environ.get("NODE_LOG", os.devnull), "a") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(30)


def planner(**parameters: object) -> tuple[str, ...]:
    executable = Path(get_package_prefix(NODE), "lib", NODE, "planner")
    words = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    return str(executable), "--ros-args", *words

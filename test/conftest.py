"""Keeps ROS on this machine, and says plainly what could not be run."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

NAV2 = [
    "map_server",
    "amcl",
    "planner",
    "controller",
    "regulated_pure_pursuit_controller",
    "behaviors",
    "bt_navigator",
    "lifecycle_manager",
]


def _has_package(name):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return any(Path(prefix, "share", name, "package.xml").exists() for prefix in prefixes)


NOT_RUN = {}
if find_spec("rclpy") is None:
    NOT_RUN = dict.fromkeys(["ros", "nav2"], "ROS 2 is absent")
elif not all(_has_package(f"nav2_{name}") for name in NAV2):
    NOT_RUN = {"nav2": "Nav2 is absent"}
elif os.environ.get("ROS_DISTRO") == "humble":
    NOT_RUN = {"nav2": "Humble's Nav2 has no error codes, and an older format of behaviour tree"}
if "nav2" not in NOT_RUN and find_spec("irsim") is None:
    NOT_RUN["nav2/test_amcl_launch.py"] = "ir-sim is absent: pip install ir-sim"
if "ros" in NOT_RUN or not _has_package("slam_toolbox"):
    NOT_RUN["slam"] = "slam_toolbox is absent"
elif find_spec("irsim") is None:
    NOT_RUN["slam"] = "ir-sim is absent: pip install ir-sim"
collect_ignore = list(NOT_RUN)

# The workers of one run each have a domain of their own.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_run = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
_home = tempfile.TemporaryDirectory()
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ.update(
    ROS_HOME=_home.name,
    ROS_DOMAIN_ID=str(20 + (_run + _worker) % 80),
    ROS_PYTHON_CHECK_FIELDS="1",  # as on Humble
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


def pytest_collection_modifyitems(items):
    """The launch tests take longest, so workers begin with them and finish at about one time."""
    items.sort(key=lambda item: "launch" not in item.path.name)


def pytest_terminal_summary(terminalreporter):
    tests = Path(__file__).parent
    for name, reason in NOT_RUN.items():
        for file in sorted((tests / name).glob("test_*.py")) or [tests / name]:
            terminalreporter.line(f"SKIPPED {file.relative_to(tests.parent)}: {reason}")


def pytest_unconfigure():
    _home.cleanup()


@pytest.fixture
def fuzz_rounds():
    """Quick by default; `make fuzz` asks for more."""
    return int(os.environ.get("FUZZ_ROUNDS", "300"))

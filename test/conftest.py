"""Keeps ROS on this machine, and says plainly what could not be run."""

import os
import shutil
import tempfile

import pytest
from needs import NOT_RUN

from bfsdfs_planner.mission.progress.files import ProgressFiles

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
    items.sort(key=lambda item: "_launch.py" not in item.nodeid)


def pytest_runtest_setup():
    """A mission remembers its jobs and the drops that it has found. No test inherits another's."""
    shutil.rmtree(os.path.join(_home.name, "bfsdfs_planner"), ignore_errors=True)


def pytest_terminal_summary(terminalreporter):
    for file, reason in NOT_RUN.items():
        terminalreporter.line(f"SKIPPED test/{file}: {reason}")


def pytest_unconfigure():
    _home.cleanup()


@pytest.fixture
def store(tmp_path):
    store = ProgressFiles(tmp_path / "progress.npz")
    yield store
    store.release()


@pytest.fixture
def fuzz_rounds():
    """Quick by default; `make fuzz` asks for more."""
    return int(os.environ.get("FUZZ_ROUNDS", "300"))

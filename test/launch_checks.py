"""What the launch tests share. Each one imports TestExitCodes, which then runs after shutdown."""

import os
import shlex
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import launch_testing
import numpy as np
from ament_index_python.packages import get_package_prefix
from checks import points_in, share_near, share_of_room
from launch import LaunchDescription
from launch.actions import ExecuteProcess, RegisterEventHandler
from launch.event_handlers import OnProcessExit

from benchmarks.harness.probe import Probe


class Exits:
    """Records how each process of one launch ends. A test gets it as the argument `exits`."""

    def __init__(self):
        self.checked = []
        self._killed_pids = set()

    def send_signal(self, process, number):
        """After any signal but SIGKILL, a node must still exit with 0."""
        if number == signal.SIGKILL:
            self._killed_pids.add(process.pid)
        os.kill(process.pid, number)

    def on_exit(self, process, context):
        """Nav2, slam_toolbox and ir-sim must last until the shutdown, but may then end badly."""
        is_ours = Path(process.cmd[0]).parent.name == "bfsdfs_planner"
        if is_ours or not context.is_shutdown:
            self.checked.append(process)

    def unexpected(self):
        """The name and the exit code of each process that did not end as it should."""
        return {
            process.process_name: process.returncode
            for process in self.checked
            if process.returncode != (-signal.SIGKILL if process.pid in self._killed_pids else 0)
        }


def under_test(*actions):
    """The launch description, and the arguments that its tests may ask for."""
    exits = Exits()
    watch = RegisterEventHandler(OnProcessExit(on_exit=exits.on_exit))
    description = LaunchDescription([watch, *actions, launch_testing.actions.ReadyToTest()])
    return description, {"exits": exits}


@launch_testing.post_shutdown_test()
class TestExitCodes(unittest.TestCase):
    def test_every_process_exits_cleanly(self, exits):
        self.assertEqual(exits.unexpected(), {})


class ProbeCase(unittest.TestCase):
    """The tests of one launch share a probe."""

    make_probe = Probe

    @classmethod
    def setUpClass(cls):
        cls.probe = cls.make_probe()

    @classmethod
    def tearDownClass(cls):
        cls.probe.close()

    def ending(self, process, seconds=120):
        """A command's exit status, and what it has printed."""
        self.addCleanup(process.kill)
        self.probe.wait(lambda: process.poll() is not None, seconds)
        return process.returncode, process.communicate()[0]


def command(executable, *arguments, **options):
    """Start one of our commands, as `ros2 run` does."""
    script = Path(get_package_prefix("bfsdfs_planner"), "lib", "bfsdfs_planner", executable)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, script, *arguments], **pipes, **options)


def turtlebot(arguments):
    """The stand-in starts in the folder in which this process found the `benchmarks` package."""
    words = [sys.executable, "-m", "benchmarks.harness.turtlebot", *shlex.split(arguments)]
    return ExecuteProcess(cmd=words, cwd=str(Path(__file__).parent), output="screen")


def swept(probe, box=None):
    """The share of a box, or of the bundled room, that the tool has really covered."""
    track = np.array(probe.track)
    if box:
        return share_near(track, track[:-1, 3] > 0, points_in(*box), 0.15)
    return share_of_room(track, track[:-1, 3] > 0)

"""Whether the stop reaches a TurtleBot 3 across a link that loses a fifth of its packets.

    unshare --map-root-user --net python -m benchmarks.lossy_stop [--trials N]

The robot's stand-in keeps to its last command. The follower runs in a second network namespace.
This process carries the frames between the two, and drops them at random in both directions.
"""

import argparse
import fcntl
import os
import random
import select
import signal
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
from ament_index_python.packages import get_package_prefix
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Bool, Header

from benchmarks.harness.probe import Probe
from bfsdfs_planner.ros.messages import from_pose, to_path

LOSS = 0.2
LOSSY_LEAD = 0.3  # seconds before the stop at which the losses begin
GIVE_UP = 5.0  # seconds
TUNSETIFF, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002
ENDINGS = {"pause": None, "Ctrl-C": signal.SIGINT, "kill -9": signal.SIGKILL}


class Link:
    """An Ethernet cable from this network namespace to a new one."""

    def __init__(self) -> None:
        self.loss = 0.0
        self._holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        while os.readlink(f"/proc/{self._holder.pid}/ns/net") == os.readlink("/proc/self/ns/net"):
            time.sleep(0.01)
        self.far_side = ["nsenter", "--net", f"--target={self._holder.pid}"]
        self._ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
        for end, name in zip(self._ends, (b"near", b"far"), strict=True):
            fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", name, TAP_WITHOUT_HEADER))
        subprocess.run(["ip", "link", "set", "far", "netns", str(self._holder.pid)], check=True)
        for side, name, address in (([], "near", "10.0.0.1"), (self.far_side, "far", "10.0.0.2")):
            for words in (
                "link set lo up",
                f"addr add {address}/24 dev {name}",
                f"link set {name} up",
                f"route add default dev {name}",
            ):
                subprocess.run([*side, "ip", *words.split()], check=True)
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self) -> None:
        chance = random.Random(0)
        while True:
            for end in select.select(self._ends, [], [])[0]:
                frame = os.read(end, 65536)
                if chance.random() >= self.loss:
                    os.write(self._ends[end == self._ends[0]], frame)


def seconds_to_stand(probe: Probe, poses: list, link: Link, ending: int | None) -> float:
    """Have the robot turn on the spot, end that, and time it until it stands."""
    script = Path(get_package_prefix("bfsdfs_planner"), "lib", "bfsdfs_planner", "path_follower")
    # Fast DDS would go round the link through shared memory.
    own_memory = [
        "unshare",
        "--mount",
        "--ipc",
        "sh",
        "-c",
        'mount -t tmpfs none /dev/shm; exec "$@"',
        "-",
    ]
    command = [*link.far_side, *own_memory, script, "--ros-args", "-p", "max_turn_rate:=0.3"]
    follower = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    may_drive = Bool(data=True)
    drive = probe.publisher(Bool, "path_follower/drive", 1)
    timer = probe.node.create_timer(0.1, lambda: drive.publish(may_drive))
    try:
        probe.wait(lambda: probe.node.count_publishers("cmd_vel") == 2)  # with its watchdog
        x, y, yaw = from_pose(poses[-1].pose)
        path = to_path(np.array([(x, y, yaw + 3)]), Header(frame_id="map"))
        while poses[-1].pose == poses[-5].pose:
            probe.send("path_follower/path", path)
            probe.idle(1)
        link.loss = LOSS
        probe.idle(LOSSY_LEAD)
        if poses[-1].pose == poses[-2].pose:
            return np.nan  # it stood already
        began = moved_at = time.monotonic()
        if ending:
            follower.send_signal(ending)
        else:
            may_drive.data = False
        while time.monotonic() - moved_at < 1.5 and moved_at - began < GIVE_UP:
            last = poses[-1].pose
            probe.idle(0.05)
            moved_at = moved_at if poses[-1].pose == last else time.monotonic()
        return moved_at - began
    finally:
        link.loss = 0.0
        probe.node.destroy_timer(timer)
        follower.send_signal(signal.SIGINT)
        follower.wait()
        probe.wait(lambda: not probe.node.count_publishers("cmd_vel"), 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10)
    trials = parser.parse_args().trials
    if subprocess.run(["ip", "link", "show", "up"], capture_output=True, check=True).stdout:
        parser.error("run it in a new network namespace, as this file's first lines show")
    for name in ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"):
        os.environ.pop(name, None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    link = Link()
    stand_in = [sys.executable, "-m", "benchmarks.harness.turtlebot", "burger", "--localised"]
    robot, probe = subprocess.Popen([*stand_in, "--twist", "--start", "1.5", "1", "0"]), Probe()
    try:
        poses = probe.listen(PoseStamped, "robot_simulator/true_pose", 10)
        probe.wait(lambda: len(poses) > 5)
        print("| Ending | Stood | Median, s | Longest, s |\n| --- | --- | --- | --- |")
        for name, ending in ENDINGS.items():
            times: list[float] = []
            while len(times) < trials:
                seconds = seconds_to_stand(probe, poses, link, ending)
                times += [] if np.isnan(seconds) else [seconds]
            stood = f"{sum(each < GIVE_UP for each in times)} of {trials}"
            print(f"| {name} | {stood} | {np.median(times):.2f} | {max(times):.2f} |", flush=True)
    finally:
        robot.send_signal(signal.SIGINT)
        probe.close()


if __name__ == "__main__":
    main()

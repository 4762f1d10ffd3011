"""A fleet's job on a bad network, and what each robot sends and receives on a good one.

    unshare --map-root-user --net python -m benchmarks.fleet_network job [--robots N] [--map MAP]
    unshare --map-root-user --net python -m benchmarks.fleet_network traffic [--robots N ...]

Each robot and the coordinator have a network namespace of their own, on one bridge. The simulator
and this process are on the bridge itself. They stand for the robots' own hardware, so their packets
are neither lost nor counted. It needs iproute2 and nftables, and runs in real time.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from benchmarks.harness.probe import Probe, RobotProbe
from benchmarks.truth import Truth
from bfsdfs_planner import Planner, Settings, load_scene
from bfsdfs_planner.ros.launching import config
from bfsdfs_planner.ros.messages import values_of
from bfsdfs_planner.support.parameter_file import parameters_for

LOSS = 20  # percent of the IP packets that arrive at each host
BRIDGE = "10.0.0.1"  # the hosts' addresses follow
OUTAGE = 30.0  # seconds, for each fault; DDS gives a peer up after 10 or 20
LONGEST_JOB = 1800.0  # seconds
START_GAP = 1.0  # metres between the robots
# What differs from robot.yaml, so that three robots do the house in about five minutes.
QUICKER = {"tool_width": 0.4, "max_speed": 0.35, "max_turn_rate": 1.0}
# Fast DDS would go round the network through shared memory.
OWN_MEMORY = ["unshare", "--mount", "--ipc", "sh", "-c", 'mount -t tmpfs none /dev/shm; exec "$@"']


def ip(words: str, where: Sequence[str] = ()) -> None:
    subprocess.run([*where, "ip", *words.split()], check=True)


class Host:
    """A network namespace with one link to the bridge."""

    def __init__(self, name: str, address: str) -> None:
        self.address = address
        self._holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        while os.readlink(f"/proc/{self._holder.pid}/ns/net") == os.readlink("/proc/self/ns/net"):
            time.sleep(0.01)
        self.inside = ["nsenter", "--net", f"--target={self._holder.pid}"]
        self._link = f"to_{name}"
        ip(f"link add {self._link} type veth peer name wifi netns {self._holder.pid}")
        ip(f"link set {self._link} master bridge0 up")
        for words in ("link set lo up", f"addr add {address}/24 dev wifi", "link set wifi up"):
            ip(words, self.inside)
        ip("route add 224.0.0.0/4 dev wifi", self.inside)
        self.set_faults()

    def close(self) -> None:
        ip(f"link delete {self._link}")
        self._holder.communicate()

    def set_faults(self, loss: int = 0, deaf_to: Sequence[str] = ()) -> None:
        """Drop what arrives, before IP joins its fragments. The counters begin afresh."""
        rules = [f"ip saddr {{ {BRIDGE}, {self.address}, 127.0.0.0/8 }} accept", "counter"]
        rules += [f"ip saddr {address} drop" for address in deaf_to]
        rules += [f"numgen random mod 100 < {loss} drop"] * bool(loss)
        script = f"""
            flush ruleset
            table ip faults {{
                chain received {{ type filter hook prerouting priority -500; {"; ".join(rules)}; }}
                chain sent {{
                    type filter hook postrouting priority 0
                    oifname wifi ip daddr != {BRIDGE} counter
                }}
            }}
        """
        subprocess.run([*self.inside, "nft", "-f", "-"], input=script, text=True, check=True)

    def counted(self, chain: str) -> int:
        """The bytes of the IP packets that were `sent` or `received`."""
        words = [*self.inside, "nft", "--json", "list", "chain", "ip", "faults", chain]
        entries = json.loads(subprocess.check_output(words))["nftables"]
        steps = (step for entry in entries for step in entry.get("rule", {}).get("expr", []))
        return int(next(step["counter"]["bytes"] for step in steps if "counter" in step))


class Fleet(ExitStack):
    """The hosts, all that runs on them, and the probes. Leaving it ends them all."""

    def __init__(self, count: int, map_name: str, log: Path) -> None:
        super().__init__()
        self.scene, self._map_name = load_scene(map_name), map_name
        self._parameters = parameters_for(config("robot.yaml")) | QUICKER
        self.settings = Settings(**self._parameters)
        self.names = [f"r{number + 1}" for number in range(count)]
        self._log = log

    def start(self) -> None:
        self._home = self.enter_context(tempfile.TemporaryDirectory())
        self._output = self.enter_context(self._log.open("a"))
        file = Path(self._home, "robot.yaml")
        file.write_text(json.dumps({"/**": {"ros__parameters": self._parameters}}))
        self.hosts = {}
        for number, name in enumerate(["fleet", *self.names]):
            self.hosts[name] = Host(name, f"10.0.0.{number + 2}")
            self.callback(self.hosts[name].close)
        node = ["ros2", "run", "bfsdfs_planner"]
        self._run(None, *node, "mock_map_publisher", "--ros-args", "-p", f"map:={self._map_name}")
        simulator = ["--params-file", str(file), "-p", f"starts:={self._starts()}"]
        self._run(None, *node, "robot_simulator", "--ros-args", *simulator)
        for name in self.names:
            arguments = [f"namespace:={name}", "fleet:=true", "map:=/map", f"params_file:={file}"]
            self._launch(name, "robot.launch.py", *arguments)
        self.start_coordinator()

        self.probe = Probe()
        self.callback(self.probe.close)
        self.statuses = self.probe.listen(DiagnosticStatus, "fleet/status")
        self.reports = self.probe.listen(String, "fleet/report")
        self.robots = {}
        for name in self.names:
            self.robots[name] = RobotProbe(name)
            self.callback(self.robots[name].close)
        self.wait(lambda: self.duties() == ["ready"] * len(self.names))

    def start_coordinator(self) -> None:
        self._coordinator = self._launch("fleet", "fleet.launch.py")

    def kill_coordinator(self) -> None:
        os.killpg(self._coordinator.pid, signal.SIGKILL)
        self._coordinator.wait()

    def set_faults(self, cut_off: Sequence[str] = ()) -> None:
        """Packets are lost everywhere. Those that are cut off hear nobody, and nobody them."""
        for name, host in self.hosts.items():
            others = self.hosts if name in cut_off else cut_off
            host.set_faults(LOSS, [self.hosts[other].address for other in others])

    def start_job(self) -> None:
        self._run("fleet", "ros2", "run", "bfsdfs_planner", "run_mission", "--fleet", "--all")
        self.wait(lambda: "working" in self.duties())

    @property
    def status(self) -> dict[str, str]:
        return values_of(self.statuses[-1]) if self.statuses else {}

    def duties(self) -> list[str]:
        return [robot["duty"] for robot in json.loads(self.status.get("robots", "[]"))]

    def wait(self, condition: Callable[[], object], seconds: float = 120.0) -> float:
        """Returns the seconds that it took."""
        began = time.monotonic()
        while not condition():
            if time.monotonic() - began > seconds:
                raise TimeoutError(f"the fleet's status is {self.status}; see {self._log}")
            time.sleep(0.1)
            for probe in (self.probe, *self.robots.values()):
                probe.spin_once()
        return time.monotonic() - began

    def idle(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end, 2 * seconds)

    def tracks(self) -> list[np.ndarray]:
        return [np.array(robot.track) for robot in self.robots.values()]

    def _starts(self) -> list[float]:
        cspace = Planner(self.scene.grid_map, self.settings).cspace
        places = cspace.frame.to_metres(np.argwhere(cspace.traversable)[:, ::-1])
        starts: list[float] = []
        for _ in self.names:
            x, y = places[np.hypot(*(places - self.scene.some_start()).T).argmin()].tolist()
            starts += [x, y, 0.0]
            places = places[np.hypot(*(places - (x, y)).T) >= START_GAP]
        return starts

    def _launch(self, host: str, *words: str) -> "subprocess.Popen[bytes]":
        return self._run(host, "ros2", "launch", "bfsdfs_planner", *words)

    def _run(self, host: str | None, *words: str) -> "subprocess.Popen[bytes]":
        environment = os.environ | {"ROS_HOME": str(Path(self._home, host or "bridge"))}
        inside = [*self.hosts[host].inside, *OWN_MEMORY, "-"] if host else []
        process = subprocess.Popen(
            [*inside, *words],
            env=environment,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.callback(_end, process)
        return process


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGINT)
        process.wait()


def metres_driven(fleet: Fleet) -> np.ndarray:
    return np.array([np.hypot(*np.diff(each[:, :2], axis=0).T).sum() for each in fleet.tracks()])


def outage(fleet: Fleet, name: str, begin: Callable[[], None], end: Callable[[], None]) -> None:
    """Prints a row. The fleet is back when the coordinator has every robot in its job again."""
    fleet.idle(OUTAGE / 2)
    job, before, metres = fleet.status["job"], float(fleet.status["progress"]), metres_driven(fleet)
    begin()
    fleet.idle(OUTAGE)
    metres = metres_driven(fleet) - metres
    end()
    fleet.statuses.clear()

    def is_back() -> bool:
        is_in_job = fleet.status.get("job") == job and "progress" in fleet.status
        return is_in_job and len(fleet.duties()) == len(fleet.names)

    seconds = fleet.wait(is_back)
    fleet.idle(10)  # for the strokes that it had missed
    counted, true = float(fleet.status["progress"]), true_coverage(fleet)
    driven = ", ".join(f"{each:.1f}" for each in metres)
    print(f"| {name} | {before:.1%} | {driven} | {seconds:.0f} | {counted:.1%} | {true:.1%} |")


def true_coverage(fleet: Fleet) -> float:
    truth = Truth(fleet.scene.grid_map, fleet.scene.some_start(), fleet.settings)
    covered = [truth.covered(track, track[:, 3]) for track in fleet.tracks()]
    return float(np.any(covered, axis=0).mean())


def least_gap(fleet: Fleet) -> float:
    """Between two bodies. The simulator sends all poses at each step, so the tracks end alike."""
    times = np.array([robot.time for robot in fleet.robots.values()])
    steps_ahead = np.rint((times - times.min()) / 0.05).astype(int)
    tracks = [each[: len(each) - n] for each, n in zip(fleet.tracks(), steps_ahead, strict=True)]
    length = min(map(len, tracks))
    gaps = (np.hypot(*(a[-length:, :2] - b[-length:, :2]).T) for a, b in combinations(tracks, 2))
    return float(min(each.min() for each in gaps) - 2 * fleet.settings.robot_radius)


def job(arguments: argparse.Namespace) -> bool:
    with Fleet(arguments.robots[0], arguments.map, arguments.log) as fleet:
        fleet.start()
        fleet.set_faults()
        fleet.start_job()
        began = time.monotonic()
        print("| Fault | Covered before | Metres that each robot drove in it ", end="")
        print(
            "| Seconds until all answer | Covered 10 s later | Truly |",
            "| --- " * 6 + "|",
            sep="\n",
        )
        outage(fleet, "r1 cut off", lambda: fleet.set_faults(["r1"]), fleet.set_faults)
        outage(fleet, "All cut off", lambda: fleet.set_faults([*fleet.hosts]), fleet.set_faults)
        outage(fleet, "Coordinator killed", fleet.kill_coordinator, fleet.start_coordinator)
        fleet.wait(lambda: fleet.reports, LONGEST_JOB)
        seconds, report = time.monotonic() - began, json.loads(fleet.reports[-1].data)
        collisions = sum(robot.collisions[-1].data for robot in fleet.robots.values())
        true = true_coverage(fleet)
        parts = ", ".join(f"{each['name']} {each['covered_area']:.1f}" for each in report["robots"])
        print(f"\n{report['message']}, after {seconds:.0f} s. Each robot's m²: {parts}")
        print(f"Covered {report['coverage']:.2%} by the report, and truly {true:.2%}")
        print(f"{collisions} collisions; the least gap between bodies was {least_gap(fleet):.2f} m")
    return report["outcome"] == "complete" and not collisions and true >= report["coverage"] - 0.01


def traffic(arguments: argparse.Namespace) -> bool:
    print("| Robots | Start-up: sent, kB | received | At work: sent, kB/s | received |")
    print("| --- " * 5 + "|")
    for count in arguments.robots:
        with Fleet(count, arguments.map, arguments.log) as fleet:
            fleet.start()
            fleet.start_job()
            first = kilobytes(fleet)
            fleet.idle(arguments.seconds)
            rates = (kilobytes(fleet) - first) / arguments.seconds
            print(
                f"| {count} | {first[0]:.0f} | {first[1]:.0f} | {rates[0]:.2f} | {rates[1]:.2f} |"
            )
    return True


def kilobytes(fleet: Fleet) -> np.ndarray:
    """What a robot has sent and received so far, on average."""
    hosts = [fleet.hosts[name] for name in fleet.names]
    counts = [(host.counted("sent"), host.counted("received")) for host in hosts]
    return np.asarray(np.mean(counts, axis=0) / 1000)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("job", "traffic"))
    parser.add_argument("--robots", type=int, nargs="+", help="3 for the job; 2 and 4 for traffic")
    parser.add_argument("--map", default="house")
    parser.add_argument("--seconds", type=float, default=60.0, help="for which traffic is counted")
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="of all the nodes")
    arguments = parser.parse_args()
    arguments.robots = arguments.robots or ([3] if arguments.what == "job" else [2, 4])
    links = json.loads(subprocess.check_output(["ip", "--json", "link", "show", "up"]))
    if any(link and link["ifname"] != "lo" for link in links):
        parser.error("run it in a new network namespace, as this file's first lines show")
    for name in ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS"):
        os.environ.pop(name, None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    ip("link set lo up")
    ip("link add bridge0 type bridge mcast_snooping 0")
    ip(f"addr add {BRIDGE}/24 dev bridge0")
    ip("link set bridge0 up")
    ip("route add 224.0.0.0/4 dev bridge0")
    return 0 if {"job": job, "traffic": traffic}[arguments.what](arguments) else 1


if __name__ == "__main__":
    sys.exit(main())

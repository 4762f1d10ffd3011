"""The real planner node: latency on a large map, and every algorithm on every map."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from nav2_msgs.action import ComputePathToPose
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage
from nav_msgs.srv import GetPlan
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header

from bfsdfs_planner import GridMap, Planner, Settings, algorithm_names
from bfsdfs_planner.ros.messages import from_path, to_grid
from bfsdfs_planner.ros.runtime import LATCHED

from .cases import cases, large_crossing
from .common import JUDGED, ROOT, heading, memory, parser, print_machine, row
from .harness.probe import Probe, stamped
from .on_ros import NODE, planner, running
from .scores import judged

EMPTY = 100  # bytes; a shorter Path has no poses


def until_path(probe: Probe, plans: list, cause: Callable[[], object]) -> float:
    """The ms from a cause until the bytes of a path have arrived."""
    probe.idle(0.15)
    plans.clear()
    began = time.perf_counter()
    cause()
    probe.wait(lambda: plans and len(plans[-1]) > EMPTY)
    return 1e3 * (time.perf_counter() - began)


def spread(name: str, times: list[float]) -> None:
    row(
        name,
        *(f"{ms:.1f} ms" for ms in (np.median(times), np.percentile(times, 99), max(times))),
        len(times),
    )


def answers_during(probe: Probe, algorithm: str) -> None:
    probe.set(NODE, algorithm=algorithm)
    poses = probe.call(f"{NODE}/replan").message.split()[4]
    times, replan = [], probe.client(f"{NODE}/replan")
    for _ in range(3):
        probe.idle(1)
        replanned = replan.call_async(replan.srv_type.Request())
        while not replanned.done():
            began = time.perf_counter()
            probe.call(f"{NODE}/request")
            times.append(1e3 * (time.perf_counter() - began))
            time.sleep(0.002)
    spread(f"A service call during `{algorithm}` ({int(poses):,} poses)", times)


def ask_for_plan(start: tuple, goal: tuple) -> None:
    probe = Probe()
    client = probe.client(f"{NODE}/get_plan", GetPlan)
    asked = client.call_async(GetPlan.Request(start=stamped(*start), goal=stamped(*goal)))
    print(len(probe.result(asked, 120).plan.poses))


def answers_during_get_plan(probe: Probe, start: tuple, goal: tuple) -> None:
    """Another process asks for the plan, as taking it in would hold up this one."""
    probe.set(NODE, algorithm="sweep")
    probe.call(f"{NODE}/replan")
    command = [
        sys.executable,
        "-c",
        f"from benchmarks import node; node.ask_for_plan({start}, {goal})",
    ]
    asker = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE)
    times = []
    while asker.poll() is None:
        began = time.perf_counter()
        probe.call(f"{NODE}/request")
        times.append(1e3 * (time.perf_counter() - began))
        time.sleep(0.01)
    spread(f"A service call during `~/get_plan` ({int(asker.stdout.read()):,} poses)", times)


def latency(data: Path | None, probe: Probe, plans: list) -> None:
    case, goal = large_crossing(data)
    grid_map = case.load()
    heading(f"On {case.name}", "Median", "99th percentile", "Worst", "Samples")
    maps = probe.publisher(OccupancyGrid, "map", LATCHED)
    probe.set(NODE, start=list(case.start), goal=list(goal))
    times = []
    for _ in range(10):
        maps.publish(to_grid(GridMap([[0]]), Header(frame_id="map")))
        message = to_grid(grid_map, Header(frame_id="map"))
        times.append(until_path(probe, plans, lambda message=message: maps.publish(message)))
    spread("Map to path, `bfs`", times)

    goals = probe.publisher(type(stamped(0, 0)), "goal_pose")
    for algorithm in ("bfs", "astar", "jps"):
        until_path(probe, plans, lambda algorithm=algorithm: probe.set(NODE, algorithm=algorithm))
        times = [until_path(probe, plans, lambda: goals.publish(stamped(*goal))) for _ in range(30)]
        spread(f"Goal to path, `{algorithm}`", times)

    # The long paths go to another process, as they would to RViz, so as not to hold up this one.
    probe.node.destroy_subscription(next(each for each in probe.node.subscriptions if each.raw))
    with running("ros2", "topic", "bw", f"/{NODE}/plan"):
        probe.wait(lambda: probe.node.count_subscribers(f"/{NODE}/plan"))
        for algorithm in algorithm_names("coverage"):
            answers_during(probe, algorithm)
    answers_during_get_plan(probe, case.start, goal)

    times = []
    for _ in range(30):
        began = time.perf_counter()
        handle = probe.begin(f"{NODE}/compute_path_to_pose", ComputePathToPose, goal=stamped(*goal))
        times.append(1e3 * (time.perf_counter() - began))
        probe.result(handle.get_result_async())
    spread("Acknowledging a Nav2 goal", times[1:])  # the first includes discovery


def every_map(data: Path | None, probe: Probe, plans: list, names: list[str]) -> None:
    """Searches go to where branch_queue ends: the farthest node."""
    heading("Map", *(f"`{name}`" for name in algorithm_names()))
    for case in cases(data, names):
        grid_map, settings = case.load(), Settings(algorithm="branch_queue", **JUDGED)
        far = Planner(grid_map, settings).cover(case.start).poses[-1, :2].tolist()
        probe.send("map", to_grid(grid_map, Header(frame_id="map")), LATCHED)
        probe.idle(1)
        cells = []
        for algorithm in algorithm_names():
            probe.set(NODE, algorithm=algorithm, start=list(case.start), goal=far)
            assert probe.call(f"{NODE}/replan").success
            probe.idle(0.5)
            poses = from_path(deserialize_message(plans[-1], PathMessage))
            assert tuple(poses[0, :2]) == case.start
            score = judged(grid_map, poses, [True] * (len(poses) - 1), settings)
            share = f", {score['coverage']:.1%}" if algorithm in algorithm_names("coverage") else ""
            cells.append(("safe" if score["safe"] else "UNSAFE") + share)
            plans.clear()
        row(case.name, *cells)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--every-map", nargs="*", metavar="NAME", help="all, or only those named"
    )
    given = arguments.parse_args()
    print_machine()
    with running(*planner(**JUDGED)) as node:
        probe = Probe()
        plans = probe.listen(PathMessage, f"{NODE}/plan", raw=True)
        if given.every_map is None:
            latency(given.data, probe, plans)
        else:
            every_map(given.data, probe, plans, given.every_map)
        print(f"\nThe node's peak memory was {memory(node.pid, 'VmHWM'):.0f} MB.")
        probe.close()


if __name__ == "__main__":
    main()

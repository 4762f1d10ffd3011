"""The planner node under growing maps, goals at 20 Hz, parameter changes and nonsense, at once."""

import argparse
import math
import time

import numpy as np
from geometry_msgs.msg import Point32, PointStamped, PolygonStamped
from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid, Path
from nav_msgs.srv import GetPlan
from std_msgs.msg import Header

from bfsdfs_planner import GridMap, Planner, Settings, algorithm_names, load_scene
from bfsdfs_planner.ros.messages import from_path, to_grid, to_pose
from bfsdfs_planner.ros.runtime import LATCHED

from .common import memory
from .harness.probe import Probe, initial_pose, stamped
from .on_ros import NODE, planner, running

HOUSE, MAP = load_scene("house"), Header(frame_id="map")
ODD = [math.nan, math.inf, -1e30, 1e30, 0.0, 3.0]
chance = np.random.default_rng(0)


def slam_map(tick: int) -> OccupancyGrid:
    """The house, known ever farther out, on a grid that grows and shifts. It starts over often."""
    known, pad = 60 + tick % 400, int(chance.integers(tick % 400 + 1))
    cells = np.pad(HOUSE.grid_map.cells[:known, :known], pad, constant_values=-1)
    return to_grid(GridMap(cells, 0.05, (-0.3 - 0.05 * pad, -0.3 - 0.05 * pad, 0)), MAP)


def send_nonsense(probe: Probe) -> None:
    x, y, z = chance.choice(ODD, 3).tolist()
    grid = OccupancyGrid(
        header=MAP, data=chance.integers(-128, 128, chance.integers(3, 6)).tolist()
    )
    grid.info.width, grid.info.height, grid.info.resolution, grid.info.origin.position.x = (
        2,
        2,
        x,
        y,
    )
    zone = PolygonStamped(header=MAP)
    zone.polygon.points = [
        Point32(x=a, y=b) for a, b in chance.choice(ODD, (chance.integers(5), 2)).tolist()
    ]
    goal = stamped(x, y, frame=chance.choice(["map", "", "/", "nowhere", "a b"]).item())
    goal.pose.orientation.w = z
    patch = OccupancyGridUpdate(x=int(chance.integers(-9, 900)), width=2, height=2, data=[100] * 4)
    topic, message = [
        ("map", grid),
        (f"{NODE}/zone", zone),
        ("goal_pose", goal),
        ("map_updates", patch),
        ("initialpose", initial_pose(x, y)),
        ("clicked_point", PointStamped(header=MAP, point=to_pose(x, y, 0).position)),
    ][chance.integers(6)]
    probe.send(topic, message)


def storm(probe: Probe, pid: int, seconds: float, rate: float, plans: list) -> None:
    began, tick, paths, slowest = time.monotonic(), 0, 0, 0.0
    sizes = []
    while (elapsed := time.monotonic() - began) < seconds:
        tick += 1
        probe.send("goal_pose", stamped(*chance.uniform(0, 9, 3)))
        if tick % 5 == 0:
            probe.send("map", slam_map(tick), LATCHED)
        if tick % 7 == 0:
            send_nonsense(probe)
        if tick % 10 == 0:
            probe.call(f"{NODE}/clear_zone")
            asked = time.monotonic()
            probe.set(
                NODE,
                algorithm=chance.choice([*algorithm_names(), "nonsense"]).item(),
                start=list(HOUSE.start),
                robot_radius=chance.uniform(-0.02, 0.3),
                smooth=bool(chance.integers(2)),
                show_explored=bool(chance.integers(2)),
            )
            slowest = max(slowest, time.monotonic() - asked)
        if tick % 50 == 0:
            probe.call(
                f"{NODE}/get_plan", GetPlan, start=stamped(*HOUSE.start), goal=stamped(2.0, 1.0)
            )
        paths += sum(len(plan) > 100 for plan in plans)
        plans.clear()
        sizes.append(memory(pid))
        if tick % 1200 == 0:
            print(
                f"{elapsed:4.0f} s: {tick} goals, {paths} paths, "
                f"{np.median(sizes[-1200:]):.0f} MB, "
                f"slowest answer {1e3 * slowest:.0f} ms",
                flush=True,
            )
        probe.idle(max(tick / rate - (time.monotonic() - began) - 0.01, 0))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seconds", type=float, default=601)
    arguments.add_argument("--rate", type=float, default=20, help="goals a second; all else too")
    given = arguments.parse_args()
    with running(*planner()) as node:
        probe = Probe()
        storm(
            probe, node.pid, given.seconds, given.rate, probe.listen(Path, f"{NODE}/plan", raw=True)
        )
        probe.idle(0.5)
        probe.send("map", to_grid(HOUSE.grid_map, MAP), LATCHED)
        probe.set(NODE, algorithm="astar", robot_radius=0.2, smooth=False, start=list(HOUSE.start))
        probe.send("goal_pose", stamped(*HOUSE.goal))
        probe.idle(2)
        plans = probe.listen(Path, f"/{NODE}/plan")
        wanted = Planner(HOUSE.grid_map, Settings(algorithm="astar", robot_radius=0.2)).plan(
            HOUSE.start, (*HOUSE.goal, 0)
        )
        assert np.allclose(from_path(probe.wait(lambda: plans)[-1])[:, :2], wanted.poses[:, :2])
        probe.close()
    assert node.returncode == 0
    print("The last plan answers the last request, and the node exited cleanly.")


if __name__ == "__main__":
    main()

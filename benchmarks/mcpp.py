"""Several robots on LS-MCPP's own grid instances: its planners and ours, scored by judge.py.

A cell of an instance becomes a square as wide as the tool, and the robot just fits into one. All
tours end where they began, and none is deconflicted. The judge measures each path's length and
rotation. The makespan charges them as LS-MCPP does: 1 for a cell, and 0.5 for a quarter turn.
"""

import argparse
import json
import math
import subprocess
import time
from pathlib import Path

import numpy as np
import yaml

from bfsdfs_planner import GridMap, Planner, Settings, Teammate, cover_together

from .common import heading, print_machine, row
from .division import judged_together

INSTANCES = ["floor_small", "floor_medium", "floor_large", "ht_chantry"]  # none has weights
CELL, PARTS = 0.3, 5  # the metres of an instance's cell, and the map's cells across it
QUARTER_TURN = 0.5  # cells
SPEED = 0.03  # m/s; so slow that speeding up takes no time, as for their robots
ROBOT = Settings(
    algorithm="sweep",
    robot_radius=CELL / 2,
    safety_margin=0,
    tool_width=CELL,
    return_to_start=True,
    max_speed=SPEED,
    max_turn_rate=SPEED * (math.pi / 2) / (QUARTER_TURN * CELL),
)

Paths = list[tuple[np.ndarray, np.ndarray]]  # each robot's points, and where its tool is on


def load(folder: Path, name: str) -> tuple[GridMap, np.ndarray]:
    """The map, and the starts in metres."""
    instance = yaml.safe_load((folder / "data" / "instances" / f"{name}.mcpp").read_text())
    lines = (folder / "data" / "gridmaps" / f"{instance['map']}.map").read_text().split()[7:]
    cells = np.array([[0 if letter == "." else 100 for letter in line] for line in lines])
    return GridMap(cells, CELL).subdivided(PARTS), (_apart(instance["root"], cells) + 0.5) * CELL


def _apart(roots: list[list[int]], cells: np.ndarray) -> np.ndarray:
    """Two robots of floor_large start in one cell, which we refuse. One moves to the next."""
    free, starts = np.argwhere(cells == 0)[:, ::-1], []
    for root in roots:
        nearest = np.abs(free - root).sum(axis=1).argmin()
        starts.append(free[nearest])
        free = np.delete(free, nearest, axis=0)
    return np.array(starts)


def ours(grid_map: GridMap, starts: np.ndarray) -> tuple[Paths, float]:
    began = time.process_time()
    planned = cover_together(Planner(grid_map), [Teammate(ROBOT, start) for start in starts])
    seconds = time.process_time() - began
    return [(plan.poses[:, :2], plan.working) for plan in planned.plans], seconds


def theirs(python: str, folder: Path, name: str, iterations: int) -> tuple[Paths, float] | None:
    """None if it fails."""
    script = Path(__file__).with_name("mcpp_peer.py").resolve()
    command = [python, "-I", str(script), name, str(iterations)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        print(f"{name}: {done.stderr.splitlines()[-1]}")
        return None
    result = json.loads(done.stdout)
    # Robots that start together may get no tour at all.
    tours = [(np.array(tour) + 0.5) * CELL for tour in result["tours"] if tour]
    return [(tour, np.ones(len(tour) - 1, dtype=bool)) for tour in tours], result["seconds"]


def scored(grid_map: GridMap, result: tuple[Paths, float] | None) -> str:
    if result is None:
        return "fails"
    paths, seconds = result
    score = judged_together(grid_map, paths, ROBOT)
    costs = score.lengths / CELL + score.rotations / (math.pi / 2) * QUARTER_TURN
    unsafe = "" if score.is_safe else ", unsafe"
    return f"{costs.max():.1f}, {score.coverage:.1%}, {seconds:.2f} s{unsafe}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a clone of github.com/reso1/LS-MCPP")
    parser.add_argument("python", help="a Python in which that is installed")
    parser.add_argument("--instances", nargs="+", default=INSTANCES)
    parser.add_argument("--iterations", type=int, default=2000, help="of local search; 0 for none")
    arguments = parser.parse_args()
    runs = {"MSTC*": 0} | ({"LS-MCPP": arguments.iterations} if arguments.iterations else {})

    print_machine()
    print("Each entry is the makespan, the coverage, and the CPU time of planning.")
    heading("Instance", "Cells", "Robots", "Ours", *runs)
    for name in arguments.instances:
        grid_map, starts = load(arguments.folder, name)
        results = [ours(grid_map, starts)]
        results += [theirs(arguments.python, arguments.folder, name, n) for n in runs.values()]
        cells = np.count_nonzero(grid_map.cells == 0) // PARTS**2
        row(name, f"{cells:,}", len(starts), *(scored(grid_map, each) for each in results))


if __name__ == "__main__":
    main()

"""Finding rooms on the ipa benchmark's maps, and covering whole maps room by room."""

import statistics
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bfsdfs_planner import Plan, Planner, Settings, find_rooms
from bfsdfs_planner.rooms.division import Division

from .cases import cases
from .common import JUDGED, heading, load_image_map, parser, print_machine, row
from .judges import judge_rooms
from .scores import judged

TRUTH = "_gt_segmentation.png"


def finding(folder: Path) -> None:
    heading("Map", "Empty: recall", "precision", "Furnished: recall", "precision", "CPU seconds")
    figures, seconds = [], []
    for truth in sorted(folder.glob("*" + TRUTH)):
        name, own = truth.name.removesuffix(TRUTH), []
        for kind in ("", "_furnitures"):
            grid_map = load_image_map(folder / f"{name}{kind}.png", 0.05)
            began = time.process_time()
            rooms = find_rooms(grid_map)
            seconds.append(time.process_time() - began)
            own += judge_rooms.score(
                truth, [{"polygon": room.polygons[0]} for room in rooms]
            ).values()
        figures.append(own)
        row(name, *(f"{share:.1%}" for share in own), f"{seconds[-1]:.2f}")
    means = (f"{share:.1%}" for share in np.mean(figures, axis=0))
    row("Mean; median time", *means, f"{statistics.median(seconds):.2f}")


def covering(data: Path | None, names: list[str] | None) -> None:
    heading("Map", "Rooms", "Stints", "Covered", "Safe", "Time over free sweep's", "CPU seconds")
    for case in cases(data, names):
        grid_map, free = case.load(), Settings(algorithm="sweep", **JUDGED)
        scores = []
        for settings in (free, replace(free, by_room=True)):
            planner, began = Planner(grid_map, settings), time.process_time()
            plan = planner.cover(case.start)
            seconds = time.process_time() - began
            scores.append(judged(grid_map, plan.poses, plan.working, settings))
        ratio = scores[1]["seconds"] / scores[0]["seconds"]
        stints = stints_of(plan, planner)
        covered, safe = f"{scores[1]['coverage']:.2%}", scores[1]["safe"]
        row(
            case.name,
            len(set(stints)),
            len(stints),
            covered,
            safe,
            f"{ratio:.3f}",
            f"{seconds:.1f}",
        )


def stints_of(plan: Plan, planner: Planner) -> list[int]:
    """The room of each run of work. Steps along a border between two rooms count for neither."""
    division = Division(planner.rooms(), planner.cspace.floor(), planner.cspace.frame)
    points = plan.poses[:-1, :2][plan.working]
    step = 2 * planner.grid_map.resolution
    around = [(x, y) for x in (-step, 0, step) for y in (-step, 0, step)]
    near = np.array([division.numbers_at(points + offset) for offset in around])
    rooms = near[0][(near == near[0]).all(axis=0)]
    return rooms[np.r_[True, np.diff(rooms) != 0]].tolist()


if __name__ == "__main__":
    command = parser(__doc__)
    command.add_argument("--ipa", type=Path, help="find rooms in this test_maps folder instead")
    command.add_argument("--maps", nargs="+", help="cover only these")
    arguments = command.parse_args()
    print_machine()
    if arguments.ipa:
        finding(arguments.ipa)
    else:
        covering(arguments.data, arguments.maps)

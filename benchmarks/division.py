"""Several robots on one floor: how near the slowest comes to an even share, scored by judge.py."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bfsdfs_planner import GridMap, Planner, Settings, Teammate, cover_together

from .cases import Case, cases
from .common import JUDGED, heading, memory, parser, print_machine, row
from .generated import make_home
from .judges import judge
from .scores import judge_map

SWEEP = Settings(algorithm="sweep", **JUDGED)
LARGE_MAP = 250  # m²
TEAM_SIZES = (2, 4, 8)
HOME_SEEDS, HOME_AREA = (11, 12), 500
START_GAP, START_ROOM = 0.6, 0.25  # metres between two starts, and from one to a wall


@dataclass(frozen=True)
class TeamScore:
    coverage: float
    lengths: np.ndarray  # for each robot
    rotations: np.ndarray
    is_safe: bool

    @property
    def seconds(self) -> np.ndarray:
        return self.lengths / judge.SPEED + self.rotations / judge.TURN_RATE


def judged_together(
    grid_map: GridMap, paths: Sequence[tuple[np.ndarray, np.ndarray]], settings: Settings
) -> TeamScore:
    """For coverage, the judge gets all paths as one, with the tool off from each to the next."""
    floor, radius = judge_map(grid_map), settings.robot_radius
    points = np.vstack([poses[:, :2] for poses, _ in paths])
    working = np.concatenate([np.append(is_on, False) for _, is_on in paths])[:-1]
    plan = {"poses": points, "working": working}
    coverage = judge.score(floor, plan, tuple(points[0]), radius, settings.tool_width)["coverage"]

    lines = [floor.to_cells(poses[:, :2]) for poses, _ in paths]
    lengths = [np.hypot(*np.diff(line, axis=0).T).sum() * floor.resolution for line in lines]
    clearance = judge.least_clearance(floor.free, np.vstack([*map(judge.densify, lines)]))
    return TeamScore(
        coverage,
        np.array(lengths),
        np.array([judge.rotation(line) for line in lines]),
        clearance >= radius / floor.resolution - 0.25,
    )


def starts_on(grid_map: GridMap, dock: tuple, count: int, *, spread: bool) -> list[np.ndarray]:
    """The places nearest to the dock, or seeded random ones on the floor that is joined to it."""
    room = ndimage.distance_transform_edt(grid_map.cells == 0) * grid_map.resolution
    regions, _ = ndimage.label(room > START_ROOM)
    cells = np.argwhere(regions)
    places = grid_map.frame.to_metres(cells[:, ::-1])
    gaps, numbers = np.hypot(*(places - dock).T), regions[regions > 0]
    order = np.random.default_rng(count).permutation(len(places)) if spread else gaps.argsort()

    starts: list[np.ndarray] = []
    for index in order[numbers[order] == numbers[gaps.argmin()]]:
        if all(np.hypot(*(places[index] - other)) >= START_GAP for other in starts):
            starts.append(places[index])
        if len(starts) == count:
            break
    return starts


def plan_for_team(count: int, grid_map: GridMap, dock: tuple) -> float:
    """The CPU seconds of planning for so many robots from one dock."""
    team = [Teammate(SWEEP, start) for start in starts_on(grid_map, dock, count, spread=False)]
    began = time.process_time()
    cover_together(Planner(grid_map), team)
    return time.process_time() - began


def even_shares(chosen: list[Case], settings: Settings) -> None:
    """The slowest robot's time by the judge, over one robot's time divided by their number."""
    columns = [(count, spread) for spread in (False, True) for count in TEAM_SIZES]
    names = [f"{count}, {'spread' if spread else 'one dock'}" for count, spread in columns]
    heading("Map", *names, "Least coverage", "Longest planning, CPU")
    ratios, unsafe = [], 0
    for case in chosen:
        grid_map = case.load()
        alone = Planner(grid_map, settings).cover(case.start)
        seconds = judged_together(grid_map, [(alone.poses, alone.working)], settings).seconds[0]
        scores, times = [], []
        for count, spread in columns:
            starts = starts_on(grid_map, case.start, count, spread=spread)
            began = time.process_time()
            planned = cover_together(Planner(grid_map), [Teammate(settings, at) for at in starts])
            times.append(time.process_time() - began)
            paths = [(plan.poses, plan.working) for plan in planned.plans]
            scores.append(judged_together(grid_map, paths, settings))
        ratios.append([each.seconds.max() * len(each.seconds) / seconds for each in scores])
        unsafe += sum(not each.is_safe for each in scores)
        least = min(each.coverage for each in scores)
        row(case.name, *(f"{x:.2f}" for x in ratios[-1]), f"{least:.1%}", f"{max(times):.1f} s")
    row("Mean", *(f"**{mean:.3f}**" for mean in np.mean(ratios, axis=0)), "", "")
    print(f"\nThe mean of all is {np.mean(ratios):.3f}. {unsafe} teams have an unsafe plan.")


def pillared_hall() -> GridMap:
    """15,100 m², with a pillar every 10 m."""
    cells = np.zeros((2460, 2460), dtype=np.int8)
    is_pillar = np.arange(2460) % 200 // 10 == 10
    cells[np.ix_(is_pillar, is_pillar)] = 100
    return GridMap(cells, 0.05)


def block_of_homes() -> GridMap:
    """About 15,000 m²: 36 furnished homes between corridors, to which two of their sides open."""
    homes = [make_home(4 * seed, 0.05, 420)[0].cells for seed in range(36)]  # none is turned
    with_corridors = [np.pad(home[14:, 14:], ((40, 0), (40, 0))) for home in homes]
    return GridMap(np.block([with_corridors[row::6] for row in range(6)]), 0.05)


def large_fleet(count: int) -> None:
    heading("Floor", "m²", "Starts", "Wall time", "CPU time", "Coverage", "Slowest over mean")
    for name, grid_map in (("Hall", pillared_hall()), ("Homes", block_of_homes())):
        for spread in (False, True):
            starts = starts_on(grid_map, (1, 1), count, spread=spread)
            began = time.process_time()
            metrics = cover_together(
                Planner(grid_map), [Teammate(SWEEP, at) for at in starts]
            ).metrics
            row(
                name,
                f"{metrics.reachable_area:,.0f}",
                f"{count}, {'spread' if spread else 'one dock'}",
                f"{metrics.planning_time:.1f} s",
                f"{time.process_time() - began:.1f} s",
                f"{metrics.coverage:.1%}",
                f"{metrics.estimated_time / np.mean(metrics.robot_times):.2f}",
            )
    print(f"\nThe process had {memory('self', 'VmHWM'):.0f} MB at most, with making the maps.")


def large_public_maps(data: Path) -> list[Case]:
    return [case for case in cases(data) if float(case.reference["coverable_m2"]) > LARGE_MAP]


def main() -> None:
    arguments = parser(__doc__)
    parts = ["maps", "homes", "large"]
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--algorithm", default="sweep")
    given = arguments.parse_args()
    settings = Settings(algorithm=given.algorithm, **JUDGED)
    print_machine()
    if "maps" in given.parts and given.data:
        even_shares(large_public_maps(given.data), settings)
    if "homes" in given.parts:
        homes = [Case(f"home {seed}", *make_home(seed, 0.05, HOME_AREA)) for seed in HOME_SEEDS]
        even_shares(homes, settings)
    if "large" in given.parts:
        large_fleet(50)


if __name__ == "__main__":
    main()

"""What a plan or a mission does for each room: the figures, their table and their picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._kernels import SAMPLES_PER_CELL
from ..coverage.grid import CoverageGrid, count_samples
from ..coverage.left_out import (
    MOST_PARTS,
    LeftOut,
    Patch,
    beside_robot,
    largest_first,
    missed_patches,
    unreachable_patches,
    with_causes,
)
from ..coverage.metrics import RoomMetrics, measure
from ..model.floor_plan import FloorPlan
from ..model.geometry import XY, step_lengths, wrap
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.robot import Robot
from ..model.room import Room
from .by_room import RoomJob
from .division import Division

MIN_PART_AREA = 0.25  # m²; less is not worth a cause of its own


@dataclass(frozen=True)
class ReportView:
    """What the picture of a mission's report shows."""

    grid_map: GridMap
    title: str
    rooms: Sequence[Room]
    notes: Mapping[str, str]  # to stand under the rooms' names
    covered: GridMap | None  # 100 where the floor is covered
    left: GridMap | None  # 100 where it was asked for, and is not
    blocked_at: Sequence[XY]
    floor_plan: FloorPlan = field(default_factory=FloorPlan)


def measure_rooms(job: RoomJob, path: Path, robot: Robot) -> tuple[RoomMetrics, ...]:
    """The rooms in the order in which they are worked. The grid must have counted the path."""
    grid, division, poses = job.grid, job.division, path.poses
    floor = grid.floor()
    labels = division.labels[floor]
    free = sum_by_room(division, labels) * grid.area(SAMPLES_PER_CELL)
    in_reach = sum_by_room(division, labels, count_samples(grid.coverable[floor])) * grid.area(1)
    missed = sum_by_room(division, labels, count_samples(grid.missing[floor])) * grid.area(1)

    places = room_numbers(division, (poses[:-1, :2] + poses[1:, :2]) / 2)
    seconds = robot.driving_time(step_lengths(poses), np.abs(wrap(np.diff(poses[:, 2]))))
    total = measure(path, robot, nodes_expanded=0, planning_time=0.0).estimated_time
    times = sum_by_room(division, places, seconds) * total / (seconds.sum() or 1.0)
    work = np.flatnonzero(path.working)
    middle_of_work = {n: np.median(work[places[work] == n]) for n in np.unique(places[work])}
    numbers = job.picked or sorted(
        np.flatnonzero(free), key=lambda number: middle_of_work.get(number, len(poses))
    )
    patches = missed_patches(grid) + unreachable_patches(grid, beside_robot(grid))
    left_out = left_out_by_room(division, grid, patches, MIN_PART_AREA)
    return tuple(
        RoomMetrics(
            name=division.name_of(number),
            area=float(free[number]),
            reachable_area=float(in_reach[number]),
            coverage=float(1 - missed[number] / in_reach[number]) if in_reach[number] else 0.0,
            time=float(times[number]),
            left_out=tuple(left_out.get(number, ())[:MOST_PARTS]),
        )
        for number in numbers
    )


def room_numbers(division: Division, points: np.ndarray) -> np.ndarray:
    """The room under each point. All floor that is in no room has the number after the last."""
    return division.numbers_at(points).clip(max=len(division.rooms) + 1)


def sum_by_room(
    division: Division, labels: np.ndarray, values: np.ndarray | None = None
) -> np.ndarray:
    """For each room's number, the sum of the values with its label, or else their count."""
    elsewhere = len(division.rooms) + 1
    sums = np.bincount(labels.clip(max=elsewhere), values, elsewhere + 1)
    sums[0] = 0  # what lies off the floor
    return sums


def left_out_by_room(
    division: Division, grid: CoverageGrid, patches: list[Patch], min_area: float
) -> dict[int, list[LeftOut]]:
    """The pieces that the patches have in each room, by its number, largest first."""
    numbers: list[int] = []
    pieces: list[Patch] = []
    for patch in patches:
        by_room = patch.split(room_numbers(division, patch.points), min_area)
        numbers += by_room.keys()
        pieces += by_room.values()
    found: dict[int, list[LeftOut]] = {}
    for number, piece in zip(numbers, with_causes(grid, pieces), strict=True):
        found.setdefault(number, []).append(piece.left_out())
    return {number: largest_first(parts) for number, parts in found.items()}


def room_lines(rooms: Sequence[RoomMetrics]) -> list[str]:
    """A table of the rooms; no lines if there are none."""
    if not rooms:
        return []
    width = max(len("room"), *(len(room.name) for room in rooms))
    lines = [f"{'room':<{width}}  {'area':>9}  covered  {'time':>7}  largest part left"]
    for room in rooms:
        line = f"{room.name:<{width}}  {room.area:>6.1f} m²"
        line += f"  {room.floor_coverage:>7.1%}  {room.time:>5.0f} s"
        lines.append(f"{line}  {room.left_out[0]}" if room.left_out else line)
    return lines

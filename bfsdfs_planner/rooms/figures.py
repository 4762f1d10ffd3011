"""What a plan does for each room."""

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL
from ..coverage.grid import CoverageGrid, count_samples
from ..coverage.left_out import Cause, LeftOut, beside_robot, place_of, with_causes
from ..coverage.metrics import RoomMetrics, measure
from ..cspace.masks import cells_in
from ..model.geometry import step_lengths, wrap
from ..model.path import Path
from ..model.robot import Robot
from .by_room import RoomJob

LEAST_PART = 0.25  # m²; less is not worth a cause of its own


def measure_rooms(job: RoomJob, path: Path, robot: Robot) -> tuple[RoomMetrics, ...]:
    """The rooms in the order in which they are worked. The grid must have counted the path."""
    grid, division, poses = job.grid, job.division, path.poses
    elsewhere = len(division.rooms) + 1
    labels = np.where(division.labels > 0, division.labels.clip(max=elsewhere), 0) * grid.floor()

    def areas(samples: np.ndarray) -> np.ndarray:
        return np.bincount(labels[labels > 0], samples, elsewhere + 1) * grid.area(1)

    free = areas(np.full(np.count_nonzero(labels), SAMPLES_PER_CELL))
    in_reach = areas(count_samples(grid.coverable[labels > 0]))
    missed = areas(count_samples(grid.missing[labels > 0]))

    places = division.numbers_at((poses[:-1, :2] + poses[1:, :2]) / 2).clip(max=elsewhere)
    seconds = robot.driving_time(step_lengths(poses), np.abs(wrap(np.diff(poses[:, 2]))))
    total = measure(poses, robot, nodes_expanded=0, planning_time=0.0).estimated_time
    times = np.bincount(places, seconds, elsewhere + 1) * total / (seconds.sum() or 1.0)
    work = np.flatnonzero(path.working)
    middle_of_work = {n: np.median(work[places[work] == n]) for n in np.unique(places[work])}
    numbers = job.picked or sorted(
        np.flatnonzero(free), key=lambda number: middle_of_work.get(number, len(poses))
    )
    left_out = parts_left_by_room(grid, labels)
    return tuple(
        RoomMetrics(
            name=division.name_of(number),
            area=float(free[number]),
            reachable_area=float(in_reach[number]),
            coverage=float(1 - missed[number] / in_reach[number]) if in_reach[number] else 0.0,
            time=float(times[number]),
            left_out=tuple(left_out.get(number, ())),
        )
        for number in numbers
    )


def parts_left_by_room(grid: CoverageGrid, labels: np.ndarray) -> dict[int, list[LeftOut]]:
    """Each room's largest part that is missed, that is kept out, and that is cut off."""
    cspace = grid.cspace
    floor = grid.floor() & ~grid.earlier
    kept_out = np.zeros_like(floor) if cspace.kept_out is None else floor & cspace.kept_out
    cut_off = floor & ~kept_out & (grid.coverable == 0) & ~beside_robot(grid)

    found: dict[int, list[LeftOut]] = {}
    largest = _largest_by_room(cut_off, labels, cspace.resolution)
    for number, part in zip(largest, with_causes(grid, list(largest.values())), strict=True):
        found[number] = [part]
    for cause, mask in ((Cause.KEEP_OUT, kept_out), (Cause.MISSED, grid.mostly_missing())):
        for number, cells in _largest_by_room(mask, labels, cspace.resolution).items():
            area = grid.area(len(cells) * SAMPLES_PER_CELL)
            found.setdefault(number, []).append(LeftOut(area, place_of(cspace, cells), cause))
    return {number: sorted(parts, key=lambda part: -part.area) for number, parts in found.items()}


def _largest_by_room(
    mask: np.ndarray, labels: np.ndarray, resolution: float
) -> dict[int, np.ndarray]:
    largest, labels = {}, labels * mask
    for number, window in enumerate(ndimage.find_objects(labels), start=1):
        if window:
            pieces, _ = ndimage.label(labels[window] == number)
            sizes = np.bincount(pieces.ravel())[1:]
            if sizes.max() * resolution**2 >= LEAST_PART:
                corner = (window[1].start, window[0].start)
                largest[number] = cells_in(pieces == sizes.argmax() + 1) + corner
    return largest

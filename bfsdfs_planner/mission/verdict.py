"""The one rule for whether a coverage job is complete, for every algorithm and shape of robot.

Once the robot has done all that it can, only uncovered floor where its body would fit counts
against it. That leaves out corners, strips along walls, and the floor under and just beside a thing
that stands there, or at a drop. Floor that does count makes the job incomplete if the robot had
planned to cover it and was kept from it, or if it is as large as a room.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, distance

from ..coverage.grid import CoverageGrid
from ..coverage.left_out import (
    LARGEST_THING,
    ROOM_AREA,
    Cause,
    LeftOut,
    Patch,
    beside_robot,
    mask_of,
    with_causes,
)
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.fields import distance_field, field_value
from ..cspace.masks import cells_in, grown, widened
from ..model.geometry import fill_polygon, nearest_cell
from ..model.robot import Robot
from ..support.limits import MAX_CLEARANCE
from ..support.reasons import Reason
from .blockages import Blockage
from .outcome import Outcome, State
from .record import AREA, MIN_PATCH_AREA, MISSING, CoverageRecord

MAX_RIM_AREA = 0.5  # m²
MAX_GLIMPSED_SHARE = 0.1  # of a job's floor, that may be left among streaks of unknown cells
OUTLINE_GAP = 0.2  # metres between two echoes of the same thing
MOSTLY = 0.6  # of the floor under the body that must be uncovered, for a place to count
MAX_EXPLAINED = 20  # patches whose obstacle is looked for


@dataclass(frozen=True)
class RoomsLeft(Reason):
    parts: tuple[LeftOut, ...]

    def __str__(self) -> str:
        largest, *others = self.parts
        more = f"; and {len(others)} more part(s) as large as a room" if others else ""
        return f"it left {largest}{more}"


@dataclass(frozen=True, eq=False)
class Verdict:
    outcome: Outcome
    skipped: list[Patch]  # those that were planned but are not covered, each with its cause


@dataclass(frozen=True, eq=False)
class _Obstacles:
    """Where the robot has met something that the map lacks, in the cells of the job's grid."""

    things: np.ndarray  # the floor under them
    near_things: np.ndarray  # the same, with the floor within the body's width of them
    near_drops: np.ndarray

    @staticmethod
    def of(marks: np.ndarray, cspace: ConfigurationSpace, robot: Robot) -> "_Obstacles":
        def cells_of(kind: np.ndarray) -> np.ndarray:
            return _cells_under(marks["at"][kind], cspace)

        walls, width = _walls(cspace), math.ceil(2 * _half_width(robot) / cspace.resolution)
        seen, felt = cells_of(~marks["is_felt"]), cells_of(marks["is_felt"] & ~marks["is_drop"])
        things = _things(seen, felt, walls, width, cspace.resolution)
        near_drops = grown(cells_of(marks["is_drop"]), width, ~walls)
        return _Obstacles(things, grown(things, width, ~walls), near_drops)


def judge(
    record: CoverageRecord,
    marks: np.ndarray,
    robot: Robot,
    blockage_before: Callable[[Patch], Blockage | None],
) -> Verdict:
    """For a robot that has done all that it can. `marks` are those of all that stands there."""
    obstacles = _Obstacles.of(marks, record.grid.cspace, robot)
    kept_from, rooms = _floor_owed(record, obstacles, robot)
    outcome = Outcome(State.INCOMPLETE if kept_from.any() else State.COMPLETE)
    if rooms:
        parts = tuple(room.left_out() for room in with_causes(record.grid, rooms))
        outcome = Outcome.incomplete(RoomsLeft(parts))

    skipped = []
    for index, patch in enumerate(record.skipped_patches()):
        blockage = blockage_before(patch) if index < MAX_EXPLAINED else None
        column, row = patch.centre
        is_owed = patch.under(kept_from[record.window]).any()
        at_drops = patch.under(obstacles.near_drops[record.window]).sum()
        if at_drops > patch.under(obstacles.near_things[record.window]).sum():
            cause = Cause.DROP
        elif obstacles.near_things[record.window][row, column] and not is_owed:
            cause = Cause.UNDER_A_THING
        else:
            cause = Cause.BLOCKED if blockage else Cause.NOT_REACHED
        skipped.append(replace(patch, cause=cause, blocked_at=blockage.at if blockage else None))
    return Verdict(outcome, skipped)


def skipped_so_far(record: CoverageRecord, marks: np.ndarray, robot: Robot) -> list[Patch]:
    """The patches that are planned but not covered: NOT_YET, or UNDER_A_THING of these marks."""
    patches = record.skipped_patches()
    if not len(marks):
        return patches
    near_things = _Obstacles.of(marks, record.grid.cspace, robot).near_things[record.window]
    return [
        replace(patch, cause=Cause.UNDER_A_THING)
        if patch.areas[~patch.under(near_things)].sum() < MIN_PATCH_AREA
        else patch
        for patch in patches
    ]


def _floor_owed(
    record: CoverageRecord, obstacles: _Obstacles, robot: Robot
) -> tuple[np.ndarray, list[Patch]]:
    """The planned floor that the robot was kept from, and all other parts as large as a room."""
    grid, cspace = record.grid, record.grid.cspace
    cell_area, radius = cspace.resolution**2, _half_width(robot) / cspace.resolution
    walls = _walls(cspace)
    unknown = ~(walls | cspace.floor())
    covered, planned, undone = _floor_of(record)
    undone &= ~(walls | obstacles.things)

    # Label the parts of the undone floor in which the body would fit.
    fits = undone & ~(obstacles.near_things | obstacles.near_drops) & _fits(walls, radius)
    # A few unknown cells don't make a room any smaller, though the robot can't drive on them.
    fits &= _share(undone, radius) >= MOSTLY * _share(undone | covered | unknown, radius)
    labels = ndimage.label(_under_body(fits, radius) & ~walls)[0] * undone

    def areas(mask: np.ndarray) -> np.ndarray:
        """The m² of the mask in each part, by the part's label."""
        return np.bincount(labels[mask & (labels > 0)], minlength=labels.max() + 1) * cell_area

    # The rim of a corner that no plan takes in may hold a few cells that the steering has missed.
    is_planned = areas(planned) > np.minimum(areas(undone) / 2, MAX_RIM_AREA)
    # What the map has as floor beyond a drop is a stairwell, unless it is too large for one.
    is_stairwell = areas(obstacles.near_drops) > areas(obstacles.near_things)
    is_stairwell &= areas(undone) <= LARGEST_THING
    joined_areas = areas(_joined(grid, walls, unknown))
    is_room = (joined_areas >= ROOM_AREA) & ~is_planned & ~is_stairwell

    # Most maps have a few fans of rays through doors and windows. Those are not rooms yet.
    floor_area = np.count_nonzero(covered | undone) * cell_area
    are_only_glimpses = joined_areas[is_room].sum() < MAX_GLIMPSED_SHARE * floor_area
    room_radius = _radius_to_get_out(robot) / cspace.resolution
    fits &= _fits(walls | unknown if are_only_glimpses else walls, room_radius)
    is_room &= areas(_under_body(fits, room_radius)) >= ROOM_AREA

    rooms = [_room(grid, labels == label) for label in np.argsort(-joined_areas) if is_room[label]]
    kept_from = (is_planned & ~is_stairwell)[labels] if covered.any() else planned
    return kept_from, rooms


def _walls(cspace: ConfigurationSpace) -> np.ndarray:
    """No floor is owed in or behind a keep-out area, so that counts as a wall."""
    return cspace.walls() if cspace.kept_out is None else cspace.walls() | cspace.kept_out


def _half_width(robot: Robot) -> float:
    """The body is taken to be a circle that is as wide as it is, with its margin."""
    return float(min(np.ptp(robot.outline, axis=0).min() / 2, robot.radius) + robot.safety_margin)


def _radius_to_get_out(robot: Robot) -> float:
    """A robot that may not reverse fits into a room only if it can turn round there."""
    if robot.is_round or robot.allow_reverse:
        return _half_width(robot)
    return robot.clearance + robot.turning_radius


def _fits(blocked: np.ndarray, radius: float) -> np.ndarray:
    """Where the centre of a circle can be. The radius is in cells, as in the next two."""
    radius = min(radius, MAX_CLEARANCE)
    return distance_field(~blocked, radius) >= field_value(radius)


def _under_body(centres: np.ndarray, radius: float) -> np.ndarray:
    return ndimage.maximum_filter(centres, 2 * math.floor(radius) + 1)


def _share(mask: np.ndarray, radius: float) -> np.ndarray:
    """For each cell, the share of the floor under a body there that is in the mask."""
    side = 2 * math.floor(radius) + 1
    return ndimage.uniform_filter(mask.astype(np.float32), side, mode="constant")


def _room(grid: CoverageGrid, mask: np.ndarray) -> Patch:
    cells = cells_in(mask)
    cause = Cause.MISSED if (grid.coverable[mask] > 0).mean() > MOSTLY else Cause.CLOSED_OFF
    return Patch(grid.cspace.frame, cells, np.full(len(cells), grid.cspace.resolution**2), cause)


def _floor_of(record: CoverageRecord) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that are covered; that were planned but are not; and all that are not."""
    grid, window, lost = record.grid, record.window, record.lost
    asked, missing, planned = (np.zeros(grid.cspace.shape, dtype=bool) for _ in range(3))
    asked[window] = record.asked > 0
    missing[window] = 2 * record.missing > record.asked
    planned[window] = missing[window] & ~record.waived

    is_done = 2 * lost[:, MISSING] <= lost[:, AREA]
    covered = (asked & ~missing) | _cells_under(lost[is_done, :2], grid.cspace)
    planned |= _cells_under(lost[~is_done, :2], grid.cspace)
    out_of_reach = grid.floor() & ~(covered | beside_robot(grid))
    return covered, planned, missing | planned | out_of_reach


def _cells_under(points: np.ndarray, cspace: ConfigurationSpace) -> np.ndarray:
    """Points off the map fall on the ring round it, which is a wall."""
    cells = nearest_cell(cspace.frame.to_cells(points))
    return mask_of(cells.clip(0, np.array(cspace.shape[::-1]) - 1), cspace.shape)


def _joined(grid: CoverageGrid, walls: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The floor that is joined to the robot's own, by however narrow a gap.

    A thin streak of unknown cells does not part two floors, unless it is a hole in a wall.
    """
    anywhere = np.ones_like(walls)
    floor = ~(walls | unknown)
    streaks = unknown & grown(floor, 1, anywhere) & ~grown(walls, 1, anywhere)
    labels, _ = ndimage.label(floor | streaks)
    return np.isin(labels, np.unique(labels[grid.region & floor]))


def _things(
    seen: np.ndarray, felt: np.ndarray, walls: np.ndarray, body_width: int, resolution: float
) -> np.ndarray:
    """The marks, and the floor under the things whose outlines they are.

    A low thing is felt only here and there, until the robot fits between no two of the marks.
    """
    things, clear_of_walls = seen | felt, ~grown(walls, 1, np.ones_like(walls))
    outlines = things & clear_of_walls
    joined = grown(outlines, math.ceil(OUTLINE_GAP / 2 / resolution), ~walls)
    joined |= grown(felt & clear_of_walls, body_width // 2 + 1, ~walls)
    labels, _ = ndimage.label(joined, np.ones((3, 3)))
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        # A mirror image stays within twice the outline's own size.
        box = widened(box, 2 * max(labels[box].shape), labels.shape)
        outline = cells_in((labels[box] == label) & outlines[box])
        hull = _hull(outline)
        # Of a box in a corner only two sides are seen. The other two are their mirror image.
        gaps = distance.cdist(hull.points[hull.vertices], hull.points[hull.vertices])
        ends = hull.vertices[list(np.unravel_index(gaps.argmax(), gaps.shape))]
        whole = _hull(np.vstack([outline, hull.points[ends].sum(axis=0) - outline]))
        for guess, largest in ((hull, LARGEST_THING), (whole, ROOM_AREA)):
            if guess.volume * resolution**2 <= largest:
                things[box] |= fill_polygon(guess.points[guess.vertices], things[box].shape)
    return things


def _hull(cells: np.ndarray) -> ConvexHull:
    """Each cell is taken as a small square, so that even a single one has a hull."""
    corners = 0.25 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return ConvexHull((cells[:, None] + corners).reshape(-1, 2))

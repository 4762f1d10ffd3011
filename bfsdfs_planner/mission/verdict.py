"""The one rule for whether a coverage job is complete, for every algorithm and shape of robot.

Once the robot has done all that it can, only uncovered floor where its body would fit counts
against it. That leaves out corners, strips along walls, and the floor under and just beside a thing
that stands there. Such floor makes the job incomplete if the robot had planned to cover it and was
kept from it, or if it is as large as a room.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, distance

from ..coverage.grid import CoverageGrid
from ..coverage.left_out import Cause, LeftOut, beside_robot, place_of, with_causes
from ..cspace.fields import distance_field, field_value
from ..cspace.masks import cells_in, grown
from ..model.geometry import fill_polygon, nearest_cell
from ..model.robot import Robot
from ..support.limits import MAX_CLEARANCE
from ..support.reasons import Reason
from .coverage_map import CoverageMap
from .outcome import Outcome, State

ROOM_AREA = 2.0  # m²
MAX_RIM_AREA = 0.5  # m²
MAX_GLIMPSED_SHARE = 0.1  # of a job's floor, that may be left among streaks of unknown cells
LARGEST_THING = 4.5  # m², a double bed; echoes round more floor than this are a fence
OUTLINE_GAP = 0.2  # metres between two echoes of the same thing
MOSTLY = 0.6  # of the floor under the body that must be uncovered, for a place to count
EIGHT_WAYS = np.ones((3, 3), dtype=bool)


@dataclass(frozen=True)
class RoomsLeft(Reason):
    parts: tuple[LeftOut, ...]

    def __str__(self) -> str:
        largest, *others = self.parts
        more = f"; and {len(others)} more part(s) as large as a room" if others else ""
        return f"it left {largest}{more}"


@dataclass(frozen=True, eq=False)
class Verdict:
    """The masks have the cells of the coverage map's configuration space."""

    kept_from: np.ndarray  # planned floor that an obstacle or a shut door has kept the robot from
    rooms_left: list[LeftOut]  # any other parts as large as a room, largest first
    near_things: np.ndarray  # under something that the map lacks, or within the body's width of it

    @property
    def outcome(self) -> Outcome:
        if self.rooms_left:
            return Outcome.incomplete(RoomsLeft(tuple(self.rooms_left)))
        return Outcome(State.INCOMPLETE if self.kept_from.any() else State.COMPLETE)


def judge(
    coverage: CoverageMap, grid: CoverageGrid | None, obstacles: np.ndarray, robot: Robot
) -> Verdict:
    """`obstacles` are the echoes of what has held the robot up. With no grid, all is cut off."""
    cspace = coverage.cspace
    walls = cspace.walls() if cspace.kept_out is None else cspace.walls() | cspace.kept_out
    unknown = ~(walls | cspace.floor())
    covered, planned, undone = _floor_of(coverage, grid)
    things = _things(_cells_under(coverage, obstacles), walls, cspace.resolution)
    undone &= ~(walls | things)

    radius = _half_width(robot) / cspace.resolution
    near_things = grown(things, math.ceil(2 * radius), ~walls)
    fits = undone & ~near_things & _fits(walls, radius)
    # A few unknown cells don't make a room any smaller, though the robot can't drive on them.
    fits &= _share(undone, radius) >= MOSTLY * _share(undone | covered | unknown, radius)
    labels = ndimage.label(_under_body(fits, radius) & ~walls)[0] * undone

    def areas(mask: np.ndarray) -> np.ndarray:
        """The m² of the mask in each part, by the part's label."""
        cells = np.bincount(labels[mask & (labels > 0)], minlength=labels.max() + 1)
        return cells * cspace.resolution**2

    # The rim of a corner that no plan takes in may hold a few cells that the steering has missed.
    is_planned = areas(planned) > np.minimum(areas(undone) / 2, MAX_RIM_AREA)
    joined_areas = areas(_joined(grid, walls, unknown))
    is_room = (joined_areas >= ROOM_AREA) & ~is_planned

    # Most maps have a few fans of rays through doors and windows. Those are not rooms yet.
    floor_area = np.count_nonzero(covered | undone) * cspace.resolution**2
    are_only_glimpses = joined_areas[is_room].sum() < MAX_GLIMPSED_SHARE * floor_area
    room_radius = _radius_to_get_out(robot) / cspace.resolution
    fits &= _fits(walls | unknown if are_only_glimpses else walls, room_radius)
    is_room &= areas(_under_body(fits, room_radius)) >= ROOM_AREA

    rooms = [cells_in(labels == label) for label in np.argsort(-joined_areas) if is_room[label]]
    return Verdict(
        kept_from=is_planned[labels] if covered.any() else planned,
        rooms_left=_with_causes(grid, rooms) if grid else [],
        near_things=near_things,
    )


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


def _with_causes(grid: CoverageGrid, parts: list[np.ndarray]) -> list[LeftOut]:
    found = with_causes(grid, parts)
    for index, cells in enumerate(parts):
        if (grid.coverable[cells[:, 1], cells[:, 0]] > 0).mean() > MOSTLY:
            found[index] = LeftOut(found[index].area, place_of(grid.cspace, cells), Cause.MISSED)
    return found


def _floor_of(
    coverage: CoverageMap, grid: CoverageGrid | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that are covered; that were planned but are not; and all that are not."""
    asked, missing, planned = (np.zeros(coverage.cspace.shape, dtype=bool) for _ in range(3))
    asked[coverage.window] = coverage.asked > 0
    missing[coverage.window] = 2 * coverage.missing > coverage.asked
    planned[coverage.window] = missing[coverage.window] & ~coverage.waived

    lost = coverage.lost
    is_done = 2 * lost[:, 3] <= lost[:, 2]
    covered = (asked & ~missing) | _cells_under(coverage, lost[is_done, :2])
    planned |= _cells_under(coverage, lost[~is_done, :2])
    undone = missing | planned
    if grid:
        undone |= grid.floor() & ~(covered | beside_robot(grid))
    return covered, planned, undone


def _cells_under(coverage: CoverageMap, points: np.ndarray) -> np.ndarray:
    """Points off the map fall on the ring round it, which is a wall."""
    mask = np.zeros(coverage.cspace.shape, dtype=bool)
    cells = nearest_cell(coverage.cspace.frame.to_cells(points))
    columns, rows = cells.clip(0, np.array(mask.shape[::-1]) - 1).T
    mask[rows, columns] = True
    return mask


def _joined(grid: CoverageGrid | None, walls: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The floor that is joined to the robot's own, by however narrow a gap.

    A thin streak of unknown cells does not part two floors, unless it is a hole in a wall.
    """
    if grid is None:
        return np.zeros_like(walls)
    anywhere = np.ones_like(walls)
    floor = ~(walls | unknown)
    streaks = unknown & grown(floor, 1, anywhere) & ~grown(walls, 1, anywhere)
    labels, _ = ndimage.label(floor | streaks)
    return np.isin(labels, np.unique(labels[grid.region & floor]))


def _things(echoes: np.ndarray, walls: np.ndarray, resolution: float) -> np.ndarray:
    """The echoes, and the floor under the things whose outlines they are."""
    things = echoes.copy()
    outlines = echoes & ~grown(walls, 1, np.ones_like(walls))
    reach = math.ceil(OUTLINE_GAP / 2 / resolution)
    labels, _ = ndimage.label(grown(outlines, reach, ~walls), EIGHT_WAYS)
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        seen = cells_in((labels[box] == label) & outlines[box]) + (box[1].start, box[0].start)
        hull = _hull(seen)
        # Of a box in a corner only two sides are seen. The other two are their mirror image.
        gaps = distance.cdist(hull.points[hull.vertices], hull.points[hull.vertices])
        ends = hull.vertices[list(np.unravel_index(gaps.argmax(), gaps.shape))]
        whole = _hull(np.vstack([seen, hull.points[ends].sum(axis=0) - seen]))
        for guess, largest in ((hull, LARGEST_THING), (whole, ROOM_AREA)):
            if guess.volume * resolution**2 <= largest:
                things |= fill_polygon(guess.points[guess.vertices], things.shape)
    return things


def _hull(cells: np.ndarray) -> ConvexHull:
    """Each cell is taken as a small square, so that even a single one has a hull."""
    corners = 0.25 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return ConvexHull((cells[:, None] + corners).reshape(-1, 2))

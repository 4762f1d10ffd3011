"""What stands on the floor but not on the map, for planning round it."""

import math
from collections import deque

import numpy as np

from .._kernels import nearest_within
from ..control.body import Body
from ..control.poses import inverse
from ..control.robot_state import RobotState
from ..model.geometry import Point, Pose, nearest_cell, placed
from ..model.gridmap import OCCUPIED, GridMap

SAME_SPOT = 0.05  # metres between an echo and the mark that it confirms
SAME_OBSTACLE_DISTANCE = 0.12  # metres; a new mark this near one that is in the way is part of it
SAME_ROBOT_DISTANCE = 0.2  # metres by which the pose of a parked robot may wander
CLEARING_MARGIN = 0.1  # metres that a ray must go past a mark to clear it
MIN_STANDING_TIME = 1.0  # seconds in one place; what moves on sooner is not planned round
TRANSIENT_MARK_LIFETIME = 5.0  # seconds after which a mark that was only glimpsed is dropped
NEIGHBOUR_LIFETIME = 3.0  # the same, on a robot that would give way; enough to plan round it
BLOCKING_RADIUS = 1.5  # metres round a blocked robot in which standing things are in the way
FELT_THING_SIZE = 1.0  # metres round a bump, within which earlier ones were of the same thing
FIRST_GUESS = 0.45  # the share of the leading edge that a first bump marks
GOING_ROUND = 0.3  # metres from that edge, within which an earlier bump shows where the thing is
TRAIL_STEP, TRAIL_LENGTH = 0.05, 20_000  # metres between the poses of the trail, and their number
APPROACH = 0.3  # metres before and after a bump, that prove no way to be free
TRAIL_SLACK = 0.035  # metres by which a robot strays from its course, or a mark from its cell

MARK = np.dtype(
    [
        ("at", float, 2),  # in the map's frame
        ("since", float),  # when it was first seen
        ("seen", float),  # and when last; of a felt mark, until when it counts as seen
        ("is_in_the_way", bool),  # it has held the robot up, so plans keep clear of it
        ("is_felt", bool),  # the scanner never saw it, so the scanner can't clear it
        ("is_drop", bool),  # a cliff sensor has felt it
    ]
)


class Obstacles:
    """A mark stays until the scanner sees through it. `cleared` counts those in the way.

    What the robot has felt stays for the whole job. A task that has nothing else left to try may
    feel for it again after a while, but never for a drop.
    """

    def __init__(self) -> None:
        self.cleared = 0
        self._marks = np.empty(0, dtype=MARK)
        self._robots = np.empty(0, dtype=MARK)  # those of its fleet that will not move
        self._parked = self._neighbours = np.empty((0, 3))
        self._scanned_at: float | None = None
        self._trail: deque[Pose] = deque(maxlen=TRAIL_LENGTH)  # where the robot has got through
        self._last_pose: Pose = (math.inf, math.inf, 0.0)
        self._next_step = TRAIL_STEP  # metres from that pose, at which the trail goes on

    @property
    def in_the_way(self) -> np.ndarray:
        return np.concatenate([self._marks[self._marks["is_in_the_way"]], self._robots])

    @property
    def standing(self) -> np.ndarray:
        """The places of the marks that are worth showing."""
        return self.things["at"]

    @property
    def standing_marks(self) -> np.ndarray:
        return np.concatenate([self.things, self._robots])

    @property
    def things(self) -> np.ndarray:
        """The marks of all that stands there, but for the robots of a fleet."""
        marks = self._marks
        return marks[marks["is_in_the_way"] | _is_standing(marks)]

    def set_robots(self, parked: np.ndarray, neighbours: np.ndarray, now: float) -> None:
        """The other robots of a fleet, as discs x, y, radius.

        Plans keep clear of those that are parked. The others will give way, so their echoes are
        not taken for things.
        """
        self._neighbours = neighbours
        if np.array_equal(parked, self._parked):
            return
        old, new = self._robots, robot_marks(parked, now)
        nearest = nearest_within(new["at"], old["at"], SAME_ROBOT_DISTANCE)
        new["since"] = np.append(old["since"], now)[nearest]
        self.cleared += int((nearest_within(old["at"], new["at"], SAME_ROBOT_DISTANCE) < 0).any())
        self._parked, self._robots = parked, new

    def follow(self, pose: Pose, body: Body, now: float) -> None:
        """Note where the robot gets through. An old bump that it drives onto is out of the way."""
        if math.dist(pose[:2], self._last_pose[:2]) < self._next_step:
            return
        self._trail.append(pose)
        self._last_pose, self._next_step = pose, TRAIL_STEP
        marks = self._marks
        old = np.flatnonzero(marks["is_felt"] & marks["is_in_the_way"] & (marks["seen"] < now))
        if len(old):
            marks["is_in_the_way"][old] = body.gaps_from(pose, marks["at"][old]) > TRAIL_SLACK

    def watch(self, robot: RobotState, now: float) -> None:
        """Take in the newest scan, if there is one."""
        view, echoes = robot.view, robot.newly_unmapped
        if view is None or view.time == self._scanned_at:
            return
        self._scanned_at = view.time
        if not len(self._marks) + len(echoes):
            return
        marks, echoes = self._marks, placed(robot.correction, echoes)
        echoes = echoes[~self._are_on_neighbours(echoes)]
        is_seen = nearest_within(marks["at"], echoes, SAME_SPOT) >= 0
        is_seen &= ~marks["is_felt"]
        marks["seen"][is_seen] = now
        beyond = view.beyond(placed(inverse(robot.correction), marks["at"]))
        is_gone = (beyond > CLEARING_MARGIN) & ~is_seen
        is_gone |= self._are_on_neighbours(marks["at"]) & (now - marks["seen"] > NEIGHBOUR_LIFETIME)
        is_gone &= ~marks["is_felt"]
        self.cleared += int(np.count_nonzero(is_gone & marks["is_in_the_way"]))
        is_lasting = marks["is_in_the_way"] | _is_standing(marks)
        self._marks = marks = marks[
            ~is_gone & (is_lasting | (now - marks["seen"] < TRANSIENT_MARK_LIFETIME))
        ]

        unmarked = echoes[nearest_within(echoes, marks["at"], SAME_SPOT * 0.6) < 0]
        if len(unmarked):
            new = _marks_at(unmarked, now)
            known = marks[marks["is_in_the_way"] & ~marks["is_felt"]]
            nearest = nearest_within(unmarked, known["at"], SAME_OBSTACLE_DISTANCE)
            new["is_in_the_way"] = nearest >= 0
            new["since"] = np.append(known["since"], now)[nearest]
            self._marks = np.concatenate([marks, new])

    def _are_on_neighbours(self, points: np.ndarray) -> np.ndarray:
        x, y, radii = self._neighbours.T
        return np.asarray((np.hypot(points[:, :1] - x, points[:, 1:] - y) < radii).any(axis=1))

    def age_along(self, path: np.ndarray, radius: float, now: float) -> float:
        """For how long the oldest thing within a radius of the path has stood there."""
        marks = self._marks[nearest_within(self._marks["at"], path, radius) >= 0]
        return float(now - marks["since"].min(initial=now))

    def hold_up(self, pose: Point, path: np.ndarray, radius: float) -> None:
        """The robot is blocked. What lies on its path, or stands near it, is in the way."""
        marks = self._marks
        is_near = np.hypot(*(marks["at"] - pose[:2]).T) < BLOCKING_RADIUS
        is_on_path = nearest_within(marks["at"], path, radius) >= 0
        marks["is_in_the_way"] |= (is_on_path | (is_near & _is_standing(marks))) & ~marks["is_felt"]

    def add(self, points: np.ndarray, now: float) -> None:
        """Put marks in the way that `watch` would not."""
        new = _marks_at(points, now)
        new["is_in_the_way"] = True
        nearest = nearest_within(points, self._marks["at"], SAME_OBSTACLE_DISTANCE)
        new["since"] = np.append(self._marks["since"], now)[nearest]
        self._marks = np.concatenate([self._marks, new])

    def add_bump(self, edge: np.ndarray, now: float, sure_for: float) -> None:
        """The thing is somewhere along the robot's leading edge.

        To mark all of that would close gaps beside it. So at first only a part is marked. For a
        robot that is going round a thing, that is the part toward it, and otherwise the middle.
        """
        marks = self._marks
        felt = marks["at"][marks["is_felt"] & ~marks["is_drop"] & (marks["seen"] >= now)]
        nearest = nearest_within(edge, felt, GOING_ROUND)
        known = felt[nearest[nearest >= 0]]
        toward = (known if len(known) else edge).mean(axis=0)
        by_distance = np.argsort(np.hypot(*(edge - toward).T))
        part = edge[by_distance[: math.ceil(FIRST_GUESS * len(edge))]]
        is_repeat = (nearest_within(part, felt, SAME_SPOT) >= 0).all()
        self.add_felt(edge if is_repeat else part, now, sure_for)
        while self._trail and math.dist(self._trail[-1][:2], self._last_pose[:2]) < APPROACH:
            self._trail.pop()
        self._next_step = APPROACH

    def add_felt(self, points: np.ndarray, now: float, sure_for: float) -> None:
        """One touch confirms the whole thing, so that it need not be felt all round again.

        The longer that it has stood there, the longer it is until the next try.
        """
        new = _marks_at(points, now)
        new["is_in_the_way"] = new["is_felt"] = True
        self._marks = marks = np.concatenate([self._marks, new])
        is_near = nearest_within(marks["at"], points, FELT_THING_SIZE) >= 0
        same = is_near & marks["is_felt"] & ~marks["is_drop"]
        since = marks["since"][same].min(initial=now)
        marks["since"][same], marks["seen"][same] = since, now + max(sure_for, 2 * (now - since))

    def add_drop(self, points: np.ndarray) -> None:
        """A drop has always been there and always will be, so nothing waits for it to leave."""
        new = _marks_at(points, -math.inf)
        new["seen"] = math.inf
        new["is_in_the_way"] = new["is_felt"] = new["is_drop"] = True
        self._marks = np.concatenate([self._marks, new])

    def clear_trail(self, clearance: float) -> bool:
        """Move bumps sideways off the robot's trail. Returns whether any were on it.

        A bump's marks are a guess. They may close the very gap through which the robot has come.
        """
        marks, trail = self._marks, np.reshape(self._trail, (-1, 3))
        bumps = np.flatnonzero(marks["is_felt"] & marks["is_in_the_way"] & ~marks["is_drop"])
        points, width = marks["at"][bumps], clearance + TRAIL_SLACK
        if (nearest_within(points, trail[:, :2], clearance - TRAIL_SLACK) < 0).all():
            return False
        nearest = nearest_within(points, trail[:, :2], width)
        bumps, points, poses = (
            bumps[nearest >= 0],
            points[nearest >= 0],
            trail[nearest[nearest >= 0]],
        )
        left = np.column_stack([-np.sin(poses[:, 2]), np.cos(poses[:, 2])])
        offsets = ((points - poses[:, :2]) * left).sum(axis=1)
        marks["at"][bumps] += (np.copysign(width, offsets) - offsets)[:, None] * left
        is_on_other_pass = nearest_within(marks["at"][bumps], trail[:, :2], clearance) >= 0
        marks["is_in_the_way"][bumps[is_on_other_pass]] = False
        return True

    def forget_what_was_seen(self) -> None:
        self._marks = self._marks[self._marks["is_felt"]]


def with_obstacles(grid_map: GridMap, points: np.ndarray) -> GridMap:
    """The map with the cells under the points occupied."""
    cells = grid_map.cells.copy()
    under = nearest_cell(grid_map.frame.to_cells(points))[:, ::-1]
    rows, columns = under[((under >= 0) & (under < cells.shape)).all(axis=1)].T
    cells[rows, columns] = OCCUPIED
    return GridMap(cells, grid_map.resolution, grid_map.origin)


def grid_of_points(points: np.ndarray) -> GridMap:
    """A grid just large enough to show the points as occupied cells."""
    low = points.min(axis=0) - SAME_SPOT
    columns, rows = ((points.max(axis=0) - low) / SAME_SPOT).astype(int) + 2
    return with_obstacles(GridMap(np.zeros((rows, columns), np.int8), SAME_SPOT, (*low, 0)), points)


def robot_marks(discs: np.ndarray, now: float) -> np.ndarray:
    """Marks that fill discs x, y, radius. No scan is needed to keep them."""
    rings = [np.empty((0, 2))]
    for x, y, radius in discs.tolist():
        for ring in np.arange(radius, 0, -2 * SAME_SPOT):
            angles = np.linspace(0, math.tau, math.ceil(math.tau * ring / SAME_SPOT) + 1)
            rings.append((x, y) + ring * np.column_stack([np.cos(angles), np.sin(angles)]))
    marks = _marks_at(np.vstack(rings), now)
    marks["seen"], marks["is_in_the_way"] = math.inf, True
    return marks


def _marks_at(points: np.ndarray, time: float) -> np.ndarray:
    marks = np.zeros(len(points), dtype=MARK)
    marks["at"], marks["since"], marks["seen"] = points, time, time
    return marks


def _is_standing(marks: np.ndarray) -> np.ndarray:
    return marks["seen"] - marks["since"] >= MIN_STANDING_TIME

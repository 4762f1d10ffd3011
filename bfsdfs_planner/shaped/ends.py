"""The poses at which a search may begin for the start that was asked for, and what they reach."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .._kernels import BodyChecker, Cancel, Vehicle, tool_places, ways_to_room
from ..cspace.endpoints import extent, locate
from ..errors import StartOccupied, StartOutsideMap
from ..model.geometry import Point, describe, wrap
from ..model.path import subdivided
from ..search.query import stop_if_cancelled
from .space import BodySpace

HEADINGS = 32  # that are tried where none is given
GAP_STEP = 0.1  # cells; a start's gap to the obstacles is measured in such steps
MAX_PENETRATION = 0.06  # metres that a body may seem to be in an obstacle, as localisation errs
SPARE_CLEARANCE = 0.3  # cells over the margin, at which a way out ends if it can
TURNING_CLEARANCE = 0.5  # cells over the margin, from which a search's own turns have room
MARGIN_SLACK = 0.05  # cells; plus half the planning stride, it is within the safety check's slack
LEAD_OUT_RANGE = 2.0  # metres, beyond a whole turn, in which to look for a way out
MOST_WAYS, MOST_WAY_OUT_NODES = 64, 100_000
KEEPOUT_WAYS = 1000  # that are looked at, as the cheapest may all cross the area
NEARLY_SHORTEST = 1.25  # times the cost of the cheapest way out of a keep-out area
HEADING_STEP = math.tau / 32  # between the headings that `tool_places` has
SAME_POSE = 1e-3  # cells plus radians by which two poses may differ and count as one


@dataclass(frozen=True)
class Ends:
    """A choice of poses, best first. `ways[i]` leads from the exact pose to `poses[i]`.

    Those ways lack the margin; where nothing does, there are none.
    """

    poses: np.ndarray
    costs: np.ndarray
    ways: tuple[np.ndarray, ...] = ()

    @staticmethod
    def at(poses: np.ndarray) -> "Ends":
        poses = np.atleast_2d(poses)
        return Ends(poses, np.zeros(len(poses)))

    @staticmethod
    def nearest_first(poses: np.ndarray, to: np.ndarray) -> "Ends":
        return Ends.at(poses[np.argsort(np.hypot(*(poses[:, :2] - to[:2]).T))])

    def way(self, index: int) -> np.ndarray:
        return self.ways[index] if self.ways else self.poses[index : index + 1]

    def way_to(self, pose: np.ndarray) -> np.ndarray:
        """The way to the one of these poses that an algorithm has chosen."""
        return self.way(self.index_of(pose))

    def index_of(self, pose: np.ndarray) -> int:
        return int(self._gaps(pose).argmin())

    def includes(self, pose: np.ndarray) -> bool:
        return bool(self._gaps(pose).min() <= SAME_POSE)

    def _gaps(self, pose: np.ndarray) -> np.ndarray:
        dx, dy, turns = (self.poses - pose).T
        return np.hypot(dx, dy) + np.abs(wrap(turns))


def place_body(
    space: BodySpace, start: Point, toward: Point | None, cancel: Cancel
) -> tuple[BodySpace, Ends]:
    """The space to plan in, and the poses that keep the margin from which a plan can set off.

    As for a round robot, unknown floor under the body counts as free where only that is in the way.
    """
    if locate(space.cspace, start)[1] is None:
        raise StartOutsideMap(
            f"the start {describe(start)} is outside the map; {extent(space.cspace)}"
        )
    poses = poses_at(space, start, toward)
    ends = leave(space, poses, cancel)
    if ends is None:
        cleared = space.with_floor_under(poses[0])
        if cleared is not space and (ends := leave(cleared, poses[:1], cancel)):
            return cleared, ends
        facing = f", facing {start[2]:.3g} rad" if len(start) == 3 else ""
        raise StartOccupied(
            f"the robot does not fit at the start {describe(start)}{facing}, or can't drive clear "
            "of the obstacles there; move it, or check footprint, safety_margin and allow_reverse"
        )
    return space, ends


def poses_at(
    space: BodySpace, point: Point, toward: Point | None, away: bool = False
) -> np.ndarray:
    """The pose that was given, in cells. Without a yaw, all round, from facing `toward` on."""
    if len(point) == 3:
        return space.to_cells(np.array([point]))
    first = 0.0
    if toward is not None and math.dist(point, toward[:2]) > 0:
        first = math.atan2(toward[1] - point[1], toward[0] - point[0]) + math.pi * away
    turns = sorted(np.arange(1 - HEADINGS // 2, HEADINGS // 2 + 1) * math.tau / HEADINGS, key=abs)
    return space.to_cells([(point[0], point[1], first + turn) for turn in turns])


def leave(space: BodySpace, poses: np.ndarray, cancel: Cancel, way: int = 1) -> Ends | None:
    """Those of the poses that keep the margin or else ways out from them; if `way` is -1, in."""
    fitting = space.checker(space.margin).fitting(poses)
    if fitting.any():
        return Ends.at(poses[fitting])
    allowed = way_out_margin(space, poses)
    if allowed is None:
        return None
    on, margin, poses = allowed
    vehicle = on.vehicle(margin)
    for room, fineness in ((SPARE_CLEARANCE, 1), (SPARE_CLEARANCE, 4), (0, 2)):
        roomy = space.checker(space.margin + room)
        if on is space:
            ways = _ways(space, vehicle, roomy, poses, way, fineness, cancel)
        else:
            ways = _ways_out_of_keepout(space, vehicle, roomy, poses, way, fineness, cancel)
        if ways := [each for each in ways if not _loses_room_again(space, each)]:
            return _ends_of(ways, vehicle, way)
    return None


def _loses_room_again(space: BodySpace, way: np.ndarray) -> bool:
    """A step may pass over room and on into the margin. The safety check would not excuse that."""
    poses = subdivided(way, GAP_STEP, GAP_STEP / space.radius)[0]
    is_out = space.checker(space.margin + SPARE_CLEARANCE - GAP_STEP).fitting(poses)
    return bool(
        is_out.any() and not space.checker(space.margin).fitting(poses[is_out.argmax() :]).all()
    )


def _ways_out_of_keepout(
    space: BodySpace,
    vehicle: Vehicle,
    roomy: BodyChecker,
    poses: np.ndarray,
    way: int,
    fineness: int,
    cancel: Cancel,
) -> list[np.ndarray]:
    """Only the shortest, so that no goal can draw the robot across the area. It may be large."""
    limits = math.inf, KEEPOUT_WAYS, MOST_WAY_OUT_NODES
    found = ways_to_room(vehicle, roomy, poses, way, space.bin_size, fineness, *limits, cancel)
    stop_if_cancelled(cancel)
    ways: list[np.ndarray] = []
    for each in found:  # the cheapest comes first
        if ways and vehicle.cost(each[::way]) > NEARLY_SHORTEST * vehicle.cost(ways[0][::way]):
            break
        if not space.enters_keepout(each):
            ways.append(each)
    return ways[:MOST_WAYS]


def ways_off_walls(
    space: BodySpace, poses: np.ndarray, most_nodes: int, cancel: Cancel
) -> Ends | None:
    """Ways to room for turning, from poses that only just keep the margin; None if not needed.

    Along a wall, any turn swings one end of the body into the margin. So these ways turn in very
    fine steps, and use a little of the margin, which the safety check allows for.
    """
    roomy = space.checker(space.margin + TURNING_CLEARANCE)
    if roomy.fitting(poses).any():
        return None
    vehicle = space.vehicle(space.margin - MARGIN_SLACK)
    for fineness in (2, 8):
        ways = _ways(space, vehicle, roomy, poses, 1, fineness, cancel, most_nodes)
        if ways:
            return _ends_of(ways, vehicle, 1)
    return None


def _ways(
    space: BodySpace,
    vehicle: Vehicle,
    roomy: BodyChecker,
    poses: np.ndarray,
    way: int,
    fineness: int,
    cancel: Cancel,
    most_nodes: int = MOST_WAY_OUT_NODES,
) -> list[np.ndarray]:
    """The cheapest short ways from the poses to where `roomy` fits."""
    whole_turn = math.tau * (space.turning + space.turning_radius)
    farthest = whole_turn + 2 * space.radius + LEAD_OUT_RANGE / space.resolution
    limits = farthest, MOST_WAYS, most_nodes
    ways = ways_to_room(vehicle, roomy, poses, way, space.bin_size, fineness, *limits, cancel)
    stop_if_cancelled(cancel)
    return ways


def _ends_of(ways: list[np.ndarray], vehicle: Vehicle, way: int) -> Ends:
    """A way costs double, so that a plan gets its margin back soon."""
    costs = np.array([2 * vehicle.cost(each[::way]) for each in ways])
    return Ends(np.array([each[-1] for each in ways]), costs, tuple(ways))


def way_out_margin(
    space: BodySpace, poses: np.ndarray
) -> tuple[BodySpace, float, np.ndarray] | None:
    """For a robot that lacks its margin: the space and the margin of a way out, and its poses.

    A body can't turn away from a wall without swinging its tail toward it. So a way out may use up
    half of the gap that it starts with. If that is next to nothing, it gets one step more.
    """
    on, gap = space, _gap(space, poses)
    if space.cspace.kept_out is not None and gap < 0:
        unmasked = space.without_keepout_under(poses)
        if (unmasked_gap := _gap(unmasked, poses)) > gap:
            on, gap = unmasked, unmasked_gap
    if gap == -math.inf:
        return None
    margin = gap if on is not space and gap == space.margin else min(gap - GAP_STEP, gap / 2)
    return on, margin, poses[on.checker(gap).fitting(poses)]


def _gap(space: BodySpace, poses: np.ndarray) -> float:
    """The largest margin, up to the robot's own, that one of the poses keeps."""
    deepest = min(max(MAX_PENETRATION / space.resolution, 1), space.outline.core_radius / 2)
    steps = np.arange(-int(deepest / GAP_STEP), math.ceil(space.margin / GAP_STEP))
    margins = [-math.inf, *(GAP_STEP * steps).tolist(), space.margin]
    kept, lacked = 0, len(margins)
    while lacked - kept > 1:
        middle = (kept + lacked) // 2
        if space.checker(margins[middle]).fitting(poses).any():
            kept = middle
        else:
            lacked = middle
    return margins[kept]


def tool_region(space: BodySpace, starts: Ends, cancel: Cancel) -> np.ndarray:
    """The cells that the tool's centre can be over, if the body is slid and turned from a start.

    No robot slides, so this is an upper bound. One that may reverse can come as near to it as it
    likes, given time. One that may not has to stay out of dead ends.
    """
    body = space.checker(space.margin)
    seeds = _on_lattice(starts.poses)
    if not body.fitting(seeds).any():  # the start is too tight for a pose on a cell's centre
        roomy = space.checker(space.margin + 1)
        vehicle, bins = space.vehicle(space.margin), space.bin_size
        ways = ways_to_room(
            vehicle, roomy, starts.poses, 1, bins, 1, math.inf, 8, MOST_WAY_OUT_NODES, cancel
        )
        seeds = _on_lattice(np.array([starts.poses[0], *(way[-1] for way in ways)]))
    region = tool_places(body, seeds, space.tool, cancel) & (space.cspace.field > 0)
    stop_if_cancelled(cancel)
    if not region.any():
        raise StartOccupied(
            "the robot can't bring its tool over any floor from the start; move it, or check "
            "footprint, tool_offset_x and tool_offset_y"
        )
    return region


def _on_lattice(poses: np.ndarray) -> np.ndarray:
    """The eight poses round each one that are on a cell's centre, and at one of the headings."""
    steps = np.array([1, 1, HEADING_STEP])
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    return ((np.floor(poses / steps)[:, None] + corners) * steps).reshape(-1, 3)

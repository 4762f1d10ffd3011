"""Routes in cells, and what is done to them on the way to poses."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import CollisionChecker, Router, corners, spaced_poses
from ..errors import InvalidSetting, NoValidPath
from ..model.geometry import XY, chained, nearest_cell
from ..model.path import Purpose
from ..support.limits import MAX_POSES
from . import arcs
from .configuration_space import ConfigurationSpace
from .endpoints import Endpoint

# An exact end that lies within the first number of cells of its cell's centre skips that centre,
# and joins the route the second number of cells farther on.
HOOK, REJOIN = 0.99, 2


@dataclass(frozen=True, eq=False)
class Route:
    """A path in the cells of a configuration space, with a `Purpose` for each segment.

    For a round robot, the points are the column and row of a polyline. For any other they have a
    yaw too, and each segment is a straight, an arc or a turn on the spot.
    """

    points: np.ndarray
    purposes: np.ndarray

    @staticmethod
    def through(points: ArrayLike, purpose: int = Purpose.TRAVEL) -> "Route":
        points = np.asarray(points, dtype=float)
        purposes = np.empty(len(points) - 1, dtype=np.uint8)
        purposes.fill(int(purpose))  # as a plain int, which numpy takes far faster than an enum
        return Route(points, purposes)

    @staticmethod
    def chain(routes: "list[Route]") -> "Route":
        """One route from several, each of which begins where the last one ends."""
        points = chained([route.points for route in routes])
        return Route(points, np.concatenate([route.purposes for route in routes]))

    def part(self, first: int, last: int) -> "Route":
        """From one point to another, both included."""
        return Route(self.points[first : last + 1], self.purposes[first:last])

    def reversed(self) -> "Route":
        return Route(self.points[::-1], self.purposes[::-1])

    def moved(self, source: ConfigurationSpace, onto: ConfigurationSpace) -> "Route":
        """The same polyline in the cells of another space."""
        return Route(onto.frame.to_cells(source.frame.to_metres(self.points)), self.purposes)

    def corners(self) -> "Route":
        """The same polyline with only the points where it turns or its purpose changes."""
        return Route(*corners(self.points, self.purposes))

    def subdivided(
        self, spacing: float, max_turn: float = math.inf, arc_spacing: float = math.inf
    ) -> "Route":
        """The same route in segments of at most `spacing`. The other limits are for poses."""
        if self.points.shape[1] == 3:
            poses, parts = arcs.subdivided(self.points, spacing, max_turn, arc_spacing)
            return Route(poses, self.purposes.repeat(parts))
        poses, purposes = spaced(self.points, self.purposes, spacing)
        return Route(poses[:, :2].copy(), purposes)


def spaced(
    points: np.ndarray, purposes: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Poses at most `spacing` apart that face the way they go, and each new segment's purpose."""
    poses, parts = spaced_poses(points, spacing, MAX_POSES)
    if poses is None:
        raise InvalidSetting(f"the plan would have over {MAX_POSES:,} poses; raise pose_spacing")
    return poses, purposes.repeat(parts)


def made_safe(cspace: ConfigurationSpace, route: Route) -> Route:
    """Replace each step that passes too near an obstacle with the short way round."""
    return rerouted(cspace.router, route, cspace.checker.unsafe_segments(route.points, strict=True))


def rerouted(router: Router, route: Route, steps: np.ndarray) -> Route:
    """The route with each of these steps, given in order, replaced by the short and safe way."""
    parts, done = [], 0
    for step in steps.tolist():
        way = router.route(route.points[step], route.points[step + 1])
        if way is None:
            raise NoValidPath("the algorithm gave a step that the robot cannot make")
        parts += [route.part(done, step), Route.through(way, route.purposes[step])]
        done = step + 1
    return Route.chain([*parts, route.part(done, len(route.purposes))])


def with_ends(
    cspace: ConfigurationSpace, route: Route, first: Endpoint, last: Endpoint | None
) -> Route:
    """Lead from the exact start into the route, and from it to any exact goal."""
    way_out = last.way[-2::-1] if last else []
    points = np.concatenate([first.way, route.points[1:], *([way_out] if way_out else [])])
    purposes = bytes([_purpose_of(first)] * (len(first.way) - 1)) + route.purposes.tobytes()
    if last:
        purposes += bytes([_purpose_of(last)] * len(way_out))
    whole = Route(*corners(points, purposes))
    return _without_hook(cspace, _without_hook(cspace, whole, 0), -1)


def _purpose_of(end: Endpoint) -> Purpose:
    return Purpose.LEAD_OUT if end.cramped else Purpose.TRAVEL


def _without_hook(cspace: ConfigurationSpace, route: Route, end: int) -> Route:
    """Skip the centre of the first or last cell: going by it would only make the robot spin."""
    inward = -1 if end else 1
    if len(route.points) < 3 or int(route.purposes[end]) != Purpose.TRAVEL:
        return route
    tip, centre, beyond = route.points[end::inward][:3].tolist()
    if math.dist(tip, centre) > HOOK or centre[0] % 1 or centre[1] % 1:
        return route
    share = min(REJOIN / math.dist(beyond, centre), 1)
    rejoin = [near + (far - near) * share for near, far in zip(centre, beyond, strict=True)]
    if not cspace.checker.is_clear(tip, rejoin):
        return route
    points, purposes = route.points.copy(), route.purposes.copy()
    points[end + inward], purposes[end] = rejoin, purposes[end + inward]
    return Route(points, purposes).corners()


def can_see(checker: CollisionChecker, eye: ArrayLike, target: XY) -> bool:
    """Whether nothing blocks the view, unless it is the cell that the target itself is on."""
    share = checker.cast_rays(eye, [target])[0]
    hit = np.asarray(eye) + (np.asarray(target) - np.asarray(eye)) * min(share + 1e-6, 1)
    return bool(share >= 1 or (nearest_cell(hit) == nearest_cell(target)).all())


def until_seen(route: Route, checker: CollisionChecker, target: XY, reach: float) -> Route | None:
    """The route as far as the first place with the target in reach and in sight; else None."""
    fine = route.subdivided(1.0)
    starts = fine.points
    steps = np.diff(starts, axis=0, append=starts[-1:])
    shares = ((target - starts) * steps).sum(axis=1) / (steps**2).sum(axis=1).clip(1e-12)
    nearest = starts + steps * shares.clip(0, 1)[:, None]
    for step in np.flatnonzero(np.hypot(*(nearest - target).T) <= reach + 1e-6):
        for eye in (starts[step], nearest[step]):
            if np.hypot(*(eye - target)) <= reach + 1e-6 and can_see(checker, eye, target):
                purposes = np.append(fine.purposes, np.uint8(Purpose.TRAVEL))[: step + 1]
                return Route(np.vstack([starts[: step + 1], eye]), purposes)
    return None

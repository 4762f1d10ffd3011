"""What is done to the path of a round robot, in cells, before it becomes a plan."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import CollisionChecker, Router, corners
from ..errors import NoValidPath
from ..model.geometry import XY, nearest_cell
from ..model.path import Path, Purpose
from .configuration_space import ConfigurationSpace
from .endpoints import Endpoint

# An exact end that lies within the first number of cells of its cell's centre skips that centre,
# and joins the route the second number of cells farther on.
MAX_END_GAP, REJOIN = 0.99, 2


def made_safe(cspace: ConfigurationSpace, route: Path) -> Path:
    """Replace each step that passes too near an obstacle with the short way round."""
    return rerouted(cspace.router, route, cspace.checker.unsafe_segments(route.poses, strict=True))


def rerouted(router: Router, route: Path, steps: np.ndarray) -> Path:
    """The route with each of these steps, given in order, replaced by the short and safe way."""
    parts, done = [], 0
    for step in steps.tolist():
        way = router.route(route.poses[step], route.poses[step + 1])
        if way is None:
            raise NoValidPath("the algorithm gave a step that the robot cannot make")
        parts += [route.part(done, step), Path.through(way, route.purposes[step])]
        done = step + 1
    return Path.chain([*parts, route.part(done, len(route.purposes))])


def with_ends(
    cspace: ConfigurationSpace, route: Path, first: Endpoint, last: Endpoint | None
) -> Path:
    """Lead from the exact start into the route, and from it to any exact goal."""
    way_out = last.way[-2::-1] if last else []
    points = np.concatenate([first.way, route.poses[1:], *([way_out] if way_out else [])])
    purposes = bytes([_purpose_of(first)] * (len(first.way) - 1)) + route.purposes.tobytes()
    if last:
        purposes += bytes([_purpose_of(last)] * len(way_out))
    whole = Path(*corners(points, purposes))
    return _skipping_end_cell(cspace, _skipping_end_cell(cspace, whole, 0), -1)


def _purpose_of(end: Endpoint) -> Purpose:
    return Purpose.LEAD_OUT if end.cramped else Purpose.TRAVEL


def _skipping_end_cell(cspace: ConfigurationSpace, route: Path, end: int) -> Path:
    """Skip the centre of the first or last cell: going by it would only make the robot spin."""
    inward = -1 if end else 1
    if len(route.poses) < 3 or int(route.purposes[end]) != Purpose.TRAVEL:
        return route
    tip, centre, beyond = route.poses[end::inward][:3].tolist()
    if math.dist(tip, centre) > MAX_END_GAP or centre[0] % 1 or centre[1] % 1:
        return route
    share = min(REJOIN / math.dist(beyond, centre), 1)
    rejoin = [near + (far - near) * share for near, far in zip(centre, beyond, strict=True)]
    if not cspace.checker.is_clear(tip, rejoin):
        return route
    points, purposes = route.poses.copy(), route.purposes.copy()
    points[end + inward], purposes[end] = rejoin, purposes[end + inward]
    return Path(points, purposes).corners()


def can_see(checker: CollisionChecker, eye: ArrayLike, target: XY) -> bool:
    """Whether nothing blocks the view, unless it is the cell that the target itself is on."""
    share = checker.cast_rays(eye, [target])[0]
    hit = np.asarray(eye) + (np.asarray(target) - np.asarray(eye)) * min(share + 1e-6, 1)
    return bool(share >= 1 or (nearest_cell(hit) == nearest_cell(target)).all())


def until_seen(route: Path, checker: CollisionChecker, target: XY, reach: float) -> Path | None:
    """The route as far as the first place with the target in reach and in sight; else None."""
    fine = route.subdivided(1.0)
    starts = fine.poses
    steps = np.diff(starts, axis=0, append=starts[-1:])
    shares = ((target - starts) * steps).sum(axis=1) / (steps**2).sum(axis=1).clip(1e-12)
    nearest = starts + steps * shares.clip(0, 1)[:, None]
    for step in np.flatnonzero(np.hypot(*(nearest - target).T) <= reach + 1e-6):
        for eye in (starts[step], nearest[step]):
            if np.hypot(*(eye - target)) <= reach + 1e-6 and can_see(checker, eye, target):
                purposes = np.append(fine.purposes, np.uint8(Purpose.TRAVEL))[: step + 1]
                return Path(np.vstack([starts[: step + 1], eye]), purposes)
    return None

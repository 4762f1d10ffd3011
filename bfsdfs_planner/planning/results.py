"""What an algorithm returns is checked before it becomes a plan. Ours are no exception."""

from typing import Any

import numpy as np

from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.graph import Graph, TileGraph
from ..errors import AlgorithmError
from ..model.geometry import describe, step_lengths
from ..model.path import Path, Purpose, directions, heading_changes, slip_angles, tool_is_on
from ..model.robot import Robot
from ..shaped.ends import Ends
from ..shaped.query import PoseCoverageJob
from ..shaped.space import BodySpace
from ..support.registry import Algorithm

ZONE_TURN = 0.4  # radians; the tool must be in its zone after each so much, and each tool width
ROUNDING = 1e-5  # metres
FAR_OFF = "a point that is far off the map"
_ALLOWED = [purpose.value for purpose in Purpose if purpose is not Purpose.LEAD_OUT]


def checked_nodes(
    algorithm: Algorithm, result: Any, graph: Graph, start: int, goal: int
) -> np.ndarray:
    """A search's result, if it is a list of the graph's nodes from the start to the goal."""
    nodes = _array(result)
    if nodes.ndim != 1 or not len(nodes) or nodes.dtype.kind not in "iu":
        raise _fault(algorithm, f"{result!r:.60}, which is not a list of nodes")
    if nodes[0] != start or nodes[-1] != goal:
        raise _fault(algorithm, "a path that does not run from the start to the goal")
    if nodes[nodes.argmin()] < 0 or nodes[nodes.argmax()] >= graph.node_limit:  # quicker than min
        raise _fault(algorithm, "a number that is no node of the graph")
    if isinstance(graph, TileGraph):
        # The planner finds the way between linked tiles. Any other step must be safe as it is.
        for step in np.flatnonzero(~graph.are_linked(nodes)):
            check_safety(algorithm, graph.cspace, graph.places(nodes[step : step + 2]))
    return nodes


def checked_poses(
    algorithm: Algorithm, result: Any, space: BodySpace, starts: Ends, goals: Ends
) -> np.ndarray:
    """A search's result, if it is a list of poses from one of the starts to one of the goals."""
    poses = _array(result)
    if not _are_points(poses, 3):
        raise _fault(algorithm, f"{result!r:.60}, which is not a list of poses")
    _check_moves(algorithm, space, poses)
    if not (starts.includes(poses[0]) and goals.includes(poses[-1])):
        raise _fault(algorithm, "a path that does not run from the start to the goal")
    return np.asarray(poses, dtype=float)


def run_coverage(algorithm: Algorithm, job: CoverageJob) -> Path:
    """Run a coverage algorithm, and return its result if that is a route at all."""
    result = algorithm.run(job)
    if not isinstance(result, Path):
        raise _fault(algorithm, f"{result!r:.60}, which is not a Route")
    points, purposes = _array(result.poses), _array(result.purposes)
    if not _are_points(points, job.POINT_SIZE):
        rows = "pairs" if job.POINT_SIZE == 2 else "triples"
        raise _fault(algorithm, f"a route whose points are not {rows} of finite numbers")
    if purposes.shape != (len(points) - 1,) or not np.isin(purposes, _ALLOWED).all():
        raise _fault(algorithm, "a route that lacks a Purpose of travel or work for each segment")
    return Path(np.asarray(points, dtype=float), purposes.astype(np.uint8))


def check_polyline(algorithm: Algorithm, route: Path, job: CoverageJob) -> None:
    """A round robot's route must run safely from the start to any goal, and work only in a zone."""
    grid = job.coverage_grid
    if np.abs(route.poses[0] - job.start).max() > 1e-6:
        raise _fault(algorithm, "a route that does not begin at job.start")
    if job.goal and np.abs(route.poses[-1] - job.goal).max() > 1e-6:
        raise _fault(algorithm, "a route that does not end at job.goal")
    check_safety(algorithm, grid.cspace, route.poses)
    if grid.zone is not None:
        fine = route.subdivided(1.0)
        middles = (fine.poses[:-1] + fine.poses[1:]) / 2
        stray = grid.first_outside_zone(middles[tool_is_on(fine.purposes)])
        if stray is not None:
            raise _outside_zone(algorithm, grid, stray)


def check_pose_route(
    algorithm: Algorithm, route: Path, job: PoseCoverageJob, whole: CoverageGrid
) -> None:
    """A route of poses must begin at a start, and work only in any zone of the whole job."""
    _check_moves(algorithm, job.space, route.poses)
    if not job.starts.includes(route.poses[0]):
        raise _fault(algorithm, "a route that does not begin at one of job.starts")
    if whole.zone is not None:
        fine = route.subdivided(2 * max(whole.reach, 1), ZONE_TURN)
        line = job.space.tool_at(fine.poses)
        strays = tool_is_on(fine.purposes) & ~whole.touches_zone(line)
        if strays.any():
            raise _outside_zone(algorithm, whole, line[strays.argmax()])


def check_safety(algorithm: Algorithm, cspace: ConfigurationSpace, points: np.ndarray) -> None:
    """Refuse a polyline, in cells, that takes the robot too near an obstacle or off the map."""
    try:
        unsafe = cspace.checker.unsafe_segments(points)
    except ValueError:
        raise _fault(algorithm, FAR_OFF) from None
    if len(unsafe):
        a, b = cspace.frame.to_metres(points[unsafe[0] : unsafe[0] + 2])
        raise _unsafe_step(algorithm, a, b)


def check_drivable(
    algorithm: Algorithm, poses: np.ndarray, unsafe: np.ndarray, robot: Robot
) -> None:
    """Refuse poses, in metres, that have an unsafe segment or one that the robot can't drive."""
    if unsafe.any():
        first = unsafe.argmax()
        raise _unsafe_step(algorithm, poses[first], poses[first + 1])
    _refuse_undrivable(algorithm, poses, _undrivable(poses, robot))


def _check_moves(algorithm: Algorithm, space: BodySpace, poses: np.ndarray) -> None:
    """Poses in cells must be straights, arcs and pivots before they can be cut or subdivided."""
    if np.abs(poses[:, :2]).max() > max(space.cspace.shape) + space.radius:
        raise _fault(algorithm, FAR_OFF)
    in_metres = space.to_metres(poses)
    _refuse_undrivable(algorithm, in_metres, _sliding(in_metres))


def _sliding(poses: np.ndarray) -> np.ndarray:
    """For each segment, in metres, whether the body moves sideways."""
    lengths = step_lengths(poses)
    return lengths * np.abs(np.sin(slip_angles(poses))) > 0.01 * lengths + ROUNDING


def _undrivable(poses: np.ndarray, robot: Robot) -> np.ndarray:
    """For each segment, in metres, whether it slides, turns too tightly or reverses unallowed."""
    lengths, turns = step_lengths(poses), heading_changes(poses)
    too_tight = np.abs(turns) * robot.turning_radius > 1.01 * lengths + ROUNDING
    reverses = (directions(poses) < 0) & (not robot.allow_reverse)
    return _sliding(poses) | too_tight | reverses


def _refuse_undrivable(algorithm: Algorithm, poses: np.ndarray, undrivable: np.ndarray) -> None:
    if undrivable.any():
        raise _fault(
            algorithm,
            f"a step at {describe(poses[undrivable.argmax()])} that the robot can't drive: "
            "it slides, turns too tightly, or reverses without allow_reverse",
        )


def _are_points(points: np.ndarray, size: int) -> bool:
    has_shape = points.ndim == 2 and len(points) > 0 and points.shape[1] == size
    return has_shape and points.dtype.kind in "iuf" and bool(np.isfinite(points).all())


def _array(result: Any) -> np.ndarray:
    try:
        return np.asarray(result)
    except ValueError:  # its rows differ in length
        return np.array(None)


def _unsafe_step(algorithm: Algorithm, a: np.ndarray, b: np.ndarray) -> AlgorithmError:
    return _fault(
        algorithm,
        f"an unsafe step from {describe(a)} to {describe(b)}: "
        "it passes through an obstacle, or too near one",
    )


def _outside_zone(algorithm: Algorithm, grid: CoverageGrid, point: np.ndarray) -> AlgorithmError:
    place = describe(grid.cspace.frame.to_metres(point))
    return _fault(algorithm, f"a route that has the tool on outside the zone, at {place}")


def _fault(algorithm: Algorithm, what: str) -> AlgorithmError:
    return AlgorithmError(f"the algorithm {algorithm.name!r} returned {what}")

"""What an algorithm returns is checked before it becomes a plan. Ours are no exception."""

from typing import Any

import numpy as np

from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.graph import Graph, TileGraph
from ..cspace.paths import Route
from ..errors import AlgorithmError
from ..model.geometry import describe
from ..model.path import Purpose, tool_is_on
from ..support.registry import Algorithm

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


def well_formed(algorithm: Algorithm, result: Any) -> Route:
    """A coverage algorithm's result, if it is a route at all."""
    if not isinstance(result, Route):
        raise _fault(algorithm, f"{result!r:.60}, which is not a Route")
    points, purposes = _array(result.points), _array(result.purposes)
    is_polyline = points.ndim == 2 and len(points) > 0 and points.shape[1] == 2
    if not (is_polyline and points.dtype.kind in "iuf" and np.isfinite(points).all()):
        raise _fault(algorithm, "a route whose points are not pairs of finite numbers")
    if purposes.shape != (len(points) - 1,) or not np.isin(purposes, _ALLOWED).all():
        raise _fault(algorithm, "a route that lacks a Purpose of travel or work for each segment")
    return Route(np.asarray(points, dtype=float), purposes.astype(np.uint8))


def checked_route(algorithm: Algorithm, result: Any, job: CoverageJob) -> Route:
    """A coverage algorithm's result, if it is a safe route from the start to any goal."""
    route = well_formed(algorithm, result)
    points = route.points
    if np.abs(points[0] - job.start).max() > 1e-6:
        raise _fault(algorithm, "a route that does not begin at job.start")
    if job.goal and np.abs(points[-1] - job.goal).max() > 1e-6:
        raise _fault(algorithm, "a route that does not end at job.goal")
    check_safety(algorithm, job.coverage_grid.cspace, route.points)
    if job.coverage_grid.zone is not None:
        _check_zone(algorithm, job.coverage_grid, route)
    return route


def _check_zone(algorithm: Algorithm, grid: CoverageGrid, route: Route) -> None:
    fine = route.subdivided(1.0)
    middles = (fine.points[:-1] + fine.points[1:]) / 2
    stray = grid.first_outside_zone(middles[tool_is_on(fine.purposes)])
    if stray is not None:
        place = describe(grid.cspace.frame.to_metres(stray))
        raise _fault(algorithm, f"a route that has the tool on outside the zone, at {place}")


def check_safety(algorithm: Algorithm, cspace: ConfigurationSpace, points: np.ndarray) -> None:
    """Refuse a polyline, in cells, that takes the robot too near an obstacle or off the map."""
    try:
        unsafe = cspace.checker.unsafe_segments(points)
    except ValueError:
        raise _fault(algorithm, "a point that is far off the map") from None
    if len(unsafe):
        a, b = cspace.frame.to_metres(points[unsafe[0] : unsafe[0] + 2])
        raise _fault(
            algorithm,
            f"an unsafe step from {describe(a)} to {describe(b)}: "
            "it passes through an obstacle, or too near one",
        )


def _array(result: Any) -> np.ndarray:
    try:
        return np.asarray(result)
    except ValueError:  # its rows differ in length
        return np.array(None)


def _fault(algorithm: Algorithm, what: str) -> AlgorithmError:
    return AlgorithmError(f"the algorithm {algorithm.name!r} returned {what}")

"""What the branching algorithms share: the primary path, and turning a walk into a route."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Method
from ...cspace.graph import cells_across
from ...cspace.paths import made_safe
from ...model.geometry import nearest_cell, runs
from ...model.path import Path, Purpose, tool_is_on
from ...search.query import Query
from ..job import CoverageJob
from .edges import reach_the_edges

Branching = Callable[[Query, list[int], Method], list[int]]


def cover_by_walk(branching: Branching, job: CoverageJob) -> Path:
    """The tutorial's walk over the nodes, with more branches for the floor that it misses."""
    query, graph = job.query, job.query.graph
    method = Method.BFS if job.settings.branch_search == "bfs" else Method.DFS
    start = graph.node_at(job.start)
    goal = graph.node_at(job.goal) if job.goal else query.farthest(start)
    primary = query.search(method, start, goal).tolist()
    job.report(0.1, "branching")
    walk = np.array(branching(query, primary, method))
    job.report(0.3, "joining")

    points: list[ArrayLike] = [[job.start], graph.places(walk)]
    purposes: list[ArrayLike] = [[Purpose.WORK], _purposes(walk, primary)]
    if job.goal:
        points.append([job.goal])
        purposes.append([Purpose.WORK])
    route = made_safe(graph.cspace, Path(np.vstack(points), np.hstack(purposes).astype(np.uint8)))
    if job.coverage_grid.is_partial:
        route = _what_is_left(route, job)
    if job.settings.edge_pass and not _only_visits_nodes(job):
        route = reach_the_edges(job, route)
    return route


def _only_visits_nodes(job: CoverageJob) -> bool:
    """On a text grid, or with nodes chosen to be wider than the tool, the nodes are all the job."""
    settings, resolution = job.settings, job.coverage_grid.cspace.resolution
    node = cells_across(max(settings.cell_size_x, settings.cell_size_y), resolution)
    return job.coverage_grid.by_cells or node > cells_across(settings.tool_width, resolution)


def _purposes(walk: np.ndarray, primary: list[int]) -> np.ndarray:
    """The tool works the first time that a link is driven, either way."""
    links, first_times = np.unique(_links(walk), return_index=True)
    is_primary = np.isin(links, _links(np.array(primary)))
    purposes = np.full(len(walk) - 1, Purpose.TRAVEL)
    purposes[first_times] = np.where(is_primary, Purpose.PRIMARY, Purpose.WORK)
    return purposes


def _links(nodes: np.ndarray) -> np.ndarray:
    """A number for each step of a walk, which is the same for both directions of a link."""
    low, high = np.minimum(nodes[:-1], nodes[1:]), np.maximum(nodes[:-1], nodes[1:])
    return low.astype(np.int64) * 2**32 + high


def _what_is_left(route: Path, job: CoverageJob) -> Path:
    """Keep the steps that do wanted work, and go the short way from each stretch to the next."""
    coverage_grid = job.coverage_grid
    useful = tool_is_on(route.purposes)
    if coverage_grid.zone is not None:
        route = route.subdivided(min(1.0, coverage_grid.reach))
        useful = tool_is_on(route.purposes) & coverage_grid.may_work(route.poses)
    columns, rows = nearest_cell(route.poses).T
    is_missing = coverage_grid.missing[rows, columns] > 0
    useful &= is_missing[:-1] | is_missing[1:]

    return job.join(route.part(first, last) for first, last in runs(useful))

"""What the branching algorithms share: the primary path, and turning a walk into a route."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..._kernels import Method
from ...cspace.paths import PRIMARY, TRAVEL, WORKING, Route, made_safe, way_between
from ...model.geometry import nearest_cell, runs
from ...search.query import Query
from ..job import CoverageJob

Branching = Callable[[Query, list[int], Method], list[int]]


def cover_by_walk(branching: Branching, job: CoverageJob) -> Route:
    query, graph = job.query, job.query.graph
    method = Method.BFS if job.settings.branch_search == "bfs" else Method.DFS
    start = graph.node_at(job.start)
    goal = graph.node_at(job.goal) if job.goal else query.farthest(start)
    primary = query.search(method, start, goal).tolist()
    job.report(0.2, "branching")
    walk = branching(query, primary, method)
    job.report(0.7, "joining")

    points = np.vstack([job.start, graph.places(walk), *([job.goal] if job.goal else [])])
    purposes = [WORKING, *_purposes(walk, primary), *([WORKING] if job.goal else [])]
    route = made_safe(graph.cspace, Route(points, np.array(purposes, dtype=np.uint8)))
    return _what_is_left(route, job) if job.coverage_grid.is_partial else route


def _purposes(walk: list[int], primary: list[int]) -> list[int]:
    """The tool works the first time that a link is driven, either way."""
    on_primary = {frozenset(link) for link in pairwise(primary)}
    driven: set[frozenset[int]] = set()
    purposes = []
    for link in map(frozenset, pairwise(walk)):
        purposes.append(
            TRAVEL if link in driven else WORKING | (PRIMARY if link in on_primary else 0)
        )
        driven.add(link)
    return purposes


def _what_is_left(route: Route, job: CoverageJob) -> Route:
    """Keep the steps that do wanted work, and go the short way from each stretch to the next."""
    coverage_grid, cspace = job.coverage_grid, job.coverage_grid.cspace
    useful = route.purposes & WORKING > 0
    if coverage_grid.zone is not None:
        route = route.subdivided(1.0)
        columns, rows = nearest_cell(route.points).T
        inside = coverage_grid.traversable[rows, columns]
        useful = (route.purposes & WORKING > 0) & inside[:-1] & inside[1:]
    starts, ends = route.points[:-1][useful], route.points[1:][useful]
    middles = nearest_cell((starts + ends) / 2)
    useful[useful] = coverage_grid.missing[middles[:, 1], middles[:, 0]] > 0

    parts = [Route.through([job.start])]
    for first, last in runs(useful):
        parts.append(Route.through(way_between(cspace, parts[-1].points[-1], route.points[first])))
        parts.append(route.part(first, last))
    if job.goal:
        parts.append(Route.through(way_between(cspace, parts[-1].points[-1], job.goal)))
    return Route.chain(parts)

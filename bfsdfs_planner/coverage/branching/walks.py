"""What the branching algorithms share: the primary path, and turning a walk into a route."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels import Method
from ...cspace.paths import Route, made_safe
from ...model.geometry import nearest_cell, runs
from ...model.path import Purpose, tool_is_on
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

    points: list[ArrayLike] = [[job.start], graph.places(walk)]
    purposes = [Purpose.WORK, *_purposes(walk, primary)]
    if job.goal:
        points.append([job.goal])
        purposes.append(Purpose.WORK)
    route = made_safe(graph.cspace, Route(np.vstack(points), np.array(purposes, dtype=np.uint8)))
    return _what_is_left(route, job) if job.coverage_grid.is_partial else route


def _purposes(walk: list[int], primary: list[int]) -> list[int]:
    """The tool works the first time that a link is driven, either way."""
    travel, work = Purpose.TRAVEL.value, Purpose.WORK.value
    next_time = {frozenset(link): Purpose.PRIMARY.value for link in pairwise(primary)}
    purposes = []
    for link in map(frozenset, pairwise(walk)):
        purposes.append(next_time.get(link, work))
        next_time[link] = travel
    return purposes


def _what_is_left(route: Route, job: CoverageJob) -> Route:
    """Keep the steps that do wanted work, and go the short way from each stretch to the next."""
    coverage_grid = job.coverage_grid
    useful = tool_is_on(route.purposes)
    if coverage_grid.zone is not None:
        route = route.subdivided(1.0)
        columns, rows = nearest_cell(route.points).T
        inside = coverage_grid.traversable[rows, columns]
        useful = tool_is_on(route.purposes) & inside[:-1] & inside[1:]
    starts, ends = route.points[:-1][useful], route.points[1:][useful]
    middles = nearest_cell((starts + ends) / 2)
    useful[useful] = coverage_grid.missing[middles[:, 1], middles[:, 0]] > 0

    return job.join(route.part(first, last) for first, last in runs(useful))

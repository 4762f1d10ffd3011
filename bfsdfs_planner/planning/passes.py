"""Runs a coverage algorithm, pass after pass, for a robot that is not round.

Each pass begins at the pose where the last one ended. There is one for each room, and then one for
any zone or large gap that those have left out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..coverage.grid import CoverageGrid
from ..model.geometry import fill_polygon
from ..model.path import Path, Purpose, tool_is_on
from ..rooms.outlines import borders_of
from ..shaped.ends import Ends
from ..shaped.query import PoseCoverageJob
from ..support.registry import Algorithm
from .results import check_pose_route, run_coverage

LARGE_GAP = 1.2  # m² in one piece, for which a pass of its own is planned
MIN_GAIN = 0.4  # m² that such a pass must cover; a dead end may let the robot do only its mouth
GAP_NODES = 100_000  # for the search to such a gap, which is often out of reach


class CoveragePasses:
    def __init__(self, algorithm: Algorithm, job: PoseCoverageJob) -> None:
        self._algorithm, self._job, self._grid = algorithm, job, job.coverage_grid
        self._routes: list[Path] = []

    def run(self, parts: Iterable[PoseCoverageJob]) -> list[Path]:
        """The routes to drive in turn, from the exact start; none if no pass goes anywhere."""
        for part in parts:
            self._routes += self._next_pass(part)
        if self._routes:
            self._cover_skipped_zones()
            self._cover_large_gaps()
        return self._routes

    def _cover_skipped_zones(self) -> None:
        grid = self._grid
        if len(grid.borders) <= 1:
            return
        for border in grid.borders:
            zone = self._remaining(fill_polygon(border, grid.region.shape), [border])
            if zone.traversable.any() and zone.coverage < 0.5:
                self._routes += self._next_pass(self._job_for(zone))

    def _cover_large_gaps(self) -> None:
        for cells in self._large_gaps():
            gap = self._remaining(cells, borders_of(cells, self._grid.region))
            missed = gap.missed_area
            job = replace(self._job_for(gap), most_nodes=GAP_NODES)
            if missed >= LARGE_GAP and (routes := self._next_pass(job)):
                self._count(routes, gap)
                if missed - gap.missed_area >= MIN_GAIN:
                    self._routes += routes

    def _large_gaps(self) -> Iterator[np.ndarray]:
        """The cells of each large part that is left, less any strips narrower than the tool."""
        grid = self._grid
        left = self._remaining(grid.floor(), grid.borders).mostly_missing()
        side = max(int(2 * grid.reach), 1)
        wide = ndimage.maximum_filter(ndimage.minimum_filter(left, side), side) & left
        labels, _ = ndimage.label(wide)
        areas = np.bincount(labels[wide]) * grid.cspace.resolution**2
        for label in np.flatnonzero(areas >= LARGE_GAP):
            if (grid.traversable & (labels == label)).any():
                yield labels == label

    def _next_pass(self, part: PoseCoverageJob) -> list[Path]:
        """Any way out from the start, and the algorithm's route; nothing if that has no move."""
        starts = Ends.at(self._routes[-1].poses[-1]) if self._routes else self._job.starts
        part = replace(part, starts=starts, expanded_off_graph=0)
        route = run_coverage(self._algorithm, part)
        check_pose_route(self._algorithm, route, part, self._grid)
        self._job.expanded_off_graph += part.expanded
        if len(route.poses) == 1:
            return []
        return [Path.through(starts.way_to(route.poses[0]), Purpose.LEAD_OUT), route]

    def _job_for(self, part: CoverageGrid) -> PoseCoverageJob:
        return replace(self._job, coverage_grid=part, progress=None)

    def _remaining(self, cells: np.ndarray, borders: list[np.ndarray]) -> CoverageGrid:
        """A part of the grid, with the work of the passes so far counted."""
        part = self._grid.part(cells, borders)
        self._count(self._routes, part)
        return part

    def _count(self, routes: list[Path], grid: CoverageGrid) -> None:
        done = Path.chain(routes)
        line, working = self._job.space.tool_at(done.poses), tool_is_on(done.purposes)
        grid.add(line[:-1][working], line[1:][working])

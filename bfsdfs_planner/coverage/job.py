"""What a coverage algorithm is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._kernels import Cancel
from ..cspace.configuration_space import Cell
from ..errors import AlgorithmError
from ..model.geometry import Point, describe
from ..model.path import Path
from ..search.query import Query, stop_if_cancelled
from ..settings import Settings
from .grid import CoverageGrid

Progress = Callable[[float, str], None]


@dataclass
class CoverageJob:
    """Cover what `coverage_grid` says is missing, from the cell `start` to any `goal`.

    Points are in the cells of `coverage_grid.cspace`, as (column, row).
    """

    POINT_SIZE: ClassVar[int] = 2  # the numbers in each point of the route

    settings: Settings
    coverage_grid: CoverageGrid
    start: Cell
    goal: Cell | None
    new_query: Callable[[], Query]
    cancel: Cancel
    progress: Progress | None
    expanded_off_graph: int = 0

    @cached_property
    def query(self) -> Query:
        """The graph of tool-wide nodes. It is built when it is first asked for."""
        return self.new_query()

    @property
    def searched(self) -> bool:
        return "query" in self.__dict__

    @property
    def expanded(self) -> int:
        return self.expanded_off_graph + (self.query.expanded if self.searched else 0)

    def join(self, pieces: Iterable[Path]) -> Path:
        """One route: from the start over the pieces in turn to any goal, travelling in between."""
        parts = [Path.through([self.start])]
        for piece in pieces:
            parts += [self._travel(parts[-1].poses[-1], piece.poses[0]), piece]
        if self.goal:
            parts.append(self._travel(parts[-1].poses[-1], self.goal))
        return Path.chain(parts)

    def report(self, share: float, stage: str) -> None:
        """Tell the user how far planning has come, and heed a cancel."""
        stop_if_cancelled(self.cancel)
        if self.progress:
            self.progress(share, stage)

    def _travel(self, origin: Point, to: Point) -> Path:
        cspace = self.coverage_grid.cspace
        way = cspace.router.route(origin, to)
        if way is None:
            a, b = cspace.frame.to_metres(np.array([origin, to]))
            raise AlgorithmError(
                f"the algorithm {self.settings.algorithm!r} gave a piece that the robot "
                f"can't get to: no way leads from {describe(a)} to {describe(b)}"
            )
        return Path.through(way)

"""What a coverage algorithm is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from .._kernels import Cancel
from ..cspace.configuration_space import Cell
from ..search.query import Query, stop_if_cancelled
from ..settings import Settings
from .grid import CoverageGrid

Progress = Callable[[float, str], None]


@dataclass
class CoverageJob:
    """Cover what `coverage_grid` says is missing, from the cell `start` to any `goal`."""

    settings: Settings
    coverage_grid: CoverageGrid
    start: Cell
    goal: Cell | None
    new_query: Callable[[], Query]
    cancel: Cancel
    progress: Progress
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

    def report(self, share: float, stage: str) -> None:
        """Tell the user how far planning has come, and heed a cancel."""
        stop_if_cancelled(self.cancel)
        self.progress(share, stage)

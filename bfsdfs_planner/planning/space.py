"""The interface behind which a robot's shape lives.

`Planner` does the same for every robot: it places a request in the robot's space, lets the
algorithm connect its ends, and turns the checked route into a path. `DiscSpace` does each step for
a robot whose heading never matters, and `FootprintSpace` for any other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob, Progress
from ..model.geometry import Point
from ..model.gridmap import GridMap
from ..model.path import Path
from ..rooms.by_room import RoomJob
from ..search.query import Query
from ..shaped.query import PoseQuery
from ..support.registry import Algorithm
from .safety import SafetyCheck

Prepared = TypeVar("Prepared")


@dataclass(frozen=True)
class SearchRequest:
    """The arguments of `Planner.plan`, checked. Points are in metres."""

    algorithm: Algorithm
    start: Point
    goal: Point
    cancel: Cancel
    trace: bool


@dataclass(frozen=True)
class CoverageRequest:
    """What to cover, checked. To return to the start, give that very object as the goal."""

    start: Point
    goal: Point | None
    zones: list[np.ndarray]
    covered: GridMap | None
    cancel: Cancel
    trace: bool = False


class SearchProblem(ABC):
    """A search request whose start has been placed where the robot fits."""

    query: Query | PoseQuery  # what the algorithm is given; it records the effort

    @abstractmethod
    def connect(self) -> Path:
        """Run the algorithm, and return its route from the exact start to the goal."""

    @abstractmethod
    def to_path(self, route: Path) -> Path:
        """The route as poses in metres."""


class CoverageProblem(ABC):
    """A coverage request whose start has been placed where the robot fits."""

    grid: CoverageGrid  # the floor that the tool can reach from there

    @abstractmethod
    def new_job(
        self, algorithm: Algorithm, grid: CoverageGrid, progress: Progress | None
    ) -> CoverageJob:
        """What the algorithm is given. `grid` is this problem's, or some rooms of it."""

    @abstractmethod
    def connect(self, algorithm: Algorithm, job: CoverageJob, rooms: RoomJob | None) -> Path:
        """Run the algorithm, on any rooms in turn, for a route from the exact start to any goal."""

    @abstractmethod
    def until_found(self, route: Path, target: Point) -> Path | None:
        """The route as far as the place where the target is found; None if it never is."""

    @abstractmethod
    def to_path(self, route: Path, goal: Point | None) -> Path:
        """The route as poses in metres."""

    @abstractmethod
    def tool_route(self, route: Path) -> Path:
        """The way of the tool's centre, in the cells of `grid`."""


class RobotSpace(ABC):
    """One map, as a robot of one shape sees it.

    No path comes out of its problems unchecked: a result that is malformed or unsafe raises
    AlgorithmError, by the checks in results.py.
    """

    @abstractmethod
    def place_search(self, request: SearchRequest) -> SearchProblem: ...

    @abstractmethod
    def place_coverage(self, request: CoverageRequest) -> CoverageProblem: ...

    @property
    @abstractmethod
    def safety(self) -> SafetyCheck: ...


class SpaceCache:
    """Keeps the last few graphs or body spaces, for all the planners that share one map."""

    SIZE = 2  # so that swapping back to the last algorithm, or cell size, costs nothing

    def __init__(self) -> None:
        self._entries: dict[Hashable, Any] = {}

    def get(self, key: Hashable, prepare: Callable[[], Prepared]) -> Prepared:
        entry = self._entries.get(key)
        if entry is None:
            # The dict is replaced and never changed, because a safety check takes no lock.
            newest = list(self._entries.items())[1 - self.SIZE :]
            self._entries = dict(newest)  # frees the oldest before the new one is built
            entry = prepare()
            self._entries = dict([*newest, (key, entry)])
        return entry

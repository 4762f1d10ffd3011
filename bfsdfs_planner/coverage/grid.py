"""Which floor the tool can reach, and which of it has been covered. No algorithm scores itself."""

from itertools import product

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL, WHOLE_CELL, Cancel, CoverageCounter, Marking
from ..cspace.configuration_space import ConfigurationSpace
from ..errors import InvalidSetting, InvalidZone, NoValidPath
from ..model.geometry import fill_polygon
from ..model.gridmap import OCCUPIED, GridMap, project
from ..search.query import stop_if_cancelled
from ..support.limits import MAX_TOOL_SQUARES, MAX_TOOL_WIDTH

MISSED, OUT_OF_REACH = 100, 50  # the values of the `uncovered` grid

_SAMPLES_IN = (
    np.unpackbits(np.arange(2**16, dtype=np.uint16).view(np.uint8))
    .reshape(-1, 16)
    .sum(axis=1, dtype=np.uint8)
)


def count_samples(bits: np.ndarray) -> np.ndarray:
    """For each cell, how many of its sample points are set."""
    return _SAMPLES_IN[bits]


class CoverageGrid:
    """The floor of one coverage job. Tell it where the tool has been, and it keeps the score.

    `traversable` is where the robot may work, `coverable` the samples that the tool reaches from
    there, and `missing` those of them that are still to do. `border` has any zone's corners,
    and `zone` marks its cells.
    """

    def __init__(
        self,
        cspace: ConfigurationSpace,
        region: int,
        tool_width: float,
        zone: np.ndarray | None,
        covered: GridMap | None,
        cancel: Cancel,
    ) -> None:
        self.cspace, self.tool_width = cspace, tool_width
        self.reach = tool_width / 2 / cspace.resolution
        self.is_partial = zone is not None or covered is not None
        self.region = cspace.regions == region
        self.border = None if zone is None else cspace.frame.to_cells(zone)
        self.zone, self.traversable = None, self.region
        if self.border is not None:
            self.zone, inside = self._fill(self.border)
            self.traversable = self.region & inside
        if not self.traversable.any():
            raise NoValidPath("the zone can't be reached: the robot can get to no place inside it")
        self._check_tool()

        shape = cspace.traversable.shape
        self._earlier = np.zeros(shape, dtype=bool)
        if covered is not None:
            self._earlier = project(covered.cells == OCCUPIED, covered.frame, cspace.frame, shape)
        self.coverable = self._in_reach(self.reach, cancel)
        self._counter = CoverageCounter(cspace.checker, self.coverable * ~self._earlier, self.reach)
        self.coverable_area = self._area(count_samples(self.coverable).sum())

    def wanted(self, reach: float, cancel: Cancel) -> np.ndarray:
        """The samples that a tool of another reach, in cells, would have to cover."""
        return self._in_reach(reach, cancel) * ~self._earlier

    @property
    def missing(self) -> np.ndarray:
        return self._counter.missing

    def add(self, starts: np.ndarray, ends: np.ndarray) -> None:
        """Count the floor along segments, given in cells, as covered."""
        self._counter.mark(Marking.COVER, starts, ends, Cancel())

    def swath_area(self, starts: np.ndarray, ends: np.ndarray) -> float:
        """All the floor that the tool passes over along segments, each part counted once."""
        counter = CoverageCounter(
            self.cspace.checker, (self.cspace.field > 0) * np.uint16(WHOLE_CELL), self.reach
        )
        return self._area(counter.mark(Marking.COVER, starts, ends, Cancel()).sum())

    @property
    def missed_area(self) -> float:
        return self._area(self._counter.remaining)

    @property
    def coverage(self) -> float:
        """The share of the coverable floor that is covered, earlier work included."""
        return 1 - self.missed_area / self.coverable_area

    @property
    def unreachable_area(self) -> float:
        """Free floor that the tool can't reach: closed rooms, and the strip along the walls."""
        return self._area(self._free().sum() * SAMPLES_PER_CELL) - self.coverable_area

    def covered_grid(self) -> GridMap:
        """100 where most of a cell's reachable floor is covered, or was before; else 0."""
        done = (self.coverable > 0) & ~self._mostly_missing()
        return self._grid((done | self._earlier) * np.int8(OCCUPIED))

    def uncovered_grid(self) -> GridMap:
        """100 where reachable floor is missed, 50 where free floor is out of reach; else 0."""
        values = (self._free() & (self.coverable == 0)) * np.int8(OUT_OF_REACH)
        values[self._mostly_missing()] = MISSED
        return self._grid(values)

    def _in_reach(self, reach: float, cancel: Cancel) -> np.ndarray:
        """The floor samples that a tool reaches, along a clear line, from any traversable cell."""
        free, covers_own_cell = self._free() * np.uint16(WHOLE_CELL), reach >= 0.5**0.5
        inner = ndimage.binary_erosion(self.traversable) & covers_own_cell
        counter = CoverageCounter(self.cspace.checker, free * ~inner, reach)
        rim = np.argwhere(self.traversable & ~inner)[:, ::-1]
        counter.mark(Marking.COVER, rim, rim, cancel)
        stop_if_cancelled(cancel)
        return free & ~counter.missing

    def _mostly_missing(self) -> np.ndarray:
        return 2 * count_samples(self.missing) > count_samples(self.coverable)

    def _free(self) -> np.ndarray:
        free = self.cspace.field > 0
        return free if self.zone is None else free & self.zone

    def _grid(self, padded: np.ndarray) -> GridMap:
        return GridMap(padded[1:-1, 1:-1], self.cspace.resolution, self.cspace.grid_map.origin)

    def _area(self, samples: float) -> float:
        return float(samples) / SAMPLES_PER_CELL * self.cspace.resolution**2

    def _fill(self, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The zone's cells and, if the tool is wide enough to do with them, those wholly in it."""
        zone = inside = fill_polygon(corners, self.region.shape)
        if not zone[1:-1, 1:-1].any():
            raise InvalidZone("the zone is empty: it holds no cell of the map")
        for corner in product((-0.499, 0.499), repeat=2):
            inside = inside & fill_polygon(corners + corner, zone.shape)
        return zone, inside if self.reach >= 1 and inside.any() else zone

    def _check_tool(self) -> None:
        width = 2 * self.reach
        if width > MAX_TOOL_WIDTH:
            raise InvalidSetting(
                f"tool_width is {width:.0f} of this map's cells; the limit is {MAX_TOOL_WIDTH}: "
                "use a coarser map"
            )
        check_tool_squares(self.traversable, width)


def check_tool_squares(traversable: np.ndarray, width: float) -> None:
    squares = np.count_nonzero(traversable) / width**2
    if squares > MAX_TOOL_SQUARES:
        raise InvalidSetting(
            f"the tool is too narrow for this floor, which is {squares:,.0f} tool widths squared; "
            f"the limit is {MAX_TOOL_SQUARES:,}: raise tool_width, lower overlap, or give a zone"
        )

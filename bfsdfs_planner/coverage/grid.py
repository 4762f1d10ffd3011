"""Which floor the tool can reach, and which of it has been covered. No algorithm scores itself."""

import copy
import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import SAMPLES_PER_CELL, WHOLE_CELL, Cancel, CoverageCounter, Marking
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.masks import Box, bounding_box, cells_in, grown, interior, widened
from ..errors import InvalidSetting, InvalidZone, NoValidPath
from ..model.geometry import fill_polygon, fill_polygons, holds, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap, project
from ..model.zones import zone_name
from ..search.query import stop_if_cancelled
from ..support.limits import MAX_TOOL_SQUARES, MAX_TOOL_WIDTH
from ..support.threads import side_by_side

MISSED, OUT_OF_REACH = 100, 50  # the values of the `uncovered` grid
CENTRE_SAMPLE = np.uint16(1 << (SAMPLES_PER_CELL // 2))
VISIT_DISTANCE = 0.45  # cells; it is under a half, so no cell is visited from the next one

_SAMPLES_IN = (
    np.unpackbits(np.arange(2**16, dtype=np.uint16).view(np.uint8))
    .reshape(-1, 16)
    .sum(axis=1, dtype=np.uint8)
)


def count_samples(bits: np.ndarray) -> np.ndarray:
    """For each cell, how many of its sample points are set."""
    return _SAMPLES_IN[bits]


def count_all_samples(bits: np.ndarray) -> int:
    is_whole = bits == WHOLE_CELL
    others = count_samples(bits[(bits != 0) & ~is_whole]).sum()
    return int(np.count_nonzero(is_whole) * SAMPLES_PER_CELL + others)


class CoverageGrid:
    """The floor of one coverage job. Tell it where the tool has been, and it keeps the score.

    A cell is measured at 15 sample points, which are the bits of one number. `region` is where
    the robot can get to and `traversable` where it may work; `coverable` holds the samples that
    the tool reaches from there, and `missing` those of them that are still to do. `borders` has
    the corners of any zones, in cells, and `zone` marks their cells. `earlier` marks the cells
    that were covered before this job. With `by_cells`, as for a walk on a text grid, the tool
    reaches exactly the cells that the robot can visit, and a visit covers the whole cell.

    For a robot that is not round, `region` is given as a mask, of the places of its tool's centre.
    A job in which the robot can work nowhere raises NoValidPath, unless it `may_be_empty`.
    """

    def __init__(
        self,
        cspace: ConfigurationSpace,
        region: int | np.ndarray,
        tool_width: float,
        *,
        zones: list[np.ndarray],
        covered: GridMap | None,
        cancel: Cancel,
        by_cells: bool = False,
        may_be_empty: bool = False,
    ) -> None:
        self.cspace, self.tool_width, self.by_cells = cspace, tool_width, by_cells
        self.reach = tool_width / 2 / cspace.resolution
        self.is_partial = bool(zones) or covered is not None
        self.region = region if isinstance(region, np.ndarray) else cspace.regions == region
        self.borders = [cspace.frame.to_cells(zone) for zone in zones]
        self.zone, self.traversable = None, self.region
        if zones:
            self.zone = self._fill_zones()
            self.traversable = self._places_in_zone(self.zone)
        if not (self.traversable.any() or may_be_empty):
            raise NoValidPath("the zone can't be reached: the robot can get to no place inside it")
        self._check_tool()
        self._checker = cspace.sight_checker(self.reach)

        shape = cspace.traversable.shape
        self._covered, self.earlier = covered, np.zeros(shape, dtype=bool)
        if covered is not None:
            self.earlier = project(covered.cells == OCCUPIED, covered.frame, cspace.frame, shape)
        self.coverable = self._in_reach(self.reach, cancel)
        self._start_counting(self.coverable * ~self.earlier)

    @staticmethod
    def empty(cspace: ConfigurationSpace, tool_width: float) -> "CoverageGrid":
        """A grid with no floor, for a job whose zone the map has cut off."""
        nowhere = np.zeros(cspace.shape, dtype=bool)
        grid = CoverageGrid(
            cspace, nowhere, tool_width, zones=[], covered=None, cancel=Cancel(), may_be_empty=True
        )
        return grid.part(nowhere, [])

    def part(self, cells: np.ndarray, borders: list[np.ndarray]) -> "CoverageGrid":
        """The same job for only some cells, such as a room's, whose outlines are `borders`."""
        part = copy.copy(self)
        part.is_partial, part.borders = True, borders
        part.zone = cells if self.zone is None else cells & self.zone
        part.traversable, part.coverable = self.traversable & cells, self.coverable * cells
        part._start_counting(self.missing * cells)
        return part

    def joined_with(self, other: "CoverageGrid") -> "CoverageGrid":
        """The floor of both grids, which lie on the same cells. The tools may differ."""
        joint = copy.copy(self)
        joint.region = self.region | other.region
        joint.traversable = self.traversable | other.traversable
        joint.coverable = self.coverable | other.coverable
        joint._start_counting(self.missing | other.missing)
        return joint

    def _start_counting(self, missing: np.ndarray) -> None:
        self.missing = missing
        self.missed_area = self.area(count_all_samples(missing))
        self.coverable_area = self.area(count_all_samples(self.coverable))

    def wanted(self, reach: float, cancel: Cancel) -> np.ndarray:
        """The samples that a tool of another reach, in cells, would have to cover."""
        return self._in_reach(reach, cancel) * ~self.earlier

    def add(self, starts: np.ndarray, ends: np.ndarray) -> None:
        """Count the floor along segments, given in cells, as covered."""
        self.clear_along(self.missing, starts, ends, self.reach)
        self.missed_area = self.area(count_all_samples(self.missing))

    def clear_along(
        self,
        samples: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        reach: float,
        corner: ArrayLike = (0, 0),
    ) -> Box:
        """Clear the samples that a tool passes over. Plans and missions both count with this.

        `samples` may be a window of the grid, whose first cell is `corner`. The box that is
        returned holds all of its cells that have changed.
        """
        points, size = np.vstack([starts, ends]) - corner, samples.shape[::-1]
        if not len(points):
            return np.s_[0:0, 0:0]
        left, low = nearest_cell(points.min(axis=0) - reach - 1).clip(0, size)
        right, high = nearest_cell(points.max(axis=0) + reach + 2).clip(0, size)
        box, origin = np.s_[low:high, left:right], np.add(corner, (left, low))
        if not samples[box].size:
            return box
        if self.by_cells:
            centres = (samples[box] > 0) * CENTRE_SAMPLE
            counter = CoverageCounter(self._checker, centres, VISIT_DISTANCE, origin)
            counter.mark(Marking.COVER, starts, ends, Cancel())
            samples[box] *= counter.missing > 0
        else:
            counter = CoverageCounter(self._checker, samples[box].copy(), reach, origin)
            counter.mark(Marking.COVER, starts, ends, Cancel())
            samples[box] = counter.missing
        return box

    def may_work(self, points: np.ndarray) -> np.ndarray:
        """For each step of a polyline, at most a cell long, whether the tool may be on there."""
        columns, rows = nearest_cell(points).T
        allowed = self.traversable[rows, columns]
        allowed = allowed[:-1] & allowed[1:]
        zones = CoverageCounter(self.cspace.checker, np.zeros((1, 1), dtype=np.uint16), self.reach)
        for border in self.borders:
            zones.add_zone(border)
        # Only the outermost cells can overhang a border.
        is_outer = ~interior(self.traversable)[rows, columns]
        for step in np.flatnonzero(allowed & (is_outer[:-1] | is_outer[1:])):
            allowed[step] = zones.stays_in_zone(points[step : step + 2])
        return allowed

    def touches_zone(self, points: np.ndarray) -> np.ndarray:
        """For each step of a polyline, whether either end is over a cell of the zones or rooms."""
        if self.zone is None:
            return np.ones(len(points) - 1, dtype=bool)
        columns, rows = nearest_cell(points).clip(0, np.array(self.zone.shape[::-1]) - 1).T
        is_inside = self.zone[rows, columns]
        return is_inside[:-1] | is_inside[1:]

    def first_outside_zone(self, points: np.ndarray) -> np.ndarray | None:
        """The first of the points that is in no zone, nor in a cell next to one."""
        if self.zone is None:
            return None
        columns, rows = nearest_cell(points).T
        is_near = grown(self.zone, 1, np.ones_like(self.zone))[rows, columns]
        for point in points[~is_near]:  # it may be in a tip too thin to hold any cell's centre
            if not any(holds(border, point) for border in self.borders):
                return point
        return None

    def swath_area(self, starts: np.ndarray, ends: np.ndarray) -> float:
        """All the floor that the tool passes over along segments, each part counted once."""
        free = (self.cspace.field > 0) * np.uint16(WHOLE_CELL)
        counter = CoverageCounter(self._checker, free, self.reach)
        return self.area(counter.mark(Marking.COVER, starts, ends, Cancel()).sum())

    @property
    def coverage(self) -> float:
        """The share of the coverable floor that is covered, earlier work included."""
        return 1 - self.missed_area / self.coverable_area

    @property
    def unreachable_area(self) -> float:
        """Free floor that the tool can't reach: closed rooms, and the strip along the walls."""
        return self.area(np.count_nonzero(self._free()) * SAMPLES_PER_CELL) - self.coverable_area

    def floor(self) -> np.ndarray:
        """All the free floor inside any zones and any fence, whether or not it is in reach."""
        floor = self.cspace.floor()
        if fence := self.cspace.keepout.fence:
            floor = floor & fill_polygon(self.cspace.frame.to_cells(fence), floor.shape)
        return floor if self.zone is None else floor & self.zone

    @property
    def free_area(self) -> float:
        return self.area(np.count_nonzero(self.floor()) * SAMPLES_PER_CELL)

    @property
    def floor_coverage(self) -> float:
        """The share of all that floor that is covered, earlier work included."""
        done_before = np.count_nonzero(self.earlier & self.floor() & (self.coverable == 0))
        done = self.coverable_area - self.missed_area + self.area(done_before * SAMPLES_PER_CELL)
        return min(done / self.free_area, 1.0)

    def covered_grid(self) -> GridMap:
        """100 where most of a cell's reachable floor is covered, or was before; else 0."""
        done = (self.coverable > 0) & ~self.mostly_missing()
        grid = self._grid((done | self.earlier) * np.int8(OCCUPIED))
        if self.cspace.is_window and (before := self._covered):
            was_done = project(before.cells == OCCUPIED, before.frame, grid.frame, grid.cells.shape)
            grid.cells[was_done] = OCCUPIED
        return grid

    def uncovered_grid(self) -> GridMap:
        """100 where reachable floor is missed, 50 where free floor is out of reach; else 0."""
        values = (self._free() & (self.coverable == 0)) * np.int8(OUT_OF_REACH)
        values[self.mostly_missing()] = MISSED
        return self._grid(values)

    def _in_reach(self, reach: float, cancel: Cancel) -> np.ndarray:
        """The floor samples that a tool reaches, along a clear line, from any traversable cell."""
        if self.by_cells:
            return self.traversable * np.uint16(WHOLE_CELL)
        box = widened(bounding_box(self.traversable), math.ceil(reach) + 2, self.cspace.shape)
        origin, traversable = (box[1].start, box[0].start), self.traversable[box]
        free, covers_own_cell = self._free()[box] * np.uint16(WHOLE_CELL), reach >= 0.5**0.5
        inner = interior(traversable) & covers_own_cell
        checker, outer = self.cspace.sight_checker(reach), free * ~inner

        def not_reached_from(cells: np.ndarray) -> np.ndarray:
            counter = CoverageCounter(checker, outer, reach, origin)
            counter.mark(Marking.COVER, cells, cells, cancel)
            return counter.missing

        rim = cells_in(traversable & ~inner) + origin
        from_low, from_high = side_by_side(not_reached_from, np.array_split(rim, 2))
        stop_if_cancelled(cancel)
        in_reach = np.zeros(self.cspace.shape, dtype=np.uint16)
        in_reach[box] = free & ~(from_low & from_high)
        return in_reach

    def mostly_missing(self) -> np.ndarray:
        """The cells in which most of the floor in reach is still to do."""
        mostly = self.missing > 0
        cells = np.flatnonzero(mostly)
        missing, coverable = self.missing.take(cells), self.coverable.take(cells)
        mostly.put(cells, 2 * count_samples(missing) > count_samples(coverable))
        return mostly

    def _free(self) -> np.ndarray:
        free = self.cspace.field > 0
        return free if self.zone is None else free & self.zone

    def _grid(self, padded: np.ndarray) -> GridMap:
        """Values for the space's cells as a map. Those of a window are laid on the whole map."""
        own, whole = self.cspace.grid_map, self.cspace.whole_map
        if not self.cspace.is_window:
            return GridMap(padded[1:-1, 1:-1], own.resolution, own.origin)
        parts = round(whole.resolution / own.resolution)
        values = padded[1 + parts // 2 : -1 : parts, 1 + parts // 2 : -1 : parts]
        left, low = nearest_cell(whole.frame.to_cells(own.frame.to_metres((0, 0))))
        cells = np.zeros(whole.cells.shape, dtype=np.int8)
        cells[low : low + values.shape[0], left : left + values.shape[1]] = values
        return GridMap(cells, whole.resolution, whole.origin)

    def area(self, samples: float | np.integer) -> float:
        """Square metres from a count of samples."""
        return float(samples) / SAMPLES_PER_CELL * self.cspace.resolution**2

    def _fill_zones(self) -> np.ndarray:
        """The cells whose centres lie in a zone."""
        union = np.zeros(self.region.shape, dtype=bool)
        for index, border in enumerate(self.borders):
            cells = fill_polygon(border, union.shape)
            if not cells[1:-1, 1:-1].any():
                name = zone_name(index, len(self.borders))
                raise InvalidZone(f"{name} is empty: it holds no cell of the map")
            union |= cells
        return union

    def _places_in_zone(self, zone: np.ndarray) -> np.ndarray:
        """The cells to work from. One that a border cuts counts only with no whole one beside it.

        So the robot keeps half a cell from the border, except where a wall leaves it no choice.
        """
        places = self.region & zone
        if self.reach < 1:  # the tool would not reach the cut cells from the whole ones
            return places
        whole = places.copy()
        for corner in product((-0.499, 0.499), repeat=2):
            whole &= fill_polygons([border + corner for border in self.borders], zone.shape)
        return whole | (places & ~grown(whole, 1, np.ones_like(whole)))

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

"""What a map knows so far, and the frontier between that and what it doesn't."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from .._kernels import Sight, block_samples, step_costs
from ..coverage.left_out import mask_of, middle_of
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import place_robot
from ..cspace.masks import cells_in, grown
from ..model.geometry import XY, Point, describe, fill_polygons, nearest_cell
from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap

BORDER = 1.0  # metres of unknown that are put round a map: slam_toolbox's have none
CLOSED = 0.1  # metres from an echo within which a frontier is a wall
ECHO_SPACING = 0.05  # metres
MAX_INITIAL_MAP_AREA = 4.0  # m² of floor at most
UNSURE, SURE_WALL = 40, 65  # Cartographer gives a cell that it has hardly seen a value near 50
FREE_CELL, UNSEEN_CELL = np.uint8(Sight.FREE_CELL), np.uint8(Sight.UNSEEN_CELL)


@dataclass(frozen=True)
class Opening:
    """A stretch of frontier at which the robot could drive on, if it knew what lies beyond."""

    place: XY
    width: float

    def __str__(self) -> str:
        return f"{self.width:.1f} m at {describe(np.round(self.place, 2))}"


def sure_floor(cells: np.ndarray) -> np.ndarray:
    return (cells >= FREE) & (cells < UNSURE)


def known_area(grid_map: GridMap) -> float:
    return float(np.count_nonzero(sure_floor(grid_map.cells)) * grid_map.resolution**2)


def is_initial_slam_map(grid_map: GridMap) -> bool:
    """Whether a map is a first patch of floor, mostly edged by unknown cells rather than walls."""
    if known_area(grid_map) > MAX_INITIAL_MAP_AREA:
        return False
    floor = sure_floor(grid_map.cells)
    edge = grid_map.cells[ndimage.binary_dilation(floor) & ~floor]
    return bool(np.count_nonzero(edge < SURE_WALL) > len(edge) / 2)


def frontier_grid(grid_map: GridMap) -> GridMap:
    """For showing: 100 on the floor that is near unknown cells, or near the map's edge."""
    cells = np.pad(grid_map.cells, 1, constant_values=UNKNOWN)
    floor, is_open = sure_floor(cells), cells < SURE_WALL
    frontier = ndimage.binary_dilation(is_open & ~floor, iterations=2, mask=is_open) & floor
    return GridMap(frontier[1:-1, 1:-1] * np.int8(OCCUPIED), grid_map.resolution, grid_map.origin)


def with_border(grid_map: GridMap) -> GridMap:
    """The map with unknown cells round it."""
    border = math.ceil(BORDER / grid_map.resolution)
    cells = np.pad(grid_map.cells, border, constant_values=UNKNOWN)
    return GridMap(cells, grid_map.resolution, grid_map.frame.shifted(-border, -border).origin)


def at_edge_of(grid_map: GridMap, echoes: np.ndarray) -> np.ndarray:
    """The echoes in the map's outermost cells or in the next ones outside, thinned out.

    slam_toolbox rounds its map's size, which can cut the outermost wall off. The floor then runs up
    to the edge, and only such echoes tell it from a way into the unknown.
    """
    cells = nearest_cell(grid_map.frame.to_cells(echoes))
    last = np.array(grid_map.cells.shape[::-1]) - 1
    depth = np.minimum(cells, last - cells).min(axis=1)  # in cells; negative outside the map
    return np.unique(np.round(echoes[np.abs(depth) <= 1] / ECHO_SPACING), axis=0) * ECHO_SPACING


def without_guesses(grid_map: GridMap, occupied_threshold: int) -> GridMap:
    """The map with the cells unknown that are neither a wall nor surely free."""
    is_guess = (grid_map.cells >= UNSURE) & (grid_map.cells < occupied_threshold)
    if not is_guess.any():
        return grid_map
    cells = np.where(is_guess, np.int8(UNKNOWN), grid_map.cells)
    return GridMap(cells, grid_map.resolution, grid_map.origin)


class KnownSpace:
    """All grids and points are in the cells of `frame`. `reachable` is where the robot can go."""

    def __init__(self, cspace: ConfigurationSpace, pose: Point) -> None:
        cspace, start = place_robot(cspace, pose)
        self.resolution, self.clearance = cspace.resolution, cspace.body_clearance
        border = math.ceil(BORDER / self.resolution)
        self.frame = cspace.frame.shifted(-border, -border)
        self.known_area = known_area(cspace.grid_map)
        self.start = np.array(start.cell) + border
        self.reachable = np.pad(cspace.regions == cspace.region_at(start.cell), border)
        self.fits = np.pad(cspace.traversable, border)  # whether or not it can get there

        values, walls = cspace.grid_map.cells, np.pad(cspace.walls()[1:-1, 1:-1], 1)
        # SLAM leaves pinholes in a wall. An unknown cell beside a wall is taken to be part of it.
        beside_wall = grown(walls, 1, np.ones_like(walls))[1:-1, 1:-1]
        cells = np.where(values >= FREE, ~walls[1:-1, 1:-1] * FREE_CELL, ~beside_wall * UNSEEN_CELL)
        self.cells = np.pad(np.pad(cells, border, constant_values=UNSEEN_CELL), 1)
        self._map_shape = values.shape
        self.free = self.cells == FREE_CELL
        self._kept_out = None if cspace.kept_out is None else np.pad(cspace.kept_out, border)

    @cached_property
    def frontier(self) -> np.ndarray:
        """The unknown cells beside free ones, unless they lie in or behind a keep-out area."""
        free, is_unknown = self.free, self.cells == UNSEEN_CELL
        if self._kept_out is not None:
            free = free & ~self._kept_out & (self.allowed | ~self.joined)
            is_unknown &= ~self._kept_out
        beside = np.zeros_like(free)
        beside[1:-1, 1:-1] = free[:-2, 1:-1] | free[2:, 1:-1] | free[1:-1, :-2] | free[1:-1, 2:]
        return beside & is_unknown

    @cached_property
    def joined(self) -> np.ndarray:
        """The floor that is joined to the robot's own, by however narrow a gap."""
        return self._joined_part_of(self.free)

    @cached_property
    def allowed(self) -> np.ndarray:
        """The part of that which is neither in nor behind a keep-out area."""
        if self._kept_out is None:
            return self.joined
        return self._joined_part_of(self.free & ~self._kept_out)

    def holds(self, mask: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Whether each of some points in metres lies in a set cell of a mask."""
        cells = nearest_cell(self.frame.to_cells(points))[:, ::-1]
        rows, columns = cells.clip(0, np.array(mask.shape) - 1).T
        return mask[rows, columns]

    def is_floor(self, points: np.ndarray) -> np.ndarray:
        return self.holds(self.free, points)

    def inside(self, zones: list[np.ndarray]) -> np.ndarray:
        return fill_polygons([self.frame.to_cells(zone) for zone in zones], self.cells.shape)

    def floor_in(self, zones: list[np.ndarray]) -> np.ndarray:
        """The free floor inside the zones; with none, all of it."""
        return self.free & self.inside(zones) if zones else self.free

    def area_of(self, mask: np.ndarray) -> float:
        return float(np.count_nonzero(mask) * self.resolution**2)

    def openings(
        self, zones: list[np.ndarray], walls: np.ndarray, past_edge: bool = True
    ) -> list[Opening]:
        """The widest first. `walls` are points that close the frontier, though the map lacks them.

        Without `past_edge`, the map's own edge is no opening.
        """
        reach = 2 * math.ceil(self.clearance) + 5
        near = self.frontier & ndimage.maximum_filter(self.reachable, reach)
        is_wall = mask_of(nearest_cell(self.frame.to_cells(walls)), near.shape)
        near &= ~ndimage.maximum_filter(is_wall, 2 * math.ceil(CLOSED / self.resolution) + 1)
        if not past_edge:
            near &= self._on_map
        if zones:
            near &= self.inside(zones)
        labels, _ = ndimage.label(near, np.ones((3, 3)))
        found = []
        for label, box in enumerate(ndimage.find_objects(labels), start=1):
            if math.hypot(*labels[box].shape) >= 2 * self.clearance:
                cells = cells_in(labels[box] == label) + (box[1].start, box[0].start)
                x, y = self.frame.to_metres(middle_of(cells)).tolist()
                found.append(Opening((x, y), len(cells) * self.resolution))
        return sorted(found, key=lambda opening: -opening.width)

    def distances(self, origin: np.ndarray, places: np.ndarray) -> np.ndarray:
        """About how many metres the robot has to drive from one reachable cell to others."""
        size, passable = self._blocks
        costs = step_costs(passable, *(origin // size + 1).tolist())
        columns, rows = (places // size + 1).T
        return costs[rows, columns] * (size * self.resolution / 2)

    def _joined_part_of(self, floor: np.ndarray) -> np.ndarray:
        labels, _ = ndimage.label(floor)
        return np.isin(labels, np.unique(labels[self.reachable])) & floor

    @property
    def _on_map(self) -> np.ndarray:
        border = (self.cells.shape[0] - self._map_shape[0]) // 2
        return np.pad(np.ones(self._map_shape, dtype=bool), border)

    @cached_property
    def _blocks(self) -> tuple[int, np.ndarray]:
        """Blocks no wider than the robot's clearance, so that no step crosses a wall."""
        size = max(int(self.clearance), 1)
        passable = np.zeros(np.array(self.cells.shape) // size + 3, dtype=bool)
        columns, rows = (block_samples(self.reachable, size)[:, :2] // size + 1).T
        passable[rows, columns] = True
        return size, passable

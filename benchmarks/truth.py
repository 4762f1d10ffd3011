"""The share of a job's floor that a true track covers, by judge.py's rules."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.path import Path as Polygon
from scipy import ndimage

from bfsdfs_planner import GridMap, Settings
from bfsdfs_planner.sim.building import with_boxes
from bfsdfs_planner.sim.environment import things_in

from .judges import judge
from .scores import judge_map

SAMPLES = 40_000


class Truth:
    """The floor asked for is what the tool reaches while the robot keeps its safety margin."""

    def __init__(self, grid_map: GridMap, start: Any, settings: Settings, zone: Any = None) -> None:
        self._map = judge_map(grid_map)
        self._reach = settings.tool_width / 2 / grid_map.resolution
        self._start = self._map.to_cells(np.array(start[:2]))
        self._zone = None
        if zone is not None:
            border, cells = Polygon(self._map.to_cells(np.array(zone))), np.argwhere(self._map.free)
            self._zone = cells[border.contains_points(cells[:, ::-1])]
        self._regions: dict[float, tuple[np.ndarray, float]] = {}
        self._room = judge.centre_clearance(self._map.free) * grid_map.resolution
        robot = settings.robot
        # No body brings its tool nearer to a wall than this.
        clearance = robot.clearance if robot.is_round else grid_map.resolution
        places = self._in_zone(self._connected(self._room, clearance))
        floor = self._in_zone(self._map.free)
        chance, count = np.random.default_rng(0), min(SAMPLES, 4 * len(floor))
        samples = chance.choice(floor, count) + chance.uniform(-0.5, 0.5, (count, 2))
        self.floor = samples[judge.in_reach(self._map.free, samples, places, self._reach)]
        self.sample_area = len(floor) * grid_map.resolution**2 / count

    def gaps_to(self, box: Any) -> np.ndarray:
        """The metres from each sample of the floor to a box: left, bottom, right, top."""
        return gaps_to_box(self._map.to_metres(self.floor), box)

    def cut_off(self, clearance: float, box: Any = ()) -> tuple[float, float, np.ndarray]:
        """Where the centre of a disc of that radius fits, but can't get to.

        That is the m² of the largest such part on the map alone, the m² that a box adds, and the
        samples of the floor that the box puts out of the tool's reach.
        """
        cell, room = self._map.resolution**2, self._room
        if clearance not in self._regions:
            self._regions[clearance] = self._regions_on_map(clearance)
        on_map, largest = self._regions[clearance]
        if not len(box):
            return largest, 0.0, np.zeros(len(self.floor), dtype=bool)

        room, near = room.copy(), self._map.free
        centres = self._map.to_metres(np.argwhere(near)[:, ::-1])
        room[near] = np.minimum(room[near], gaps_to_box(centres, box))
        reached = self._connected(room, clearance)
        added = len(self._in_zone(on_map & (room >= clearance) & ~reached)) * cell
        places = self._in_zone(reached).astype(float).reshape(-1, 2)
        if not len(places):
            return largest, added, np.ones(len(self.floor), dtype=bool)
        return (
            largest,
            added,
            ~judge.in_reach(self._map.free, self.floor, places, self._reach),
        )

    def _regions_on_map(self, clearance: float) -> tuple[np.ndarray, float]:
        """The cells that a disc gets to, and the m² of the largest other region where it fits."""
        reached = self._connected(self._room, clearance)
        regions = ndimage.label((self._room >= clearance - 1e-6) & ~reached)[0]
        if self._zone is None:  # only a zone asks for floor that no gap leads to
            floors = ndimage.label(self._map.free)[0]
            regions *= np.isin(floors, np.unique(floors[reached]))
        columns, rows = self._in_zone(regions > 0).T
        largest = np.bincount(regions[rows, columns], minlength=1).max()
        return reached, largest * self._map.resolution**2

    def _connected(self, room: np.ndarray, clearance: float) -> np.ndarray:
        regions = ndimage.label(self._map.free & (room >= clearance - 1e-6))[0]
        legal = np.argwhere(regions)[:, ::-1]
        column, row = legal[np.hypot(*(legal - self._start).T).argmin()]
        return regions == regions[row, column]

    def _in_zone(self, mask: np.ndarray) -> np.ndarray:
        if self._zone is None:
            return np.argwhere(mask)[:, ::-1]
        return self._zone[mask[tuple(self._zone.T)]][:, ::-1]

    def coverage(self, poses: Any, working: Any) -> float:
        return float(self.covered(poses, working).mean())

    def missed(self, poses: Any, working: Any) -> np.ndarray:
        """The samples of the floor that are not covered, in metres."""
        return self._map.to_metres(self.floor[~self.covered(poses, working)])

    def covered(self, poses: Any, working: Any) -> np.ndarray:
        """For each sample of the floor. `working` says where the tool is on, as in a plan."""
        cells = self._map.to_cells(np.asarray(poses)[:, :2])
        is_on = np.asarray(working, dtype=int)[: len(cells) - 1]
        stretches = np.flatnonzero(np.diff(np.r_[0, is_on, 0])).reshape(-1, 2)
        if not len(stretches):
            return np.zeros(len(self.floor), dtype=bool)
        worked = np.vstack([judge.densify(cells[a : b + 1]) for a, b in stretches])
        return judge.in_reach(self._map.free, self.floor, worked, self._reach)


def furnished(grid_map: GridMap, things: str) -> GridMap:
    """The map with all that stands on it. Floor under a thing that has gone is not asked for."""
    return with_boxes(grid_map, [thing.box for thing in things_in(things) if thing.kind != "gone"])


def draw_track(file: Path, grid_map: GridMap, track: Any, missed: np.ndarray) -> None:
    """A picture of a true track, with the floor that it missed in red."""
    figure = Figure(figsize=(12, 10), layout="tight")
    axes, (left, bottom, _) = figure.subplots(), grid_map.origin
    height, width = np.array(grid_map.cells.shape) * grid_map.resolution
    extent = (left, left + width, bottom, bottom + height)
    axes.imshow(grid_map.cells != 0, cmap="Greys", vmax=2, origin="lower", extent=extent)
    axes.plot(*np.asarray(track)[:, :2].T, linewidth=0.5)
    axes.plot(*missed.T, "r.", markersize=2)
    figure.savefig(file)


def gaps_to_box(points: np.ndarray, box: Any) -> np.ndarray:
    return np.linalg.norm(points - points.clip(box[:2], box[2:]), axis=-1)

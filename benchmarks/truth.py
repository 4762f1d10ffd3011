"""The share of a job's floor that a true track covers, by judge.py's rules."""

from pathlib import Path
from typing import Any

import numpy as np
from common import load_judge
from matplotlib.path import Path as Polygon

from bfsdfs_planner import GridMap, Settings

SAMPLES = 40_000


class Truth:
    """The floor asked for is what the tool reaches while the robot keeps its safety margin."""

    def __init__(
        self, data: Path, grid_map: GridMap, start: Any, settings: Settings, zone: Any = None
    ) -> None:
        self._judge = judge = load_judge(data)
        self._map = judge.Map(grid_map.cells == 0, grid_map.resolution, grid_map.origin)
        self._reach = settings.tool_width / 2 / grid_map.resolution
        regions = judge.legal_regions(self._map, settings.robot.clearance)
        legal = np.argwhere(regions)[:, ::-1]
        column, row = legal[np.hypot(*(legal - self._map.to_cells(np.array(start[:2]))).T).argmin()]
        places, floor = (
            np.argwhere(mask)[:, ::-1] for mask in (regions == regions[row, column], self._map.free)
        )
        if zone is not None:
            border = Polygon(self._map.to_cells(np.array(zone)))
            places, floor = (cells[border.contains_points(cells)] for cells in (places, floor))
        chance, count = np.random.default_rng(0), min(SAMPLES, 4 * len(floor))
        samples = chance.choice(floor, count) + chance.uniform(-0.5, 0.5, (count, 2))
        self.floor = samples[judge.in_reach(self._map.free, samples, places, self._reach)]

    def coverage(self, poses: Any, working: Any) -> float:
        """`working` says for each pose whether the tool is on from there to the next."""
        cells = self._map.to_cells(np.asarray(poses)[:, :2])
        is_on = np.asarray(working, dtype=int)[: len(cells) - 1]
        stretches = np.flatnonzero(np.diff(np.r_[0, is_on, 0])).reshape(-1, 2)
        if not len(stretches):
            return 0.0
        worked = np.vstack([self._judge.densify(cells[a : b + 1]) for a, b in stretches])
        return float(self._judge.in_reach(self._map.free, self.floor, worked, self._reach).mean())

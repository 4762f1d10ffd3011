"""A robot's share of the floor, as a value that is small enough to send and to save."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from shapely import geometry

from ..cspace.masks import bounding_box
from ..errors import InvalidInput
from ..model.geometry import Frame, fill_polygon
from ..model.gridmap import OCCUPIED, GridMap, check_size, project
from ..planning.request import Polygon
from ..support.limits import MAX_ZONE_CORNERS

MARGIN = 2.0  # metres round a share in which its robot may work, so that lanes can turn beyond it


@dataclass(frozen=True)
class Share:
    """Some cells of a grid. `Share(**dataclasses.asdict(share))` is equal to it, also by JSON.

    `x`, `y` and `yaw` are the origin of the box that holds the cells. `bits` has a bit for each
    cell of that box, row by row, compressed with zlib and written in Base64. `Share()` is empty.
    """

    resolution: float = 1.0
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    columns: int = 0
    rows: int = 0
    bits: str = ""

    @staticmethod
    def of(mask: np.ndarray, frame: Frame) -> "Share":
        if not mask.any():
            return Share()
        rows, columns = bounding_box(mask)
        cells = mask[rows, columns]
        bits = base64.b64encode(zlib.compress(np.packbits(cells).tobytes())).decode()
        x, y, yaw = frame.shifted(columns.start, rows.start).origin
        return Share(frame.resolution, x, y, yaw, cells.shape[1], cells.shape[0], bits)

    def __bool__(self) -> bool:
        return bool(self.bits)

    @property
    def frame(self) -> Frame:
        return Frame(self.resolution, (self.x, self.y, self.yaw))

    @property
    def cells(self) -> np.ndarray:
        """The mask, in the share's own `frame`."""
        if not self:
            return np.zeros((0, 0), dtype=bool)
        check_size(self.columns, self.rows)
        count = self.rows * self.columns
        size = -(-count // 8)
        try:
            packed = zlib.decompressobj().decompress(base64.b64decode(self.bits), size + 1)
        except (ValueError, zlib.error):
            packed = b""
        if len(packed) != size:
            raise InvalidInput("a share of the floor is damaged: its bits do not fit its size")
        bits = np.unpackbits(np.frombuffer(packed, dtype=np.uint8), count=count)
        return bits.view(bool).reshape(self.rows, self.columns)

    @property
    def area(self) -> float:
        return float(np.count_nonzero(self.cells) * self.resolution**2)

    def cells_on(self, frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
        """The mask on another grid."""
        if not self:
            return np.zeros(shape, dtype=bool)
        return project(self.cells, self.frame, frame, shape)

    def zone_within(self, job_zones: Sequence[ArrayLike] | None = None) -> tuple[Polygon, ...]:
        """The polygons to plan in: a rectangle round the share, cut by any zones of the job.

        There are none if the share is empty, or has no cell in those zones.
        """
        if not self:
            return ()
        margin = MARGIN / self.resolution
        low, right, high = -0.5 - margin, self.columns - 0.5 + margin, self.rows - 0.5 + margin
        rectangle = self.frame.to_metres([(low, low), (right, low), (right, high), (low, high)])
        if job_zones is None or not len(job_zones):
            return (_as_polygon(rectangle),)

        zones = [np.asarray(zone, dtype=float) for zone in job_zones]
        parts = [part for zone in zones for part in _intersection(zone, rectangle)]
        if sum(map(len, parts)) > MAX_ZONE_CORNERS:  # cutting has added corners
            parts = zones
        cells = self.cells
        return tuple(
            _as_polygon(part)
            for part in parts
            if (cells & fill_polygon(self.frame.to_cells(part), cells.shape)).any()
        )

    def all_other_floor(self) -> GridMap:
        """`covered` for `Planner.cover`: 100 on all of `zone_within` that is not the share."""
        margin = int(MARGIN / self.resolution) + 2
        others = np.pad(~self.cells, margin, constant_values=True)
        origin = self.frame.shifted(-margin, -margin).origin
        return GridMap(others * np.int8(OCCUPIED), self.resolution, origin)


def _intersection(zone: np.ndarray, rectangle: np.ndarray) -> list[np.ndarray]:
    common = geometry.Polygon(zone).intersection(geometry.Polygon(rectangle))
    parts = getattr(common, "geoms", [common])
    return [np.array(part.exterior.coords)[:-1] for part in parts if part.area > 0]


def _as_polygon(corners: np.ndarray) -> Polygon:
    return tuple((x, y) for x, y in corners.tolist())

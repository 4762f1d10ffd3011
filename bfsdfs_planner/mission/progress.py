"""A coverage job's progress on disk: one file, replaced whole.

It is a NumPy .npz archive. docs/robots.md describes the format.
"""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..errors import InvalidInput
from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap, project
from ..planning.request import Request
from ..support.files import check_writable, write_files
from .course import Course
from .job import Job

FORMAT_VERSION = 1
WALL = 50  # in the saved grid, beside FREE floor, OCCUPIED for covered floor, and UNKNOWN
MAY_DIFFER = 0.1  # of the walls, before a map counts as another one
WALL_SLACK = 0.1  # metres that a wall may shift, as it does while SLAM runs
DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error)


class ProgressFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return self.path.is_file()

    def check(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInput(
                f"cannot save progress in {self.path.parent}: {error.strerror}"
            ) from None
        check_writable(self.path)

    def save(self, job: Job) -> None:
        assert job.coverage_grid
        course, covered = job.course.rest(), job.coverage_grid.covered_grid()
        mapped = job.coverage_grid.cspace.grid_map.cells
        cells = np.where(mapped >= job.request.settings.occupied_threshold, WALL, covered.cells)
        cells[(mapped == UNKNOWN) & (cells == FREE)] = UNKNOWN
        about = {
            "format_version": FORMAT_VERSION,
            "resolution": covered.resolution,
            "origin": covered.origin,
            "request": job.request.to_json(),
            "home": job.home,
            "end": job.end,
            "returns": job.returns,
        }
        file = io.BytesIO()
        np.savez_compressed(
            file, about=json.dumps(about), cells=cells.astype(np.int8),
            poses=course.poses, working=course.working, skipped=job.skipped,
        )  # fmt: skip
        write_files({self.path: file.getvalue()})

    def load(self, grid_map: GridMap) -> tuple[Job, GridMap]:
        """The job, and its grid with 100 where the floor is covered."""
        try:
            with np.load(self.path, allow_pickle=False) as saved:
                about = json.loads(str(saved["about"]))
                if about["format_version"] != FORMAT_VERSION:
                    raise ValueError(f"format {about['format_version']} needs a newer release")
                covered = GridMap(saved["cells"], about["resolution"], about["origin"])
                job = Job(
                    Request.from_json(about["request"]), Course(saved["poses"], saved["working"]),
                    tuple(about["home"]), about["end"] and tuple(about["end"]),
                    saved["skipped"], about["returns"],
                )  # fmt: skip
        except DAMAGE as error:
            raise InvalidInput(
                f"cannot read {self.path} ({error}); cancel to set it aside"
            ) from None
        if not _same_place(covered, grid_map, job.request.settings.occupied_threshold):
            raise InvalidInput(
                f"the progress in {self.path} is from another map; load that map, "
                "or cancel to set the progress aside"
            )
        return job, covered

    def set_aside(self) -> None:
        """The last job's file is kept under another name, in case it was ended by mistake."""
        try:
            if self.exists():
                self.path.replace(self.path.with_name(self.path.name + ".last"))
        except OSError as error:
            raise InvalidInput(f"cannot set {self.path} aside: {error.strerror}") from None


def _same_place(saved: GridMap, grid_map: GridMap, threshold: int) -> bool:
    """Whether the walls agree wherever the saved map knew the floor. The map may have grown."""

    def carried(mask: np.ndarray) -> np.ndarray:
        return project(mask, grid_map.frame, saved.frame, saved.cells.shape, grow=True)

    def near(mask: np.ndarray) -> np.ndarray:
        return ndimage.maximum_filter(mask, 2 * round(WALL_SLACK / saved.resolution) + 1)

    was_wall, was_floor = saved.cells == WALL, (saved.cells == FREE) | (saved.cells == OCCUPIED)
    is_wall = carried(grid_map.cells >= threshold)
    is_floor = carried((grid_map.cells >= FREE) & (grid_map.cells < threshold))
    faces = was_wall & ndimage.binary_dilation(was_floor)
    gone = faces & ~near(is_wall)
    new = is_wall & ndimage.binary_dilation(~is_wall) & was_floor & ~near(was_wall)
    lost_floor = was_floor & ~near(is_floor)
    walls_agree = gone.sum() + new.sum() <= MAY_DIFFER * faces.sum()
    return bool(walls_agree and lost_floor.sum() <= MAY_DIFFER * was_floor.sum())

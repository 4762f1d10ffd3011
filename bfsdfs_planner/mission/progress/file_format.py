"""A job as the bytes of a NumPy .npz archive. docs/robots.md describes the format."""

import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InvalidInput
from ...model.floor_plan import FloorPlan
from ...model.gridmap import FREE, OCCUPIED, GridMap
from ...model.room import Room
from ...planning.planner import Planner
from ...planning.request import Request
from ..course import Course
from ..job import Job
from ..record import CoverageRecord, strokes_over

FORMAT_VERSION = 3
FORMAT_1_WALL = 50  # in its one grid, beside FREE floor, OCCUPIED for covered floor, and UNKNOWN


def to_bytes(job: Job) -> bytes:
    record = job.record
    about = {
        "format_version": FORMAT_VERSION,
        "job": job.id,
        "request": job.request.to_json(),
        "home": job.home,
        "began": job.began,
        "seconds": job.seconds,
        "targets": job.targets,
        "has_ended": job.has_ended,
        "rooms": None if job.rooms is None else [asdict(room) for room in job.rooms],
        "room_seconds": job.room_seconds,
        "has_course": job.course is not None,
        "floor_plan": job.floor_plan.as_dict(),
        "checkpoint": job.checkpoint,
    }
    arrays: dict[str, Any] = {}
    if record:
        about |= {"resolution": record.site.resolution, "origin": record.site.origin}
        arrays = record.to_arrays()
    if job.course:
        arrays |= {"poses": job.course.poses, "working": job.course.working}
    file = io.BytesIO()
    np.savez_compressed(file, about=json.dumps(about), **arrays)
    return file.getvalue()


def read_job(path: Path, keepout: GridMap | None) -> Job:
    """`keepout` is today's mask, which format 1 needs to work out the job's floor."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            if damaged := archive.zip.testzip():
                raise ValueError(f"{damaged} is damaged")
            saved = dict(archive)
        about = json.loads(str(saved["about"]))
        if about["format_version"] == 1:
            return _from_format_1(about, saved, keepout)
        if about["format_version"] not in (2, FORMAT_VERSION):
            raise ValueError(f"format {about['format_version']} needs a newer release")
        return _from_later_format(about, saved)
    except Exception as error:  # a flipped bit can make zipfile or numpy raise anything at all
        raise InvalidInput(f"cannot read {path} ({error}); cancel to set it aside") from None


def _from_later_format(about: dict[str, Any], saved: dict[str, np.ndarray]) -> Job:
    """Format 2 always has a record, and neither a floor plan nor a checkpoint."""
    record = None
    if "resolution" in about:
        record = CoverageRecord.from_arrays(saved, about["resolution"], about["origin"])
    if record and "earlier" in about:  # 0.2.0 kept the covered cells of a job of format 1
        record.add_strokes(strokes_over(GridMap(saved["earlier"], *about["earlier"])))
    rooms = about.get("rooms")
    return Job(
        request=Request.from_json(about["request"]),
        home=tuple(about["home"]),
        id=about["job"],
        began=about["began"],
        seconds=about["seconds"],
        course=Course(saved["poses"], saved["working"]) if about["has_course"] else None,
        floor_plan=FloorPlan.from_dict(about.get("floor_plan", {})),
        checkpoint=about.get("checkpoint", {}),
        record=record,
        targets=tuple((x, y) for x, y in about["targets"]),
        has_ended=about["has_ended"],
        rooms=None if rooms is None else tuple(Room.of(**room) for room in rooms),
        room_seconds=about.get("room_seconds", {}),
    )


def _from_format_1(
    about: dict[str, Any], saved: dict[str, np.ndarray], keepout: GridMap | None
) -> Job:
    """It holds the map and the covered cells, so the job's floor can be worked out again."""
    request, home = Request.from_json(about["request"]), tuple(about["home"])
    cells, place = saved["cells"], (about["resolution"], about["origin"])
    mapped = np.select([cells == FORMAT_1_WALL, cells == OCCUPIED], [OCCUPIED, FREE], cells)
    planner = Planner(GridMap(mapped, *place), request.settings, keepout=keepout)
    record = CoverageRecord.new(planner.coverage_grid(home, zone=request.zone))
    record.add_strokes(strokes_over(GridMap(cells, *place)))
    course = Course(saved["poses"], saved["working"])
    return Job(request, home, course=course, record=record)

"""One thing that a user asked for, with all that has to outlast a pause or a power cut."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import reduce
from typing import Any

import numpy as np

from ..model.floor_plan import FloorPlan
from ..model.geometry import XY, Pose
from ..model.room import Room, picked, plain_name
from ..planning.request import Request
from ..rooms.file import load_floor_plan
from ..settings import Settings
from .course import Course
from .outcome import Activity
from .record import CoverageRecord

ROBOT_SETTINGS = (
    "robot_radius",
    "footprint",
    "turning_radius",
    "allow_reverse",
    "tool_offset_x",
    "tool_offset_y",
    "safety_margin",
    "tool_width",
    "overlap",
    "sensing_range",
    "max_speed",
    "max_turn_rate",
)


def time_of_day(date: float | None = None) -> str:
    """A time in seconds since 1970, by default now, as local time in ISO 8601."""
    moment = datetime.now() if date is None else datetime.fromtimestamp(date)
    return moment.astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True, eq=False)
class Job:
    request: Request
    home: Pose  # where the robot stood when it began or, if it was docked, where docking begins
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    began: str = field(default_factory=time_of_day)
    seconds: dict[str, float] = field(default_factory=dict)  # spent on each activity
    course: Course | None = None  # what is still to be driven; at first, any plan that was shown
    floor_plan: FloorPlan = field(default_factory=FloorPlan)  # as the rooms file was last read
    checkpoint: dict[str, Any] = field(default_factory=dict)  # JSON: a task's own progress
    record: CoverageRecord | None = None  # of a coverage job, once it has a plan
    track: np.ndarray | None = None  # of a search: its looks, as rows of `Look.as_row`
    targets: tuple[XY, ...] = ()  # those that it has already found
    has_ended: bool = False  # it was reported as incomplete or found, rather than interrupted
    rooms: tuple[Room, ...] | None = None  # all of the map's, if the job has to do with rooms
    room_seconds: dict[str, float] = field(default_factory=dict)
    uses_dock: bool = True  # if not, the rooms file's dock is another robot's

    @property
    def dock(self) -> tuple[float, ...] | None:
        return self.floor_plan.dock if self.uses_dock else None

    @property
    def has_progress(self) -> bool:
        """Whether there is anything to save."""
        return self.record is not None or bool(self.checkpoint)

    @property
    def floor_plan_with_voids(self) -> FloorPlan:
        """The holes in the job's zone, such as flower beds, are no-go areas too."""
        return reduce(FloorPlan.with_no_go, self.request.voids, self.floor_plan)

    def is_asked_by(self, request: Request) -> bool:
        """Whether a request is for the same floor, covered in the same way."""
        own = self.request
        if own.task or request.task:
            same_details = json.dumps(own.details) == json.dumps(request.details)
            return own.task == request.task and same_details
        is_same_floor = (own.zones, own.voids) == (request.zones, request.voids)
        is_same_way = own.settings.algorithm == request.settings.algorithm
        return is_same_floor and is_same_way and self._has_rooms_of(request.settings)

    def _has_rooms_of(self, settings: Settings) -> bool:
        """Whether the same rooms are picked, in the same order, and none has been redrawn."""
        own = self.request.settings
        if list(map(plain_name, own.rooms)) != list(map(plain_name, settings.rooms)):
            return False
        if not settings.rooms:
            return True
        named = load_floor_plan(settings.rooms_file).rooms
        if not (self.rooms and named):
            return own.rooms_file == settings.rooms_file
        then, now = (
            [rooms[place].polygons for place in picked(rooms, settings.rooms)]
            for rooms in (self.rooms, named)
        )
        return then == now

    def after(self, seconds: Mapping[Activity, float]) -> "Job":
        """The job with more time spent on it. Charging does not count."""
        total = {
            activity.value: self.seconds.get(activity.value, 0.0) + more
            for activity, more in seconds.items()
            if activity is not Activity.CHARGING
        }
        return replace(self, seconds=total)

    def with_robot(self, today: Settings) -> "Job":
        """With today's robot. A job that began with no rooms file gets today's no-go areas."""
        robot = {name: getattr(today, name) for name in ROBOT_SETTINGS}
        robot["rooms_file"] = self.request.settings.rooms_file or today.rooms_file
        return self.with_request(
            replace(self.request, settings=replace(self.request.settings, **robot))
        )

    def with_request(self, request: Request) -> "Job":
        """A course that was planned for other settings is dropped. The floor covered is not."""
        spacing = request.settings.pose_spacing  # which makes no difference to a course
        own = replace(self.request, settings=replace(self.request.settings, pose_spacing=spacing))
        course = self.course if own == request else None
        has_same_source = own.settings.rooms_file in ("", request.settings.rooms_file)
        rooms = self.rooms if has_same_source else None
        return replace(self, request=request, course=course, rooms=rooms)

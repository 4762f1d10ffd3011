"""The robots that the coordinator knows, and whether each may take part."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.obstacles import wall_value
from ..mission.map_motion import is_same_place
from ..model.floor_plan import FloorPlan
from ..planning.planner import Planner
from ..planning.request import Request, World
from ..settings import Settings
from ..support.limits import MAX_ROBOTS
from .messages import Heartbeat, Profile

SILENCE = 10.0  # seconds without a heartbeat, after which a robot is not counted on
LATE = 2.0  # seconds for which a heartbeat may still arrive from a process that has ended


@dataclass(eq=False)
class Entry:
    """One robot. A new process with its name takes its place."""

    profile: Profile
    heartbeat: Heartbeat
    since: float  # when this process was first heard
    heard_at: float = -math.inf
    earlier_id: str = ""  # of the process that had its name before
    namesake_at: float = -math.inf  # when another process with its name was last heard
    map_trouble: str = ""
    compared: tuple[Profile, World | None, str] | None = None  # the maps that this is about

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def id(self) -> str:
        return self.profile.id

    @property
    def request(self) -> Request:
        return _request_in(self.profile.request)

    @property
    def settings(self) -> Settings:
        return self.request.settings

    @property
    def floor_plan(self) -> FloorPlan:
        return FloorPlan.from_dict(self.profile.floor_plan)

    def refusal(self, now: float) -> str:
        if now - self.namesake_at <= LATE:
            return f"two robots are called {self.name}; give each a namespace of its own"
        return self.map_trouble


@lru_cache(maxsize=MAX_ROBOTS)
def _request_in(text: str) -> Request:
    return Request.from_json(text)


class Roster:
    """`world` is the map of the robot that came first. All others must agree with it."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.world: World | None = None
        self._map_of = ""  # that robot's name
        self._profiles: dict[str, Profile] = {}  # the latest of each process
        self._spaces: dict[object, ConfigurationSpace] = {}

    def hear_profile(self, profile: Profile) -> None:
        self._profiles[profile.id] = profile

    def hear(self, heartbeat: Heartbeat, now: float, has_job: bool) -> tuple[Entry | None, str]:
        """The robot's entry; or none, and why it is refused if it is. A job keeps its map."""
        entry, profile = self.entries.get(heartbeat.name), self._profiles.get(heartbeat.id)
        if entry and heartbeat.id == entry.earlier_id and now - entry.heard_at <= SILENCE:
            if now - entry.since > LATE:
                entry.namesake_at = now
            return None, entry.refusal(now)
        if not entry and len(self.present(now)) >= MAX_ROBOTS:
            return None, f"the fleet is full: the limit is {MAX_ROBOTS} robots"
        if profile is None:
            return None, ""

        if not entry or entry.id != profile.id:
            entry = self._enrol(profile, heartbeat, now)
        entry.profile, entry.heartbeat, entry.heard_at = profile, heartbeat, now
        self._check_map(entry, now, has_job)
        refusal = entry.refusal(now)
        return (None if refusal else entry), refusal

    def _enrol(self, profile: Profile, heartbeat: Heartbeat, now: float) -> Entry:
        """The process that it replaces is remembered, in case that has not ended after all."""
        before, entry = self.entries.get(profile.name), Entry(profile, heartbeat, since=now)
        if before:
            entry.earlier_id = before.id
            if before.earlier_id != profile.id:
                self._profiles.pop(before.earlier_id, None)
        self.entries[profile.name] = entry
        return entry

    def present(self, now: float) -> list[Entry]:
        """The robots that have been heard of late, by name."""
        entries = (self.entries[name] for name in sorted(self.entries))
        return [entry for entry in entries if now - entry.heard_at <= SILENCE]

    def spaces(self, name: str) -> tuple[ConfigurationSpace, ConfigurationSpace]:
        """Where a robot gets through, by its width, and where it can turn round."""
        entry = self.entries[name]
        robot = entry.settings.robot
        half_width = min(float(np.ptp(robot.outline, axis=0).min()) / 2, robot.radius)
        return self._space(entry, half_width), self._space(entry, robot.radius)

    def _space(self, entry: Entry, radius: float) -> ConfigurationSpace:
        """Robots that are alike share one."""
        assert self.world
        own, floor_plan, keepout = entry.settings, entry.floor_plan, self.world.keepout
        names = ("safety_margin", "occupied_threshold", "allow_unknown")
        settings = Settings(robot_radius=radius, **{name: getattr(own, name) for name in names})
        key = settings, floor_plan.no_go, floor_plan.fence
        if key not in self._spaces:
            planner = Planner(self.world.grid_map, settings, keepout=keepout, floor_plan=floor_plan)
            self._spaces[key] = planner.cspace
        return self._spaces[key]

    def _check_map(self, entry: Entry, now: float, has_job: bool) -> None:
        profile, owner = entry.profile, self.entries.get(self._map_of)
        may_lead = owner is None or owner is entry or now - owner.heard_at > SILENCE
        if may_lead and not has_job and entry.compared != (profile, self.world, entry.name):
            self.world = World(profile.grid_map, profile.frame, profile.keepout, entry.floor_plan)
            self._map_of, self._spaces = entry.name, {}
        assert self.world
        if entry.compared != (profile, self.world, self._map_of):
            entry.compared = profile, self.world, self._map_of
            entry.map_trouble = self._map_trouble(entry, self.world)

    def _map_trouble(self, entry: Entry, world: World) -> str:
        own, fleets = entry.profile.grid_map, world.grid_map
        whose = f"that of {self._map_of}" if self._map_of != entry.name else "the job's"
        if entry.profile.frame != world.frame:
            return (
                f"the map of {entry.name} is in the frame {entry.profile.frame!r} and {whose} in "
                f"{world.frame!r}; give all robots the same map, in one frame"
            )
        threshold = wall_value(fleets, entry.settings)
        if own == fleets or (
            is_same_place(own, fleets, threshold) and is_same_place(fleets, own, threshold)
        ):
            return ""
        return f"the map of {entry.name} disagrees with {whose}; give all robots the same map"

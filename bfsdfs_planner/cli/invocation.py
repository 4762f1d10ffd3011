"""What every command begins with: its settings, its map and its files."""

import copy
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InvalidInput, InvalidZone, NoValidPath
from ..maps import load_scene
from ..model.geometry import Point
from ..model.zones import checked_zones
from ..planning.plan import Plan
from ..planning.planner import Planner
from ..planning.request import World
from ..planning.visits import quickest_order
from ..rooms.file import load_floor_plan
from ..settings import Settings
from ..support.registry import Kind, find_algorithm
from .outputs import Outputs, progress_bar, say
from .parameters import Parameters


def settings_for(arguments: Namespace, parameters: Parameters, kind: Kind) -> Settings:
    """The algorithm is the flag's; else the robot file's, if of this kind; else a default."""
    in_file = parameters.in_file("algorithm")
    if arguments.algorithm:
        return parameters.settings()
    if in_file and find_algorithm(str(in_file)).kind == kind:
        return parameters.settings(algorithm=in_file)
    default = {"search": "astar", "coverage": "sweep", "exploration": "explore"}[kind]
    settings = parameters.settings(algorithm=default)
    if kind != "search":
        return settings
    is_tutorial = arguments.command == "plan" and settings.robot.is_round
    return replace(settings, algorithm="bfs" if is_tutorial else settings.default_search)


class Invocation:
    """The command line, with its files read and its gaps filled from the map."""

    def __init__(self, arguments: Namespace, settings: Settings) -> None:
        self._arguments, self.settings = arguments, settings
        self.zones = arguments.zone and checked_zones([_corners(each) for each in arguments.zone])
        self.floor_plan = load_floor_plan(settings.rooms_file)
        self.scene = load_scene(arguments.map, arguments.datum)
        if arguments.datum and settings.allow_unknown:
            raise InvalidInput(
                "all beyond a GeoJSON map's border is unknown, so allow_unknown would let the "
                "robot cross it; give --no-allow-unknown"
            )
        keepout, covered = (
            load_scene(name) if name else None for name in (arguments.keepout, arguments.covered)
        )
        self.keepout = keepout.grid_map if keepout else None
        self.covered = covered.grid_map if covered else None
        sources = [*self.scene.files, *(keepout.files if keepout else ())]
        if settings.rooms_file:
            sources.append(Path(settings.rooms_file).expanduser())
        self.outputs = Outputs(arguments, sources, covered)
        self.start = self._start()

    def for_teammate(self, arguments: Namespace, settings: Settings) -> "Invocation":
        """The same map and files for one of several robots. The map's own goal is not for those."""
        own = copy.copy(self)
        own._arguments = arguments
        own.settings = replace(
            settings, rooms=self.settings.rooms, rooms_file=self.settings.rooms_file
        )
        own.scene = replace(self.scene, goal=None)
        own.start = own._start()
        return own

    @property
    def world(self) -> World:
        return World(self.scene.grid_map, keepout=self.keepout)

    def _start(self) -> Point:
        start = self._arguments.start or self.floor_plan.dock or self.scene.start
        if start is None:
            raise InvalidInput("this map marks no start; give --start X Y")
        yaw = self._arguments.start_yaw
        return start if yaw is None else (*start[:2], yaw)

    def ends(self, algorithms: list[str]) -> tuple[Point | None, Point | None]:
        """The last goal and the target. A bundled building's own are for searches alone."""
        kinds = {find_algorithm(name).kind for name in algorithms}
        if self._arguments.via and "coverage" in kinds:
            raise InvalidInput("coverage ends at one goal; give --goal once, or choose a search")
        marked = self.scene.is_text_grid
        goal = self._arguments.goal or (self.scene.goal if marked or "search" in kinds else None)
        if goal is None and ("search" in kinds or self._arguments.goal_yaw is not None):
            raise InvalidInput("this map marks no goal; give --goal X Y")
        if goal is not None and self._arguments.goal_yaw is not None:
            goal = (*goal, self._arguments.goal_yaw)
        target = self._arguments.target or (self.scene.target if marked else None)
        return goal, target if "coverage" in kinds else None

    def backdrop(self, goal: Point | None, target: Point | None) -> dict[str, object]:
        """What a picture shows beside the plans, as the fields of a `Backdrop`."""
        return {
            "grid_map": self.scene.grid_map,
            "goal": goal,
            "target": target,
            "zone": self.zones,
            "keepout": self.keepout,
            "via": self._arguments.via,
            "floor_plan": self.floor_plan,
        }

    def run(self, algorithms: list[str]) -> list[Plan]:
        """Plan with each algorithm, and write the files that were asked for."""
        every_settings = [replace(self.settings, algorithm=name) for name in algorithms]
        goal, target = self.ends(algorithms)
        prepared = Planner(self.scene.grid_map, every_settings[0], keepout=self.keepout)
        plans = [self._plan(prepared.with_settings(each), goal, target) for each in every_settings]
        self.outputs.write(plans, self.backdrop(goal, target))
        return plans

    def _plan(self, planner: Planner, goal: Point | None, target: Point | None) -> Plan:
        if find_algorithm(planner.settings.algorithm).kind == "search":
            assert goal is not None
            goals = [*self._arguments.via, goal]
            if self._arguments.best_order:
                goals = self._in_quickest_order(planner, goals)
            if len(goals) > 1:
                return planner.plan_through(self.start, goals)
            return planner.plan(self.start, goal, trace=self.outputs.image is not None)
        with progress_bar() as progress:
            return planner.cover(
                self.start,
                goal,
                target=target,
                zone=self.zones,
                covered=self.covered,
                progress=progress,
            )

    def _in_quickest_order(self, planner: Planner, goals: list[Point]) -> list[Point]:
        """Whichever goal comes last gets the heading to end on."""
        points = [tuple(goal[:2]) for goal in goals]
        found = quickest_order(planner, self.start, points)
        for index, cause in found.out_of_reach.items():
            raise NoValidPath(f"goal {index + 1} is out of reach: {cause}")
        say(f"{'order':<13}{', '.join(str(index + 1) for index in found.order)}")
        *via, last = (points[index] for index in found.order)
        return [*via, (*last, *goals[-1][2:])]


def _corners(numbers: list[float]) -> np.ndarray:
    if len(numbers) % 2:
        raise InvalidZone(f"--zone has {len(numbers)} numbers; give an X and a Y for each corner")
    return np.reshape(numbers, (-1, 2))

"""Everything that shapes a plan. Lengths are metres and angles radians."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .errors import InvalidPlanner, InvalidSetting
from .model.footprint import corners_of, footprint_text
from .model.robot import Robot
from .model.room import checked_names
from .support.options import Options, option
from .support.registry import Algorithm, Kind, find_algorithm


def _file_name(given: Any) -> str:
    if given is not None and not isinstance(given, str | os.PathLike):
        raise InvalidSetting(f"rooms_file must be the name of a file, not {given!r}")
    return str(given or "")


@dataclass(frozen=True)
class Settings(Options):
    """The planner's settings. A bad value raises InvalidSetting, with the values allowed."""

    algorithm: str = option("bfs", "The search or coverage algorithm")
    connectivity: str = option(
        "auto",
        "Whether a node has four neighbours, or eight with the diagonals. With auto, dijkstra, "
        "astar and jps use eight, and the breadth-first and depth-first algorithms use four",
        choices=("auto", "four", "eight"),
    )
    branch_search: str = option(
        "bfs",
        "The search with which branch_queue and branch_stack find their primary path, and "
        "branch_queue its branches",
        choices=("bfs", "dfs"),
    )
    robot_radius: float = option(
        0.22, "The radius of a circle round the robot's centre that holds its whole body", (0, 100)
    )
    footprint: str = option(
        "",
        "The corners of a body that is not round, in the robot's frame and in Nav2's form, "
        "[[x, y], ...]. It takes the place of robot_radius",
        read=footprint_text,
    )
    turning_radius: float = option(
        0.0, "The radius of the robot's tightest turn. 0 means that it turns on the spot", (0, 100)
    )
    allow_reverse: bool = option(False, "Whether the robot may drive backward")
    safety_margin: float = option(
        0.05,
        "The gap that a plan leaves between the robot's body and any obstacle, to allow for "
        "errors in localisation and steering",
        (0, 100),
    )
    tool_width: float = option(
        0.3, "The width of floor that the brush, blade or sensor covers in one pass", (0.001, 1000)
    )
    tool_offset_x: float = option(
        0.0, "How far the tool's centre is ahead of the origin of the robot's frame", (-100, 100)
    )
    tool_offset_y: float = option(
        0.0, "How far the tool's centre is to the left of that origin", (-100, 100)
    )
    sensing_range: float = option(
        0.0,
        "The distance from which the robot detects a target, if no wall is in between. "
        "0 means half of tool_width",
        (0, 1000),
    )
    pose_spacing: float = option(
        0.0,
        "The largest distance between two poses of a plan; every corner has a pose as well. "
        "0 means one map cell",
        (0, 1e6),
    )
    map_type: str = option(
        "occupancy",
        "Use costmap for a Nav2 costmap, whose obstacles are already inflated by the robot's "
        "radius. Cells of 99 and 100 are then blocked, and only safety_margin is added",
        choices=("occupancy", "costmap"),
    )
    cell_size_x: float = option(
        0.0,
        "The size along x of one node of the search graph. 0 means one map cell for a search, "
        "and tool_width less overlap for branch_queue and branch_stack",
        (0, 1000),
    )
    cell_size_y: float = option(
        0.0, "The size along y of one node, in the same way as cell_size_x", (0, 1000)
    )
    occupied_threshold: int = option(
        65, "A map cell whose occupancy, in per cent, is at least this is an obstacle", (1, 100)
    )
    allow_unknown: bool = option(False, "Whether the robot may drive on unknown cells")
    goal_tolerance: float = option(
        0.25,
        "If the robot does not fit at the goal, the goal moves to the nearest place where it "
        "does, up to this far away",
        (0, 100),
    )
    smooth: bool = option(
        False, "Whether to replace the zigzags of a search's path by straight lines, where safe"
    )
    wall_cost: float = option(
        0.0,
        "How strongly dijkstra and astar keep away from walls. A metre right beside a wall, or at "
        "a costmap's highest cost, counts as 1 + wall_cost metres. A wall's extra cost fades out "
        "over a metre",
        (0, 100),
    )
    sweep_angle: float | str = option(
        "auto",
        "The direction of sweep's lanes, in radians from the x axis of the map's frame. With auto, "
        "each part of the floor gets the direction that covers it soonest",
        (-math.tau, math.tau),
        ("auto",),
    )
    overlap: float = option(
        0.0,
        "The width by which a coverage plan's neighbouring passes overlap, so that errors in "
        "steering leave no strip between them",
        (0, 1000),
    )
    edge_pass: bool = option(
        True,
        "Whether a coverage plan drives along the walls and round obstacles, as well as in its "
        "lanes or branches",
    )
    return_to_start: bool = option(
        False, "Whether a coverage plan that has no goal ends where it began"
    )
    by_room: bool = option(
        False, "Whether coverage finishes each room before the next, in the cheapest order"
    )
    rooms: tuple[str, ...] = option(
        (),
        "The only rooms to cover, in that order. The word all means every room, in the order "
        "of the rooms file",
        read=checked_names,
    )
    rooms_file: str = option(
        "",
        "The YAML file of the rooms, no-go areas, fence, dock and places. If it names no rooms, "
        "they are found from the map",
        read=_file_name,
    )
    max_speed: float = option(0.3, "The robot's top speed, in m/s", (0.01, 10))
    max_turn_rate: float = option(0.52, "The robot's top turning speed, in rad/s", (0.01, 10))

    def __post_init__(self) -> None:
        super().__post_init__()
        algorithm = find_algorithm(self.algorithm)
        if self.overlap >= self.tool_width:
            raise InvalidSetting(
                f"overlap ({self.overlap:g}) must be less than tool_width ({self.tool_width:g})"
            )
        if algorithm.check:
            algorithm.check(self)

    @cached_property
    def robot(self) -> Robot:
        return robot_of(self)

    @property
    def default_search(self) -> str:
        """The search for this robot's trips, where the user has not chosen one."""
        return "astar" if self.robot.is_round else "hybrid_astar"

    @property
    def search_for_trips(self) -> str:
        """The chosen algorithm if it is a search that supports this robot; else the default."""
        chosen = find_algorithm(self.algorithm)
        is_usable = chosen.kind == "search" and self.supports(chosen)
        return chosen.name if is_usable else self.default_search

    def supports(self, algorithm: Algorithm) -> bool:
        """Whether the algorithm can plan for a robot of this shape."""
        return self.robot.is_round or algorithm.shaped

    def algorithm_for(self, kind: Kind | None) -> Algorithm:
        """The algorithm, if it is of that kind and can plan for this robot; else InvalidPlanner."""
        algorithm = find_algorithm(self.algorithm, kind)
        if not self.supports(algorithm):
            instead = self.default_search if algorithm.kind == "search" else "sweep"
            raise InvalidPlanner(
                f"{algorithm.name} can't plan for a robot with a footprint, a tool offset or a "
                f"turning radius; use {instead}"
            )
        return algorithm

    @property
    def moves(self) -> int:
        """How many neighbours a node has: four or eight."""
        if self.connectivity == "auto":
            return 8 if find_algorithm(self.algorithm).counts == "metres" else 4
        return 8 if self.connectivity == "eight" else 4

    @property
    def sensing_reach(self) -> float:
        return self.sensing_range or self.tool_width / 2


def shared(name: str) -> Any:
    """Declare a field of other options just as the setting of that name is declared."""
    declared = Settings.declared()[name]
    return option(declared.default, declared.doc, declared.span, declared.choices, declared.read)


def robot_of(options: Options) -> Robot:
    """The robot that any options describe. A setting that they do not share has its default."""

    def value(name: str) -> Any:
        return getattr(options, name, getattr(Settings, name))

    corners = corners_of(value("footprint"))
    return Robot(
        radius=max((math.hypot(x, y) for x, y in corners), default=value("robot_radius")),
        safety_margin=value("safety_margin"),
        tool_width=value("tool_width"),
        max_speed=value("max_speed"),
        max_turn_rate=value("max_turn_rate"),
        footprint=corners,
        tool_offset=(value("tool_offset_x"), value("tool_offset_y")),
        turning_radius=value("turning_radius"),
        allow_reverse=value("allow_reverse"),
    )

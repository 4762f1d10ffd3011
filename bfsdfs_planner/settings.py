"""Everything that shapes a plan. Lengths are metres and angles radians."""

import math
from dataclasses import dataclass
from typing import Any

from .errors import InvalidSetting
from .model.robot import Robot
from .support.options import Options, option
from .support.registry import find_algorithm


@dataclass(frozen=True)
class Settings(Options):
    """The planner's settings. A bad value raises InvalidSetting, with the values allowed."""

    algorithm: str = option("bfs", "The search or coverage algorithm")
    connectivity: str = option(
        "auto",
        "Moves from a node; auto is four for what counts steps and eight for what counts metres",
        choices=("auto", "four", "eight"),
    )
    branch_search: str = option(
        "bfs", "The search inside the branching algorithms", choices=("bfs", "dfs")
    )
    robot_radius: float = option(0.22, "The radius of a circle round the robot", (0, 100))
    safety_margin: float = option(
        0.05, "Kept from obstacles on top of the radius, as room for the follower's error", (0, 100)
    )
    tool_width: float = option(
        0.3, "The width that one pass covers. It never reaches through a wall", (0.001, 1000)
    )
    sensing_range: float = option(
        0.0,
        "A target is found this near, along a clear line; 0 is half the tool's width",
        (0, 1000),
    )
    pose_spacing: float = option(
        0.0, "The largest gap between poses; 0 is one map cell. Corners are kept", (0, 1e6)
    )
    map_type: str = option(
        "occupancy",
        "In a costmap, 99 and above is blocked, and the robot's radius is already in it",
        choices=("occupancy", "costmap"),
    )
    cell_size_x: float = option(
        0.0, "A graph node's length; 0 is a map cell, or the tool's width for coverage", (0, 1000)
    )
    cell_size_y: float = option(
        0.0, "A graph node's width; 0 is a map cell, or the tool's width for coverage", (0, 1000)
    )
    occupied_threshold: int = option(65, "A cell at or above this is blocked", (1, 100))
    allow_unknown: bool = option(False, "Whether unknown cells may be driven on")
    goal_tolerance: float = option(
        0.25, "How far a goal that the robot can't stand on may be moved to one it can", (0, 100)
    )
    smooth: bool = option(False, "Pull a search's path straight where that is safe")
    wall_cost: float = option(
        0.0,
        "For dijkstra and astar: a metre beside a wall, or at a costmap's highest cost, "
        "counts as 1 + wall_cost metres",
        (0, 100),
    )
    sweep_angle: float | str = option(
        "auto",
        "The direction of sweep's lanes in the map's frame; auto picks one for each region",
        (-math.tau, math.tau),
        ("auto",),
    )
    overlap: float = option(0.0, "How far sweep's neighbouring passes overlap", (0, 1000))
    edge_pass: bool = option(True, "Whether sweep drives along the walls and round obstacles")
    return_to_start: bool = option(False, "End a coverage plan that has no goal where it began")
    max_speed: float = option(0.3, "The robot's top speed in m/s", (0.01, 10))
    max_turn_rate: float = option(0.52, "The robot's fastest turn in rad/s", (0.01, 10))

    def __post_init__(self) -> None:
        super().__post_init__()
        algorithm = find_algorithm(self.algorithm)
        if self.overlap >= self.tool_width:
            raise InvalidSetting(
                f"overlap ({self.overlap:g}) must be less than tool_width ({self.tool_width:g})"
            )
        if algorithm.check:
            algorithm.check(self)

    @property
    def robot(self) -> Robot:
        return Robot(
            radius=self.robot_radius,
            safety_margin=self.safety_margin,
            tool_width=self.tool_width,
            max_speed=self.max_speed,
            max_turn_rate=self.max_turn_rate,
        )

    @property
    def moves(self) -> int:
        """Four or eight."""
        if self.connectivity == "auto":
            return 8 if find_algorithm(self.algorithm).counts == "metres" else 4
        return 8 if self.connectivity == "eight" else 4

    @property
    def sensing_reach(self) -> float:
        return self.sensing_range or self.tool_width / 2


def shared(name: str) -> Any:
    """Declare a field of other options just as the setting of that name is declared."""
    declared = Settings.declared()[name]
    return option(declared.default, declared.doc, declared.span, declared.choices)

"""The judges' scores for our plans and tracks."""

from typing import Any

from bfsdfs_planner import GridMap, Settings

from .judges import judge, judge_body


def judge_map(grid_map: GridMap) -> judge.Map:
    return judge.Map(grid_map.cells == 0, grid_map.resolution, grid_map.origin)


def judged(grid_map: GridMap, poses: Any, working: Any, settings: Settings) -> dict[str, Any]:
    """The judge's score for a round robot."""
    plan, start = {"poses": poses, "working": working}, tuple(poses[0][:2])
    return judge.score(judge_map(grid_map), plan, start, settings.robot_radius, settings.tool_width)


def judged_body(grid_map: GridMap, poses: Any, working: Any, robot: dict) -> dict[str, Any]:
    """The judge's score for one of `shaped_robots`."""
    return judge_body.score(judge_map(grid_map), {"poses": poses, "working": working}, robot)

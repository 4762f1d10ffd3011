"""Search and full-coverage path planning on occupancy grids.

Each name is imported when it is first used, so that a program that does not plan, such as the path
follower, does not load SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._kernels import Cancel
    from .coverage.grid import CoverageGrid
    from .coverage.job import CoverageJob
    from .coverage.left_out import Cause, LeftOut
    from .coverage.metrics import Metrics, RoomMetrics
    from .division.share import Share
    from .division.team import Teammate
    from .division.team_plan import TeamMetrics, TeamPlan
    from .division.together import cover_together
    from .errors import (
        AlgorithmError,
        Cancelled,
        GoalOccupied,
        GoalOutsideMap,
        InvalidInput,
        InvalidMap,
        InvalidPlanner,
        InvalidRooms,
        InvalidSetting,
        InvalidZone,
        NoValidPath,
        NoViapointsGiven,
        PlanningError,
        StartOccupied,
        StartOutsideMap,
        TFError,
        TimedOut,
    )
    from .maps import Scene, load_map, load_scene, save_map
    from .model.floor_plan import FloorPlan, NoGoArea, Place
    from .model.gridmap import GridMap
    from .model.path import Path, Purpose, Route
    from .model.robot import Robot
    from .model.room import Room
    from .model.search_tree import SearchTree
    from .planning.plan import Plan
    from .planning.planner import Planner
    from .planning.visits import VisitingOrder, quickest_order
    from .rooms.editing import edit_floor_plan
    from .rooms.file import load_floor_plan, load_rooms
    from .rooms.finding import find_rooms
    from .search.query import Query
    from .settings import Settings
    from .shaped.ends import Ends
    from .shaped.query import ByShape, PoseCoverageJob, PoseQuery
    from .support.registry import Algorithm, algorithm_names, register

__all__ = [
    "Algorithm",
    "AlgorithmError",
    "ByShape",
    "Cancel",
    "Cancelled",
    "Cause",
    "CoverageGrid",
    "CoverageJob",
    "Ends",
    "FloorPlan",
    "GoalOccupied",
    "GoalOutsideMap",
    "GridMap",
    "InvalidInput",
    "InvalidMap",
    "InvalidPlanner",
    "InvalidRooms",
    "InvalidSetting",
    "InvalidZone",
    "LeftOut",
    "Metrics",
    "NoGoArea",
    "NoValidPath",
    "NoViapointsGiven",
    "Path",
    "Place",
    "Plan",
    "Planner",
    "PlanningError",
    "PoseCoverageJob",
    "PoseQuery",
    "Purpose",
    "Query",
    "Robot",
    "Room",
    "RoomMetrics",
    "Route",
    "Scene",
    "SearchTree",
    "Settings",
    "Share",
    "StartOccupied",
    "StartOutsideMap",
    "TFError",
    "TeamMetrics",
    "TeamPlan",
    "Teammate",
    "TimedOut",
    "VisitingOrder",
    "algorithm_names",
    "cover_together",
    "edit_floor_plan",
    "find_rooms",
    "load_floor_plan",
    "load_map",
    "load_rooms",
    "load_scene",
    "quickest_order",
    "register",
    "save_map",
]

_MODULES = """
    _kernels coverage.grid coverage.job coverage.left_out coverage.metrics errors maps
    model.floor_plan model.gridmap model.path model.robot model.room model.search_tree
    planning.plan planning.planner planning.visits rooms.editing rooms.file rooms.finding
    search.query settings shaped.ends shaped.query support.registry
    division.share division.team division.team_plan division.together
"""


def __getattr__(name: str) -> Any:
    if name in __all__:
        import_module(".planning.algorithms", __name__)  # ours are registered before any other
        for module in (import_module(f".{each}", __name__) for each in _MODULES.split()):
            if hasattr(module, name):
                return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

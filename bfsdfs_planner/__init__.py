"""Search and full-coverage path planning on occupancy grids."""

from ._kernels import Cancel
from .coverage.metrics import Metrics
from .errors import (
    Cancelled,
    GoalOccupied,
    GoalOutsideMap,
    InvalidInput,
    InvalidMap,
    InvalidPlanner,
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
from .model.gridmap import GridMap
from .model.search_tree import SearchTree
from .planning import algorithms as _algorithms  # noqa: F401 - fills the registry
from .planning.plan import Plan
from .planning.planner import Planner
from .search.query import Query
from .settings import Settings
from .support.registry import Algorithm, algorithm_names, register

__all__ = [
    "Algorithm",
    "Cancel",
    "Cancelled",
    "GoalOccupied",
    "GoalOutsideMap",
    "GridMap",
    "InvalidInput",
    "InvalidMap",
    "InvalidPlanner",
    "InvalidSetting",
    "InvalidZone",
    "Metrics",
    "NoValidPath",
    "NoViapointsGiven",
    "Plan",
    "Planner",
    "PlanningError",
    "Query",
    "Scene",
    "SearchTree",
    "Settings",
    "StartOccupied",
    "StartOutsideMap",
    "TFError",
    "TimedOut",
    "algorithm_names",
    "load_map",
    "load_scene",
    "register",
    "save_map",
]

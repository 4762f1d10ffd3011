"""Search and full-coverage path planning on occupancy grids."""

from . import algorithms as _algorithms  # noqa: F401 - fills the registry
from ._kernels import Cancel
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
from .gridmap import GridMap
from .maps import Scene, load_map, load_scene, save_map
from .metrics import Metrics
from .plan import Plan
from .planner import Planner
from .query import Query
from .registry import Algorithm, algorithm_names, register
from .settings import Settings
from .tree import SearchTree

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

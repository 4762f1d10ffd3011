"""The one list of algorithms. Parameters, flags, docs and the shared tests all read it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Literal

from ..errors import InvalidPlanner

Kind = Literal["search", "coverage", "exploration"]


@dataclass(frozen=True)
class Algorithm:
    """A search, `run(query, start, goal) -> nodes`, or coverage, `run(job) -> Route`.

    If it is `shaped`, it also runs for robots that are not round. A search then gets a `PoseQuery`
    and two `Ends`, and returns poses. Coverage gets a `PoseCoverageJob`.
    """

    name: str
    kind: Kind
    run: Callable[..., Any]
    summary: str
    counts: Literal["steps", "metres"] = "steps"  # by default, four moves a node or eight
    least_tool_cells: int = 0  # if the tool is too narrow for the cells, split them to make it this
    weighted: bool = False  # it heeds wall_cost, and a keep-out mask's costs
    check: Callable[[Any], None] | None = None  # raises InvalidSetting for settings it can't meet
    shaped: bool = False  # it can plan for robots that are not round
    visits_cells: bool = False  # on a text grid, it covers a cell by visiting it


_ALGORITHMS: dict[str, Algorithm] = {}


def register(algorithm: Algorithm) -> None:
    if _ALGORITHMS.setdefault(algorithm.name, algorithm) is not algorithm:
        raise InvalidPlanner(f"an algorithm named {algorithm.name} is already registered")


def algorithm_names(kind: Kind | None = None) -> list[str]:
    _load_plugins()
    return [name for name, algorithm in _ALGORITHMS.items() if kind in (None, algorithm.kind)]


def find_algorithm(name: str, kind: Kind | None = None) -> Algorithm:
    _load_plugins()
    algorithm = _ALGORITHMS.get(name)
    if algorithm is None or kind not in (None, algorithm.kind):
        wanted = f"a {kind} algorithm" if kind else "an algorithm"
        choices = ", ".join(algorithm_names(kind))
        raise InvalidPlanner(f"{name!r} is not {wanted}; choose from {choices}")
    return algorithm


@cache
def _load_plugins() -> None:
    import_module("..planning.algorithms", __package__)  # our own, which register themselves
    for entry in entry_points(group="bfsdfs_planner.algorithms"):
        register(entry.load())

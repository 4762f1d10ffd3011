"""Several robots on the command line: the flags of each, and what is printed and written."""

import copy
from argparse import Namespace
from typing import Any

from ..division.team import check_team_size, robot_names
from ..division.team_plan import TeamPlan
from ..errors import InvalidInput
from .outputs import aligned, coverage_shown, headed, parts_lines


def each_robot(arguments: Namespace) -> list[Namespace]:
    """For each --start, the command line as it would be for that robot alone."""
    given = getattr(arguments, "for_each_robot", {})
    count = len(given.get("start", [None]))
    check_team_size(count)
    robots = [copy.copy(arguments) for _ in range(count)]
    for name, values in given.items():
        for robot, value in zip(robots, _one_each(name, values, count), strict=True):
            setattr(robot, name, value)
    return robots


def _one_each(name: str, values: list[Any], count: int) -> list[Any]:
    """Any flag but a goal may also be given once for all robots."""
    flag = "--" + name.replace("_", "-")
    if len(values) == count:
        return values
    if name == "goal" and count > 1:
        raise InvalidInput(f"there are {count} starts; give one --goal for each, in the same order")
    if all(value == values[0] for value in values):
        return [values[0]] * count
    times = "twice" if len(values) == 2 else f"{len(values)} times"
    raise InvalidInput(
        f"{flag} is given {times}, with different values; give it once, or once for each --start"
    )


def team_summary(team: TeamPlan) -> str:
    metrics, algorithms = (
        team.metrics,
        dict.fromkeys(plan.settings.algorithm for plan in team.plans),
    )
    shown = {
        "algorithm": ", ".join(algorithms),
        "length": f"{metrics.length:.2f} m in all",
        "driving": f"{metrics.estimated_time:.0f} s for the slowest robot",
        **coverage_shown(metrics),
        "missed": f"{metrics.missed_area:.2f} m²",
        "out of reach": f"{metrics.unreachable_area:.2f} m²",
    }
    if metrics.target_found is not None:
        shown["target found"] = str(metrics.target_found)
    shown["planning"] = f"{metrics.planning_time:.4f} s"

    rows = [["", "share", "length", "driving"]]
    names = robot_names(len(team.plans))
    for name, plan, seconds in zip(names, team.plans, metrics.robot_times, strict=True):
        area = plan.metrics.reachable_area or 0.0
        rows.append([name, f"{area:.1f} m²", f"{plan.length:.2f} m", f"{seconds:.0f} s"])
    return "\n".join([*headed(shown), *aligned(rows), *parts_lines(metrics.left_out)])

"""The words over the map. They are made from the planner's and the mission's status."""

import textwrap
from collections.abc import Mapping

from ...coverage.metrics import describe_coverage
from .layout import LINES_ABOVE

COLUMNS = 90
STATES_WITH_A_CAUSE = ("failed", "incomplete")


def plan_lines(message: str, values: Mapping[str, str], is_current: bool) -> list[str]:
    """A plan is no longer current once another has been asked for."""
    algorithm = values.get("algorithm", "Planner")
    if "length" not in values:
        return [f"{algorithm}: {message}"]
    if not is_current:
        return ["Planning ..."]
    length, expanded = float(values["length"]), int(values["nodes_expanded"])
    lines = [f"{algorithm}: {length:,.2f} m, {expanded:,} nodes expanded"]
    if "coverage" in values:
        shares = describe_coverage(float(values["floor_coverage"]), float(values["coverage"]))
        lines.append(f"Covers {shares}")
    return lines


def mission_line(message: str, values: Mapping[str, str]) -> str:
    parts = [values["state"]]
    if "floor_coverage" in values:
        parts.append(f"{float(values['floor_coverage']):.0%} of the floor covered")
    elif "progress" in values:
        parts.append(f"{float(values['progress']):.0%} done")
    if seconds := round(float(values.get("time_left", 0))):
        parts.append(f"{seconds // 60}:{seconds % 60:02} left")
    cause = f": {message}" if values["state"] in STATES_WITH_A_CAUSE else ""
    return f"Mission: {', '.join(parts)}{cause}"


def wrapped(paragraphs: list[str]) -> list[str]:
    """Lines that fit over the map. Each paragraph gets at least one."""
    lines: list[str] = []
    for done, paragraph in enumerate(paragraphs, 1):
        room = LINES_ABOVE - len(lines) - (len(paragraphs) - done)
        lines += textwrap.wrap(paragraph, COLUMNS, max_lines=room, placeholder=" ...")
    return lines

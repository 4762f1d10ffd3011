"""The words over the map. They are made from the planner's and the mission's status."""

import textwrap
from collections.abc import Mapping

from .layout import LINES_ABOVE

COLUMNS = 90
STATES_WITH_A_CAUSE = ("failed", "incomplete")


def plan_line(message: str, values: Mapping[str, str]) -> str:
    algorithm = values.get("algorithm", "Planner")
    if "length" not in values:
        return f"{algorithm}: {message}"
    parts = [f"{float(values['length']):,.2f} m"]
    if expanded := int(values["nodes_expanded"]):
        parts.append(f"{expanded:,} nodes expanded")
    if "coverage" in values:
        parts.append(f"covers {float(values['coverage']):.1%} of the floor in reach")
    if "floor_coverage" in values:
        parts.append(f"{float(values['floor_coverage']):.1%} of all")
    return f"{algorithm}: {', '.join(parts)}"


def mission_line(message: str, values: Mapping[str, str]) -> str:
    parts = [values["state"]]
    if "progress" in values:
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

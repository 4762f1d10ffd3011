"""The caption over the map, made from the nodes' status, and the legend under it."""

import textwrap
from collections.abc import Mapping

from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from ...coverage.metrics import describe_coverage
from ...support import colours
from .floor import LAYERS
from .layout import LINES_ABOVE, LINES_BELOW, VIEWPORT, Layout
from .markers import delete_all, plate, text

COLUMNS = 90
STATES_WITH_A_CAUSE = ("failed", "incomplete")

Legend = dict[str, str]  # each label's colour
SEARCH_LEGEND = {
    "expanded first": colours.EXPLORED,
    "expanded last": colours.EXPLORED_LAST,
    "frontier": colours.WAITING,
    "path": colours.PATH,
}
COVERAGE_LEGEND = {
    "tool on": colours.PATH,
    "tool off": colours.TRAVEL,
    **{layer.label: layer.colour for layer in LAYERS},
}
EXPLORE_LEGEND = {label: COVERAGE_LEGEND[label] for label in ("frontier", "new obstacle")}
HINT = "Right-click here for the menu"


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


def mission_line(message: str, values: Mapping[str, str], subject: str = "Mission") -> str:
    parts = [values["state"]]
    if "floor_coverage" in values:
        parts.append(f"{float(values['floor_coverage']):.0%} of the floor covered")
    elif "progress" in values:
        parts.append(f"{float(values['progress']):.0%} done")
    if seconds := round(float(values.get("time_left", 0))):
        parts.append(f"{seconds // 60}:{seconds % 60:02} left")
    cause = f": {message}" if values["state"] in STATES_WITH_A_CAUSE else ""
    return f"{subject}: {', '.join(parts)}{cause}"


def wrapped(paragraphs: list[str]) -> list[str]:
    """Lines that fit over the map. Each paragraph gets at least one."""
    lines: list[str] = []
    for done, paragraph in enumerate(paragraphs, 1):
        room = LINES_ABOVE - len(lines) - (len(paragraphs) - done)
        lines += textwrap.wrap(paragraph, COLUMNS, max_lines=room, placeholder=" ...")
    return lines


def markers(
    header: Header, layout: Layout, lines: list[str], legend: Legend, hint: str = HINT
) -> MarkerArray:
    made = [delete_all(header), *_paper(header, layout)]
    for index, line in enumerate(lines):
        at = layout.above(index, len(lines))
        made.append(text(header, "caption", colours.TEXT, at, 0.85 * layout.line, line))
    for index, (label, colour) in enumerate(legend.items()):
        x, y = layout.below(0, across=0.13 * (index - (len(legend) - 1) / 2))
        under, width = (x, y - 0.5 * layout.line), 4 * layout.line
        made.append(text(header, "legend", colours.TEXT, (x, y), 0.6 * layout.line, label))
        made.append(plate(header, "legend", colour, under, width, 0.25 * layout.line, 0.06))
    if hint:
        made.append(text(header, "hint", colours.TEXT, layout.below(1), 0.7 * layout.line, hint))
    for index, each in enumerate(made):
        each.id = index
    return MarkerArray(markers=made)


def _paper(header: Header, layout: Layout) -> list[Marker]:
    """A light ground for the text, which would be hard to read on a map's unknown margin."""
    x, width = layout.centre[0], VIEWPORT[0] / layout.scale
    above = min(layout.margin_above, (LINES_ABOVE + 1) * layout.line)
    below = min(layout.margin_below, (LINES_BELOW + 1) * layout.line)
    return [
        plate(header, "paper", colours.PAPER, (x, y), width, height, 0.02)
        for y, height in ((layout.top + above / 2, above), (layout.bottom - below / 2, below))
        if height > layout.line / 4
    ]

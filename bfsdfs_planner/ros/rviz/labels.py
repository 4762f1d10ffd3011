"""The markers of the caption over the map, and of the legend under it."""

from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from ...support import colours
from .floor import LAYERS
from .layout import LINES_ABOVE, LINES_BELOW, VIEWPORT, Layout
from .markers import delete_all, plate, text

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


def markers(header: Header, layout: Layout, lines: list[str], legend: Legend) -> MarkerArray:
    made = [delete_all(header), *_paper(header, layout)]
    for index, line in enumerate(lines):
        at = layout.above(index, len(lines))
        made.append(text(header, "caption", colours.TEXT, at, 0.85 * layout.line, line))
    for index, (label, colour) in enumerate(legend.items()):
        x, y = layout.below(0, across=0.13 * (index - (len(legend) - 1) / 2))
        under, width = (x, y - 0.5 * layout.line), 4 * layout.line
        made.append(text(header, "legend", colours.TEXT, (x, y), 0.6 * layout.line, label))
        made.append(plate(header, "legend", colour, under, width, 0.25 * layout.line, 0.06))
    made.append(text(header, "hint", colours.TEXT, layout.below(1), 0.7 * layout.line, HINT))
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

"""The finished plan."""

import io
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..cspace.paths import Route
from ..model.search_tree import SearchTree
from ..planning.plan import Plan
from ..support import colours
from .backdrop import Backdrop, Sheet


def draw_still(backdrop: Backdrop, plans: Sequence[Plan], file_format: str) -> bytes:
    sheet = Sheet(backdrop, plans, dpi=130)
    explored = []
    for panel, plan in zip(sheet.panels, plans, strict=True):
        sheet.paint_uncovered(panel, plan)
        if plan.tree is not None and plan.uncovered is None:
            marks = node_marks(sheet, panel, "explored", colours.EXPLORED)
            explored.append((panel, plan.tree, marks))
        PathLines(sheet, panel, plan).show(0, len(plan.purposes))
        for corners in plan.outlines():
            panel.fill(*corners.T, fill=False, ec=colours.ROBOT, lw=1, zorder=3)
            sheet.explain("body", colours.ROBOT, line="-")
        sheet.pins(panel, plan)
    sheet.lay_out()
    for panel, tree, marks in explored:
        fit_marks(sheet, panel, tree, marks)
        marks.set_data(*tree.points.T)
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "bfsdfs"}):  # the same plan gives the same file
        sheet.figure.savefig(file, format=file_format, metadata={"Date": None})
    return file.getvalue()


def node_marks(sheet: Sheet, panel: Axes, label: str, colour: str) -> Line2D:
    """Squares for nodes, none yet."""
    sheet.explain(label, colour, "s")
    square = (4, 0, 45 + np.degrees(sheet.backdrop.grid_map.origin[2]))
    (marks,) = panel.plot([], ls="", marker=square, color=colour, mew=0, rasterized=True, zorder=1)
    return marks


def fit_marks(sheet: Sheet, panel: Axes, tree: SearchTree, marks: Line2D) -> None:
    side = tree.node_size * sheet.points_per_metre(panel)
    if len(tree.points) < 1000:  # such as the few jump points of a large map
        side = max(side, 4)
    marks.set_markersize(2**0.5 * (0.92 * side if side > 12 else side + 0.4))


class PathLines:
    """A plan's segments, in a line for each use that they have."""

    def __init__(self, sheet: Sheet, panel: Axes, plan: Plan) -> None:
        self.plan = plan
        width = 2.2 if len(plan.poses) < 400 else 1.2 if plan.length < 1500 else 0.6
        self.lines: list[tuple[Line2D, np.ndarray]] = []
        for label, (colour, chosen) in plan.strokes().items():
            dashes: Literal["-", ":"] = ":" if colour == colours.TRAVEL else "-"
            thickness = width * (1.8 if label == "primary path" else 1)
            line = panel.plot([], [], dashes, color=colour, lw=thickness, zorder=2)[0]
            self.lines.append((line, chosen))
            sheet.explain(label, colour, line=dashes)

    def show(self, first: int, last: int) -> list[Line2D]:
        """Set the lines to the part from one pose to another."""
        for line, chosen in self.lines:
            kinds = chosen[first:last].astype(np.uint8)
            part = Route(self.plan.poses[first : last + 1, :2], kinds).corners()
            gaps = np.flatnonzero(part.purposes == 0) + 1
            line.set_data(*np.insert(part.points, gaps, np.nan, axis=0).T)
        return [line for line, _ in self.lines]

"""A plan on its backdrop: finished, or as an animation of the search and then of the drive."""

import io
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from PIL import Image

from ..model.geometry import distances_along, placed
from ..model.path import Path
from ..model.search_tree import SearchTree
from ..planning.plan import Plan
from ..support import colours
from .backdrop import Backdrop, Sheet

MAX_SEARCH_FRAMES, MAX_PATH_FRAMES, MAX_WALK_FRAMES = 60, 20, 120
FRAME_MS, LAST_FRAME_MS = 80, 2500
NO_DITHER: Any = 0  # Image.Dither.NONE, which Humble's Pillow lacks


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
            sheet.add_to_legend("body", colours.ROBOT, line="-")
        sheet.mark_ends(panel, plan)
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
    sheet.add_to_legend(label, colour, "s")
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
            sheet.add_to_legend(label, colour, line=dashes)

    def show(self, first: int, last: int) -> list[Line2D]:
        """Set the lines to the part from one pose to another."""
        for line, chosen in self.lines:
            kinds = chosen[first:last].astype(np.uint8)
            part = Path(self.plan.poses[first : last + 1, :2], kinds).corners()
            gaps = np.flatnonzero(part.purposes == 0) + 1
            line.set_data(*np.insert(part.poses, gaps, np.nan, axis=0).T)
        return [line for line, _ in self.lines]


def animate(backdrop: Backdrop, plans: Sequence[Plan]) -> bytes:
    """Each frame draws only what is new, so a long walk costs no more frames than a short one."""
    sheet = Sheet(backdrop, plans, dpi=80)
    most = max(
        (len(plan.tree.parents) for plan in plans if _is_search(plan) and plan.tree), default=1
    )
    rate = -(-most // MAX_SEARCH_FRAMES)  # one rate for all, so that side by side they race
    animations = [
        _PanelAnimation(sheet, panel, plan, rate)
        for panel, plan in zip(sheet.panels, plans, strict=True)
    ]
    sheet.lay_out()
    for animation in animations:
        animation.fit()
    sheet.canvas.draw()

    frames = []
    for frame in range(max(animation.length for animation in animations)):
        permanent, temporary = zip(
            *(animation.artists(frame) for animation in animations), strict=True
        )
        _draw(sheet, permanent)
        so_far = sheet.canvas.copy_from_bbox(sheet.figure.bbox)
        _draw(sheet, temporary)
        frames.append(Image.fromarray(np.asarray(sheet.canvas.buffer_rgba())).convert("RGB"))
        sheet.canvas.restore_region(so_far)

    palette = frames[-1].quantize(64, method=2)
    first, *rest = (frame.quantize(palette=palette, dither=NO_DITHER) for frame in frames)
    file = io.BytesIO()
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _is_search(plan: Plan) -> bool:
    return plan.uncovered is None


def _draw(sheet: Sheet, groups: Sequence[list[Artist]]) -> None:
    for artists in groups:
        for artist in artists:
            sheet.figure.draw_artist(artist)


class _PanelAnimation:
    """One panel's frames."""

    def __init__(self, sheet: Sheet, panel: Axes, plan: Plan, rate: int) -> None:
        self.sheet, self.panel, self.plan, self.rate = sheet, panel, plan, rate
        self.tree = plan.tree if _is_search(plan) else None
        self.search_frames = 0
        if self.tree:
            self.search_frames = -(-len(self.tree.parents) // rate)
            self.explored = node_marks(sheet, panel, "explored", colours.EXPLORED)
            self.frontier = node_marks(sheet, panel, "frontier", colours.FRONTIER)
        self.lines = PathLines(sheet, panel, plan)
        self.pins = sheet.mark_ends(panel, plan)
        self.robot = panel.plot([], [], "o", color=colours.ROBOT, mec="white")[0]
        self.body = panel.fill([0], [0], color=colours.ROBOT, ec="white", visible=False)[0]
        sheet.add_to_legend("robot", colours.ROBOT, "o")

        along = distances_along(plan.poses)
        count = min(len(along), MAX_PATH_FRAMES if _is_search(plan) else MAX_WALK_FRAMES)
        self.stops = np.searchsorted(along, np.linspace(0, along[-1], count) * (1 - 1e-9))
        self.stops[-1] = len(along) - 1
        self.length = self.search_frames + count

    def fit(self) -> None:
        size = 2 * self.plan.settings.robot.radius * self.sheet.points_per_metre(self.panel)
        self.robot.set_markersize(max(size, 9))
        if self.tree:
            fit_marks(self.sheet, self.panel, self.tree, self.explored)
            fit_marks(self.sheet, self.panel, self.tree, self.frontier)

    def artists(self, frame: int) -> tuple[list[Artist], list[Artist]]:
        """What this frame adds for good, and what only it shows."""
        if self.tree and frame < self.search_frames:
            done = (frame + 1) * self.rate
            self.explored.set_data(*self.tree.points[done - self.rate : done].T)
            self.frontier.set_data(*self.tree.frontier(done).T)
            return [self.explored], [self.frontier, *self.pins]
        step = frame - self.search_frames
        first, last = self.stops[np.clip([step - 1, step], 0, len(self.stops) - 1)]
        return [*self.lines.show(first, last)], [self._robot_at(self.plan.poses[last]), *self.pins]

    def _robot_at(self, pose: np.ndarray) -> Artist:
        robot = self.plan.settings.robot
        if not robot.footprint:
            self.robot.set_data(*pose[:2, None])
            return self.robot
        self.body.set(xy=placed(pose, robot.outline), visible=True)
        return self.body

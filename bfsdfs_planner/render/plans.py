"""A plan on its backdrop: finished, or as an animation of the search and then of the drive."""

import io
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from PIL import Image

from ..model.geometry import distances_along, placed
from ..model.path import Path
from ..model.robot import Robot
from ..model.search_tree import SearchTree
from ..planning.plan import Plan
from ..support import colours
from .backdrop import Backdrop, Sheet, Subject

MAX_SEARCH_FRAMES, MAX_PATH_FRAMES, MAX_WALK_FRAMES = 60, 20, 120
FRAME_MS, LAST_FRAME_MS = 80, 2500
NO_DITHER: Any = 0  # Image.Dither.NONE, which Humble's Pillow lacks


def draw_still(backdrop: Backdrop, plans: Sequence[Plan], file_format: str) -> bytes:
    sheet = Sheet(backdrop, [Subject.of(plan, backdrop.job) for plan in plans], dpi=130)
    explored = []
    for panel, subject, plan in zip(sheet.panels, sheet.subjects, plans, strict=True):
        sheet.paint_uncovered(panel, subject)
        if plan.tree is not None and plan.uncovered is None:
            marks = node_marks(sheet, panel, "explored", colours.EXPLORED)
            explored.append((panel, plan.tree, marks))
        PathLines(sheet, panel, plan).show(0, len(plan.purposes))
        for corners in plan.outlines():
            panel.fill(*corners.T, fill=False, ec=colours.ROBOT, lw=1, zorder=3)
            sheet.add_to_legend("body", colours.ROBOT, line="-")
        sheet.mark_ends(panel, plan.poses[0])
    sheet.lay_out()
    for panel, tree, marks in explored:
        fit_marks(sheet, panel, tree, marks)
        marks.set_data(*tree.points.T)
    return save_still(sheet, file_format)


def save_still(sheet: Sheet, file_format: str) -> bytes:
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
        width = line_width(plan.length, len(plan.poses))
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
            line.set_data(*line_along(self.plan.poses[first : last + 1], chosen[first:last]).T)
        return [line for line, _ in self.lines]


def line_width(metres: float, poses: int) -> float:
    return 2.2 if poses < 400 else 1.2 if metres < 1500 else 0.6


def line_along(poses: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The corners of the chosen segments, with NaN in the gaps between them."""
    part = Path(poses[:, :2], chosen.astype(np.uint8)).corners()
    return np.insert(part.poses, np.flatnonzero(part.purposes == 0) + 1, np.nan, axis=0)


class RobotMark:
    """A robot in an animation: a disc, or its footprint."""

    def __init__(self, panel: Axes, robot: Robot, colour: str) -> None:
        self._robot = robot
        self._disc = panel.plot([], [], "o", color=colour, mec="white")[0]
        self._body = panel.fill([0], [0], color=colour, ec="white", visible=False)[0]

    def fit(self, points_per_metre: float) -> None:
        self._disc.set_markersize(max(2 * self._robot.radius * points_per_metre, 9))

    def at(self, pose: np.ndarray) -> Artist:
        if not self._robot.footprint:
            self._disc.set_data(*pose[:2, None])
            return self._disc
        self._body.set(xy=placed(pose, self._robot.outline), visible=True)
        return self._body


class Animation(Protocol):
    """One panel's frames."""

    length: int

    def fit(self) -> None:
        """Size the marks, once the sheet is laid out."""

    def artists(self, frame: int) -> tuple[list[Artist], list[Artist]]:
        """What this frame adds for good, and what only it shows."""


def animate(backdrop: Backdrop, plans: Sequence[Plan]) -> bytes:
    sheet = Sheet(backdrop, [Subject.of(plan, backdrop.job) for plan in plans], dpi=80)
    most = max(
        (len(plan.tree.parents) for plan in plans if _is_search(plan) and plan.tree), default=1
    )
    rate = -(-most // MAX_SEARCH_FRAMES)  # one rate for all, so that side by side they race
    animations = [
        _PanelAnimation(sheet, panel, plan, rate)
        for panel, plan in zip(sheet.panels, plans, strict=True)
    ]
    return record_gif(sheet, animations)


def record_gif(sheet: Sheet, animations: Sequence[Animation]) -> bytes:
    """Each frame draws only what is new, so a long walk costs no more frames than a short one."""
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
    """Any search, and then the drive."""

    def __init__(self, sheet: Sheet, panel: Axes, plan: Plan, rate: int) -> None:
        self.sheet, self.panel, self.plan, self.rate = sheet, panel, plan, rate
        self.tree = plan.tree if _is_search(plan) else None
        self.search_frames = 0
        if self.tree:
            self.search_frames = -(-len(self.tree.parents) // rate)
            self.explored = node_marks(sheet, panel, "explored", colours.EXPLORED)
            self.frontier = node_marks(sheet, panel, "frontier", colours.FRONTIER)
        self.lines = PathLines(sheet, panel, plan)
        self.pins = sheet.mark_ends(panel, plan.poses[0])
        self.robot = RobotMark(panel, plan.settings.robot, colours.ROBOT)
        sheet.add_to_legend("robot", colours.ROBOT, "o")

        along = distances_along(plan.poses)
        count = min(len(along), MAX_PATH_FRAMES if _is_search(plan) else MAX_WALK_FRAMES)
        self.stops = np.searchsorted(along, np.linspace(0, along[-1], count) * (1 - 1e-9))
        self.stops[-1] = len(along) - 1
        self.length = self.search_frames + count

    def fit(self) -> None:
        self.robot.fit(self.sheet.points_per_metre(self.panel))
        if self.tree:
            fit_marks(self.sheet, self.panel, self.tree, self.explored)
            fit_marks(self.sheet, self.panel, self.tree, self.frontier)

    def artists(self, frame: int) -> tuple[list[Artist], list[Artist]]:
        if self.tree and frame < self.search_frames:
            done = (frame + 1) * self.rate
            self.explored.set_data(*self.tree.points[done - self.rate : done].T)
            self.frontier.set_data(*self.tree.frontier(done).T)
            return [self.explored], [self.frontier, *self.pins]
        step = frame - self.search_frames
        first, last = self.stops[np.clip([step - 1, step], 0, len(self.stops) - 1)]
        return [*self.lines.show(first, last)], [self.robot.at(self.plan.poses[last]), *self.pins]

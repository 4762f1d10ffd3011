"""What plans are drawn on: the map, in metres, with a panel for each plan and a legend."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D
from shapely.geometry import Polygon

from ..coverage.grid import MISSED, OUT_OF_REACH
from ..coverage.metrics import Metrics, describe_coverage
from ..cspace.obstacles import forbidden, wall_value
from ..division.team_plan import TeamMetrics
from ..maps.scene import cells_to_show
from ..model.floor_plan import FloorPlan
from ..model.geometry import Point
from ..model.gridmap import INSCRIBED, UNKNOWN, GridMap, project
from ..model.zones import Zone, polygons_in
from ..planning.plan import Plan
from ..settings import Settings
from ..support import colours

PANEL_INCHES = {1: 7.0, 2: 5.0}  # the longer side, by panels in a row; else 4
MAX_PIXELS = 2000  # a side; larger maps are thinned, with their walls kept
PARTS_IN_TITLE = 2  # of those left out
NOTE_POINTS, NOTE_LETTERS_AN_INCH, NOTE_LINE_INCHES = 8, 16, 0.14  # the small print of a title
THINGS = {
    "box": ("not on the map", colours.TRAVEL),
    "gone": ("gone", colours.BUTTON),
    "low": ("low obstacle", colours.PERSON),
    "glass": ("glass", colours.FRONTIER),
    "black": ("black surface", colours.TEXT),
    "drop": ("drop", colours.REVERSE),
}


@dataclass(frozen=True)
class Backdrop:
    grid_map: GridMap
    goal: Point | None = None
    target: Point | None = None
    zone: Zone | None = None
    keepout: GridMap | None = None
    things: Sequence[tuple[str, np.ndarray]] = ()  # not as on the map: a kind, and two corners
    via: Sequence[Point] = ()  # the goals that come before `goal`
    floor_plan: FloorPlan = field(default_factory=FloorPlan)
    job: str = ""  # for the title, if the job is not called by its algorithm
    team_goals: Sequence[Point] = ()  # one for each of several robots


@dataclass(frozen=True, eq=False)
class Subject:
    """What one panel is about: a plan, or those of a team."""

    heading: str
    settings: Settings
    points: np.ndarray  # that must be in view
    metrics: Metrics | TeamMetrics
    uncovered: GridMap | None

    @staticmethod
    def of(plan: Plan, job: str) -> "Subject":
        heading = f"{job or plan.settings.algorithm}: {plan.length:.1f} m"
        return Subject(heading, plan.settings, plan.poses[:, :2], plan.metrics, plan.uncovered)


class Sheet:
    """A figure with the backdrop drawn in one panel for each subject."""

    def __init__(self, backdrop: Backdrop, subjects: Sequence[Subject], dpi: int) -> None:
        self.backdrop, self.subjects = backdrop, subjects
        self._legend: dict[str, Artist] = {}
        self._low, self._high = known_bounds(backdrop.grid_map, subjects)
        columns = len(subjects) if len(subjects) <= 3 else 2 if len(subjects) == 4 else 3
        rows = math.ceil(len(subjects) / columns)
        extent = self._high - self._low
        width, height = (extent / extent.max() * PANEL_INCHES.get(columns, 4.0)).clip(2)
        notes = [
            _notes(subject, int(max(width, 6 / columns) * NOTE_LETTERS_AN_INCH))
            for subject in subjects
        ]
        self._note_lines = max(map(len, notes))
        height += self._note_lines * NOTE_LINE_INCHES + (0.4 if self._note_lines else 0)
        size = (max(columns * (width + 0.7), 6.5), rows * (height + 0.9) + 0.6)
        self.figure = Figure(figsize=size, dpi=dpi)
        self.canvas = FigureCanvasAgg(self.figure)
        self.panels = [self.figure.add_subplot(rows, columns, i + 1) for i in range(len(subjects))]
        for panel, subject, lines in zip(self.panels, subjects, notes, strict=True):
            self._draw_map(panel, subject)
            self._write_title(panel, subject, lines)

    def add_to_legend(
        self, label: str, colour: str, marker: str = "", line: Literal["", "-", ":"] = ""
    ) -> None:
        """Give the legend an entry."""
        self._legend[label] = Line2D([], [], color=colour, marker=marker, linestyle=line, ms=8)

    def paint(
        self, panel: Axes, grid_map: GridMap, layers: dict[str, tuple[str, np.ndarray]]
    ) -> None:
        for label in paint(panel, grid_map, layers):
            if label:
                self.add_to_legend(label, layers[label][0], "s")

    def paint_uncovered(self, panel: Axes, subject: Subject) -> None:
        if subject.uncovered is not None:
            cells = subject.uncovered.cells
            layers = {"out of reach": (colours.OUT_OF_REACH, cells == OUT_OF_REACH)}
            if not subject.metrics.target_found:
                layers["missed"] = (colours.MISSED, cells == MISSED)
            self.paint(panel, subject.uncovered, layers)
        for part in subject.metrics.left_out:
            if part.blocked_at is not None:
                panel.plot(*part.blocked_at, "X", color=colours.GOAL, ms=9, mec="white", zorder=5)
                self.add_to_legend("way blocked", colours.GOAL, "X")

    def mark_ends(self, panel: Axes, start: Point | None) -> list[Line2D]:
        """Mark the start, the goals and the fire."""
        pins = []
        for label, point, colour, marker in (
            ("start", start, colours.START, "o"),
            *(("goal", point, colours.GOAL, "o") for point in self.backdrop.via),
            ("goal", self.backdrop.goal, colours.GOAL, "o"),
            ("fire", self.backdrop.target, colours.FIRE, "^"),
        ):
            if point is not None:
                pins += panel.plot(*point[:2], marker, color=colour, ms=10, mec="white", zorder=5)
                self.add_to_legend(label, colour, marker)
        return pins

    def lay_out(self) -> None:
        """Call once, when all is drawn."""
        for panel in self.panels:
            panel.set(xlim=(self._low[0], self._high[0]), ylim=(self._low[1], self._high[1]))
        columns = min(len(self._legend), int(self.figure.get_figwidth() / 1.35))
        legend_inches = max(0.55, 0.1 + 0.22 * math.ceil(len(self._legend) / columns))
        self.figure.legend(
            list(self._legend.values()),
            list(self._legend),
            loc="lower center",
            ncol=columns,
            frameon=False,
        )
        self.figure.tight_layout(rect=(0, legend_inches / self.figure.get_figheight(), 1, 1))

    def points_per_metre(self, panel: Axes) -> float:
        panel.apply_aspect()
        return float(panel.bbox.width / (self._high[0] - self._low[0]) * 72 / self.figure.dpi)

    def _draw_map(self, panel: Axes, subject: Subject) -> None:
        grid_map, keepout, settings = (
            self.backdrop.grid_map,
            self.backdrop.keepout,
            subject.settings,
        )
        layers = {"unknown": (colours.UNKNOWN, grid_map.cells == UNKNOWN)}
        if keepout is not None:
            mask = forbidden(keepout)
            kept_out = project(mask, keepout.frame, grid_map.frame, grid_map.cells.shape, grow=True)
            layers["keep-out"] = (colours.KEEP_OUT, kept_out)
        blocked = INSCRIBED if settings.map_type == "costmap" else wall_value(grid_map, settings)
        layers["obstacle"] = (colours.OBSTACLE, grid_map.cells >= blocked)
        self.paint(panel, grid_map, layers)
        if self.backdrop.zone is not None:
            for polygon in polygons_in(self.backdrop.zone):
                panel.fill(*np.transpose(polygon), fill=False, ec=colours.ZONE, lw=2, zorder=4)
            self.add_to_legend("zone", colours.ZONE, line="-")
        for kind, ((left, low), (right, high)) in self.backdrop.things:
            label, colour = THINGS[kind]
            panel.fill_between((left, right), low, high, color=colour, zorder=1.5)
            self.add_to_legend(label, colour, "s")
        self._legend |= draw_floor_plan(panel, self.backdrop.floor_plan)
        panel.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", anchor="N")

    def _write_title(self, panel: Axes, subject: Subject, notes: list[str]) -> None:
        title, metrics = subject.heading, subject.metrics
        if metrics.coverage is not None and metrics.floor_coverage is not None:
            gap = " " if len(self.panels) == 1 else "\n"
            shares = describe_coverage(metrics.floor_coverage, metrics.coverage)
            title += "\ncovers " + shares.replace(", ", "," + gap)
        notes_height = self._note_lines * NOTE_LINE_INCHES * 72  # points
        panel.set_title(title, pad=6 + notes_height)
        panel.annotate(
            literal("\n".join(notes)),
            (0.5, 1),
            (0, 2 + notes_height),
            "axes fraction",
            "offset points",
            ha="center",
            va="top",
            fontsize=NOTE_POINTS,
        )


def paint(panel: Axes, grid_map: GridMap, layers: dict[str, tuple[str, np.ndarray]]) -> list[str]:
    """Colour the cells of each layer: a label, a colour and a mask. Return the labels that show."""
    step = math.ceil(max(grid_map.cells.shape) / MAX_PIXELS)
    rows, columns = (np.arange(0, side, step) for side in grid_map.cells.shape)
    pixels = np.zeros((len(rows), len(columns), 4), dtype=np.uint8)
    shown = [label for label, (_, mask) in layers.items() if mask.any()]
    for label in shown:
        colour, mask = layers[label]
        thinned = np.logical_or.reduceat(np.logical_or.reduceat(mask, rows), columns, 1)
        pixels[thinned] = (*bytes.fromhex(colour[1:]), 255)
    height, width = np.array(pixels.shape[:2]) * step * grid_map.resolution
    x, y, yaw = grid_map.origin
    panel.imshow(
        pixels,
        origin="lower",
        extent=(0, width, 0, height),
        interpolation="antialiased",
        transform=Affine2D().rotate(yaw).translate(x, y) + panel.transData,
    )
    return shown


def draw_floor_plan(panel: Axes, floor_plan: FloorPlan) -> dict[str, Artist]:
    """Draw the no-go areas, the fence, the dock and the places. Return the legend's entries."""
    legend: dict[str, Artist] = {}
    for area in floor_plan.no_go:
        x, y = np.transpose(area.polygon)
        (legend["no-go"],) = panel.fill(
            x, y, fc=colours.KEEP_OUT, ec=colours.GOAL, hatch="///", lw=1, zorder=1.6
        )
        write_name(panel, area.name, Polygon(area.polygon).representative_point().coords[0], 0)
    if floor_plan.fence:
        x, y = np.transpose([*floor_plan.fence, floor_plan.fence[0]])
        (legend["fence"],) = panel.plot(x, y, "--", color=colours.FENCE, lw=2, zorder=4)
        panel.set_facecolor(colours.KEEP_OUT)  # it shows where the floor is outside the fence
        panel.fill(x, y, color="white", lw=0, zorder=-1)
    if floor_plan.dock:
        legend["dock"] = _draw_pose(panel, floor_plan.dock, colours.DOCK, "s", 13)
    for place in floor_plan.places:
        legend["place"] = _draw_pose(panel, place.at, colours.PLACE, "D", 7)
        is_arrow_up = len(place.at) == 3 and math.sin(place.at[2]) > 0
        write_name(panel, place.name, place.at, -13 if is_arrow_up else 13)
    return legend


def _draw_pose(panel: Axes, pose: Point, colour: str, marker: str, size: float) -> Line2D:
    """A marker, with an arrow for any heading."""
    if len(pose) == 3:
        tip = 20 * math.cos(pose[2]), 20 * math.sin(pose[2])  # points
        arrow = {"arrowstyle": "<-", "color": colour, "lw": 1.5, "shrinkA": 0}
        panel.annotate("", (pose[0], pose[1]), tip, "data", "offset points", arrow, zorder=4.5)
    return panel.plot(*pose[:2], marker, color=colour, ms=size, zorder=4.5)[0]


def write_name(panel: Axes, name: str, point: Point, above: float, size: float = 8) -> None:
    """Write on a white plate, so many points above a place. Off the panel, nothing is written."""
    panel.annotate(
        literal(name),
        (point[0], point[1]),
        (0, above),
        textcoords="offset points",
        ha="center",
        va="center",
        size=size,
        bbox={"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none", "alpha": 0.8},
        zorder=6,
    )


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _notes(subject: Subject, letters: int) -> list[str]:
    """The lines under a title, which name the largest parts left out."""
    parts = subject.metrics.left_out[:PARTS_IN_TITLE]
    return [line for part in parts for line in textwrap.wrap(f"Left out: {part}", letters)]


def known_bounds(grid_map: GridMap, subjects: Sequence[Subject]) -> tuple[np.ndarray, np.ndarray]:
    """A box round the plans and the floor, with its walls."""
    points = [subject.points for subject in subjects]
    known = cells_to_show(grid_map)
    rows = np.flatnonzero(known.any(axis=1))
    first, last = known[rows].argmax(axis=1), known.shape[1] - known[rows, ::-1].argmax(axis=1)
    for columns in (first, last):
        for side in (rows, rows + 1):
            points.append(grid_map.frame.to_metres(np.column_stack([columns, side]) - 0.5))
    everything = np.vstack(points)
    return everything.min(axis=0), everything.max(axis=0) + 1e-6

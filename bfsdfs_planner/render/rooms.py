"""Pictures of rooms: their floors and names, and what a mission did in them."""

import io
import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..cspace.obstacles import wall_value
from ..model.floor_plan import FloorPlan
from ..model.gridmap import OCCUPIED, UNKNOWN, GridMap
from ..rooms.figures import ReportView
from ..rooms.layout import RoomLayout
from ..settings import Settings
from ..support import colours
from .backdrop import draw_floor_plan, known_bounds, literal, paint, write_name

INCHES = (7.0, 16.0)  # the longer side, for one room and for a hundred
TITLE_LETTERS = 80  # in a line


def rooms_picture(grid_map: GridMap, floor_plan: FloorPlan, file_format: str) -> bytes:
    """Each room's floor in a colour, with its name, and the rest of the floor plan."""
    rooms = floor_plan.rooms
    layout = RoomLayout.of(grid_map, rooms)
    panel = _panel(grid_map, len(rooms))
    floors = layout.tints()
    layers = {tint: (tint, floors.cells == n) for n, tint in enumerate(colours.ROOMS, start=1)}
    paint(panel, floors, layers)
    _draw_walls(panel, grid_map)
    _write_names(panel, layout, {})
    _write_legend(panel, draw_floor_plan(panel, floor_plan))
    panel.set_title(f"{len(rooms)} room{'s' * (len(rooms) != 1)}")
    return _saved(panel, grid_map, file_format)


def report_picture(view: ReportView, file_format: str) -> bytes:
    """The floor that a mission has covered and left, with each room's share and time."""
    grid_map = view.grid_map
    panel = _panel(grid_map, len(view.rooms))
    legend: dict[str, Artist] = {}
    for label, colour, grid in (
        ("covered", colours.COVERED, view.covered),
        ("left", colours.LEFT, view.left),
    ):
        if grid and paint(panel, grid, {label: (colour, grid.cells == OCCUPIED)}):
            legend[label] = Line2D([], [], color=colour, marker="s", ls="", ms=8)
    _draw_walls(panel, grid_map)
    _write_names(panel, RoomLayout.of(grid_map, view.rooms), view.notes)
    legend |= draw_floor_plan(panel, view.floor_plan)
    for place in view.blocked_at:
        (mark,) = panel.plot(*place, "X", color=colours.GOAL, ms=11, mec="white", zorder=7)
        legend["way blocked"] = mark
    _write_legend(panel, legend)
    panel.set_title(literal(textwrap.fill(view.title, TITLE_LETTERS)), fontsize=10)
    return _saved(panel, grid_map, file_format)


def _write_names(panel: Axes, layout: RoomLayout, notes: Mapping[str, str]) -> None:
    size = float(np.interp(len(layout.places), (8, 60), (10, 6.5)))
    for name, place in layout.places.items():
        write_name(panel, f"{name}\n{notes[name]}" if name in notes else name, place, 0, size)


def _write_legend(panel: Axes, legend: Mapping[str, Artist]) -> None:
    if legend:
        panel.legend(
            list(legend.values()),
            list(legend),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.08),
            ncol=min(len(legend), 4),
            frameon=False,
        )


def _panel(grid_map: GridMap, rooms: int) -> Axes:
    low, high = known_bounds(grid_map, [])
    size = (high - low) / (high - low).max() * np.interp(rooms, (8, 100), INCHES)
    figure = Figure(figsize=tuple(size.clip(3) + 1), dpi=130)
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def _draw_walls(panel: Axes, grid_map: GridMap) -> None:
    cells = grid_map.cells
    layers = {
        "unknown": (colours.UNKNOWN, cells == UNKNOWN),
        "obstacle": (colours.OBSTACLE, cells >= wall_value(grid_map, Settings())),
    }
    paint(panel, grid_map, layers)


def _saved(panel: Axes, grid_map: GridMap, file_format: str) -> bytes:
    low, high = known_bounds(grid_map, [])
    panel.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    panel.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    file, figure = io.BytesIO(), panel.figure
    assert isinstance(figure, Figure)
    with rc_context({"svg.hashsalt": "bfsdfs"}):
        figure.savefig(file, format=file_format, metadata={"Date": None}, bbox_inches="tight")
    return file.getvalue()

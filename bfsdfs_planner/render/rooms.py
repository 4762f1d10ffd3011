"""Pictures of rooms: their floors and names, and what a mission did in them."""

import io
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..cspace.obstacles import wall_value
from ..model.gridmap import OCCUPIED, UNKNOWN, GridMap
from ..model.room import Room
from ..rooms.layout import RoomLayout
from ..rooms.report_view import ReportView
from ..settings import Settings
from ..support import colours
from .backdrop import known_bounds, paint

INCHES = (7.0, 16.0)  # the longer side, for one room and for a hundred
TITLE_LETTERS = 80  # in a line


def rooms_picture(grid_map: GridMap, rooms: Sequence[Room], file_format: str) -> bytes:
    """Each room's floor in a colour, with its name."""
    layout = RoomLayout.of(grid_map, rooms)
    panel = _panel(grid_map, len(rooms))
    floors = layout.tints()
    layers = {tint: (tint, floors.cells == n) for n, tint in enumerate(colours.ROOMS, start=1)}
    paint(panel, floors, layers)
    _draw_walls(panel, grid_map)
    write_names(panel, layout, {})
    panel.set_title(f"{len(rooms)} room{'s' * (len(rooms) != 1)}")
    return _saved(panel, grid_map, file_format)


def report_picture(view: ReportView, file_format: str) -> bytes:
    """The floor that a mission has covered and left, with each room's share and time."""
    grid_map = view.grid_map
    panel, legend = _panel(grid_map, len(view.rooms)), {}
    for label, colour, grid in (
        ("covered", colours.COVERED, view.covered),
        ("left", colours.LEFT, view.left),
    ):
        if grid and paint(panel, grid, {label: (colour, grid.cells == OCCUPIED)}):
            legend[label] = Line2D([], [], color=colour, marker="s", ls="", ms=8)
    _draw_walls(panel, grid_map)
    write_names(panel, RoomLayout.of(grid_map, view.rooms), view.notes)
    for place in view.blocked_at:
        (mark,) = panel.plot(*place, "X", color=colours.GOAL, ms=11, mec="white", zorder=7)
        legend["way blocked"] = mark
    if legend:
        panel.legend(
            list(legend.values()),
            list(legend),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.08),
            ncol=len(legend),
            frameon=False,
        )
    panel.set_title(_literal(textwrap.fill(view.title, TITLE_LETTERS)), fontsize=10)
    return _saved(panel, grid_map, file_format)


def write_names(panel: Axes, layout: RoomLayout, notes: Mapping[str, str]) -> None:
    size = float(np.interp(len(layout.places), (8, 60), (10, 6.5)))
    plate = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none", "alpha": 0.8}
    for name, place in layout.places.items():
        text = f"{name}\n{notes[name]}" if name in notes else name
        panel.text(
            *place, _literal(text), ha="center", va="center", size=size, bbox=plate, zorder=6
        )


def _literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")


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

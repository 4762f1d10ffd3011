"""Chooses what the demo shows on any map: a far goal, and the pace of the replay."""

from pathlib import Path

import numpy as np
import yaml
from scipy import ndimage

from ..errors import InvalidSetting
from ..model.geometry import XY
from ..model.gridmap import GridMap
from ..planning.planner import Planner
from ..settings import Settings

REPLAY_TIME = 6.0  # seconds for a search that expands every node


def robot_file(robot: str, folder: str) -> str:
    """The parameter file of one of the robots in a folder, or else the file that is named."""
    ready = {file.stem: file for file in sorted(Path(folder).glob("*.yaml"))}
    file = ready.get(robot, Path(robot).expanduser())
    if not file.is_file():
        raise InvalidSetting(f"robot must be {', '.join(ready)} or a parameter file, not {robot!r}")
    return str(file)


def settings_in(file: str) -> Settings:
    """The settings that a parameter file gives to all nodes."""
    try:
        given = yaml.safe_load(Path(file).read_text())["/**"]["ros__parameters"]
        return Settings(**{name: given[name] for name in Settings.declared() if name in given})
    except (yaml.YAMLError, TypeError, KeyError):
        raise InvalidSetting(f"{file} must be YAML with ros__parameters under /**") from None


def places_in_reach(grid_map: GridMap, start: XY, settings: Settings | None = None) -> np.ndarray:
    """The centre of each cell to which the robot can drive, and where it can turn; or the start."""
    settings = settings or Settings()
    cspace = Planner(grid_map, settings).cspace
    regions, count = ndimage.label(cspace.traversable)
    if not count:
        return np.array([start])
    rows, columns = np.nonzero(regions)
    places = cspace.frame.to_metres(np.column_stack([columns, rows]))
    labels = regions[rows, columns]
    is_chosen = labels == labels[np.hypot(*(places - start).T).argmin()]
    if not settings.robot.is_round:
        disc = Settings(robot_radius=settings.robot.radius, safety_margin=settings.safety_margin)
        is_chosen &= Planner(grid_map, disc).cspace.traversable[rows, columns]
    return places[is_chosen] if is_chosen.any() else np.array([start])


def farthest(places: np.ndarray, start: XY) -> XY:
    x, y = places[np.hypot(*(places - start).T).argmax()].tolist()
    return x, y

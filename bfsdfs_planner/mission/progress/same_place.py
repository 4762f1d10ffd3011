"""Whether saved progress belongs to the map that the robot has now."""

from ...model.gridmap import GridMap
from ..coverage_map import WALL_SLACK
from ..map_motion import MapChange

MAY_DIFFER = 0.1  # of the walls or the floor, before a map counts as another one


def is_same_place(saved: GridMap, grid_map: GridMap, threshold: int) -> bool:
    """Whether the walls agree wherever the saved map knew the floor. The map may have grown."""
    change = MapChange.between(saved, grid_map, threshold, WALL_SLACK)
    walls_agree = change.gone.sum() + change.new.sum() <= MAY_DIFFER * change.faces.sum()
    return bool(walls_agree and change.lost_floor.sum() <= MAY_DIFFER * change.floor.sum())

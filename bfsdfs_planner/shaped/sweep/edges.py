"""Stage 1: passes that take the tool along every wall and round every obstacle."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from shapely.geometry import LineString

from ..._kernels import WallFollower
from ...coverage.grid import count_samples
from ...coverage.sweep.edges import edge_chains
from ...cspace.masks import grown
from ...model.geometry import distances_along, headings, nearest_cell
from ...model.path import subdivided
from ...search.query import stop_if_cancelled
from ...support.threads import in_turns
from .context import STROKE_TURN, ShapedContext

STEP = 2.0  # search bins that the body moves in one step along an edge
TURNS = (0.08, 0.3, 1)  # shares of the sharpest turn in a step
SHARPEST = 0.3  # radians in a step, for a robot that can also turn on the spot
PIVOTS = (math.pi / 10, math.pi / 4, math.pi / 2)
BEAM = 48  # poses that are kept at each stage
ROUGHNESS = 1.0  # cells by which an edge may stray from a line and still have its direction


@dataclass(frozen=True)
class Wall:
    """An edge of where the tool can be: a closed chain of cells, and those at its corners."""

    chain: np.ndarray
    corners: np.ndarray


def walls_of(context: ShapedContext) -> list[Wall]:
    return [Wall(chain, _corners(chain)) for chain in edge_chains(context) if len(chain) > 2]


def edge_passes(
    context: ShapedContext,
    walls: list[Wall],
    draft: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Paths along the walls, with each on the side of the tool or, if that is central, the right.

    After a `draft`, they go only where it leaves floor bare. A body meets a corner otherwise than
    it leaves one, so a central tool then has the walls on its left.
    """
    space = context.space
    side = -1 if space.tool[1] > 0 or (space.tool[1] == 0 and draft is not None) else 1
    step = STEP * space.bin_size
    costs, moves = (context.price, context.turnaround), _moves(context, step)
    followers = [
        WallFollower(
            context.vehicle, space.tool, side, step, moves, *costs, BEAM, context.job.cancel
        )
        for _ in range(2)
    ]
    counter, track = context.exact_counter(), None
    if draft is not None:
        context.cover(counter, context.tool_line(draft))
        track = cKDTree(space.tool_at(subdivided(draft, 1, STROKE_TURN)[0]))
    is_bare = np.zeros(space.cspace.shape, dtype=bool)
    is_bare[context.grid.box] = 2 * count_samples(counter.missing) > count_samples(
        context.floor_samples
    )
    to_do = grown(is_bare, math.ceil(context.reach), space.cspace.field > 0)

    def passes_along(thread: int, wall: Wall) -> list[np.ndarray]:
        stop_if_cancelled(context.job.cancel)
        points = _evenly(wall, followers[thread].spacing)
        if side < 0:
            points = points[::-1] + (0, 0, np.pi)
        columns, rows = nearest_cell(points[:, :2]).T
        slacks = (context.reach - np.sqrt(space.field[rows, columns]) / 2).clip(0)
        depths = context.width * to_do[rows, columns]
        if track is not None:
            depths = np.minimum(depths, track.query(points[:, :2])[0] - slacks).clip(0)
        return followers[thread].follow(points, slacks.astype(float), depths)

    return [poses for passes in in_turns(passes_along, walls) for poses in passes]


def _moves(context: ShapedContext, step: float) -> list[tuple[float, float]]:
    """The length and the turn of each move that the body may make along an edge."""
    radius = context.space.turning_radius
    sharpest = min(step / radius, 1.0) if radius else SHARPEST
    to_the_left = [(step, share * sharpest) for share in TURNS]
    if not radius:
        to_the_left += [(0.0, angle) for angle in PIVOTS]
    straight = [(step, 0.0)]
    if context.vehicle.may_reverse:
        straight.append((-step, 0.0))
        to_the_left.append((-step, sharpest))
    return straight + [(length, way * turn) for length, turn in to_the_left for way in (-1, 1)]


def _evenly(wall: Wall, spacing: float) -> np.ndarray:
    """Rows of x, y and the wall's direction, without the chain's steps from cell to cell."""
    smooth = ndimage.uniform_filter1d(wall.chain, 3, axis=0, mode="nearest")
    along = distances_along(smooth)
    marks = np.arange(0, along[-1] + spacing, spacing)
    sides = np.searchsorted(along[wall.corners[1:-1]], marks, side="right")
    directions = headings(np.diff(wall.chain[wall.corners], axis=0))[sides]
    return np.column_stack([*(np.interp(marks, along, axis) for axis in smooth.T), directions])


def _corners(chain: np.ndarray) -> np.ndarray:
    """The numbers of the points that Douglas-Peucker simplification keeps of a closed chain."""
    numbered = np.column_stack([chain, np.arange(len(chain))])  # shapely carries z along
    farthest = int(np.hypot(*(chain - chain[0]).T).argmax())
    halves = LineString(numbered[: farthest + 1]), LineString(numbered[farthest:])
    kept = [half.simplify(ROUGHNESS, preserve_topology=False).coords for half in halves]
    return np.unique(np.vstack(kept)[:, 2]).astype(int)

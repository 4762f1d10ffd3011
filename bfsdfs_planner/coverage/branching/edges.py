"""Takes a walk out to the edges of the floor.

Nodes lie on a lattice, and walls do not. So a walk alone leaves a strip along the walls, and a
sliver outside each of its turns. The outlines and the polishing here are those of `sweep`.
"""

import numpy as np
from scipy.spatial import cKDTree

from ..._kernels import PINNED_STEP, Marking
from ...cspace.paths import made_safe
from ...model.geometry import nearest_cell
from ...model.path import Path, Purpose, tool_is_on
from ...search.query import stop_if_cancelled
from ..job import CoverageJob
from ..sweep.context import SweepContext, steps_of
from ..sweep.edges import straightened_outlines
from ..sweep.finish import TOOL_STEP, polish_until_covered, with_tool

# The shares of the floor that may be missed. They are less than a sweep's, because a walk has many
# more corners, and the robot loses a little floor as it rounds each of them.
MAY_MISS, SMALL_MAY_MISS = 0.007, 0.003
EDGE_BAND = 0.35  # of a lane; a node this near to the edge is one that polishing may move
POLISH_PASSES = 3  # a sweep needs only one, as it has polished its drafts
NEAREST_ROOTS = 8  # the points of the walk that are tried for each corner of an outline


def reach_the_edges(job: CoverageJob, walk: Path) -> Path:
    """The walk with a branch along each wall and round each obstacle, and spurs to the gaps."""
    context = SweepContext(job)
    context.may_miss = context.samples_to_spare(SMALL_MAY_MISS if context.is_small else MAY_MISS)
    context.least_price = context.price  # a lower one would give up whole strips along walls
    if context.missed_by(steps_of([walk.poses])[tool_is_on(walk.purposes)]) <= context.may_miss:
        return walk
    job.report(0.4, "following the edges")
    route = _with_branches(context, _pinned(context, walk), straightened_outlines(context))
    job.report(0.6, "patching and polishing")
    _, polisher = polish_until_covered(context, route, POLISH_PASSES)
    points, purposes = polisher.corners()
    route = _working_on_new_floor(context, Path(points, purposes & ~np.uint8(PINNED_STEP)))
    stop_if_cancelled(job.cancel)  # a cancel cuts the counting short
    return route


def _pinned(context: SweepContext, walk: Path) -> Path:
    """Polishing may change only the steps near the floor's edge, and none of the primary path."""
    is_inner = context.distances_to_edge(walk.poses) > EDGE_BAND * context.width
    is_pinned = (is_inner[:-1] & is_inner[1:]) | (walk.purposes == Purpose.PRIMARY)
    return Path(walk.poses, walk.purposes | is_pinned * np.uint8(PINNED_STEP))


def _with_branches(context: SweepContext, walk: Path, outlines: list[np.ndarray]) -> Path:
    """Each outline becomes a branch, which returns to the point of the walk that it left from."""
    columns, rows = nearest_cell(walk.poses).T
    roots = np.flatnonzero(context.coverage_grid.region[rows, columns])
    tree = cKDTree(walk.poses[roots])
    branches = []
    for outline in outlines:
        is_loop = np.array_equal(outline[0], outline[-1])
        entries = outline[:-1] if is_loop else outline[:1]
        root, entry = _junction(context, tree, entries)
        line = np.vstack([outline[entry:], outline[1 : entry + 1]])
        branches.append((int(roots[root]), line))

    parts, done = [], 0
    for root, line in sorted(branches, key=lambda branch: branch[0]):
        there_and_back = np.vstack([walk.poses[root], line, walk.poses[root]])
        branch = made_safe(context.coverage_grid.cspace, Path.through(there_and_back))
        parts += [walk.part(done, root), branch]
        done = root
    return Path.chain([*parts, walk.part(done, len(walk.purposes))]).corners()


def _junction(context: SweepContext, roots: cKDTree, entries: np.ndarray) -> tuple[int, int]:
    """Where a branch leaves the walk, and where it enters its outline, as an index into each.

    That is the walk's last point within a lane of an entry, so the edge follows the open floor.
    If there is none, or a wall is in between, it is the nearest point.
    """
    count = min(NEAREST_ROOTS, roots.n)
    gaps, nearest = roots.query(entries, range(1, count + 1))
    gaps, nearest = gaps.ravel(), nearest.ravel()
    order = np.lexsort((-nearest, np.maximum(gaps, context.width)))
    is_clear = context.coverage_grid.cspace.checker.is_clear
    in_sight = (at for at in order if is_clear(roots.data[nearest[at]], entries[at // count]))
    best = next(in_sight, order[0])
    return int(nearest[best]), int(best // count)


def _working_on_new_floor(context: SweepContext, route: Path) -> Path:
    """The tool is on along the primary path, and wherever else it meets floor that is not done."""
    route = route.subdivided(TOOL_STEP * context.width)
    steps, is_primary = steps_of([route.poses]), route.purposes == Purpose.PRIMARY
    counter = context.new_counter()
    context.mark(counter, Marking.COVER, steps[is_primary])
    working = is_primary | (context.mark(counter, Marking.COVER, steps) > 0)
    route = with_tool(context, counter, route.poses, working)
    route.purposes[is_primary] = Purpose.PRIMARY
    return route.corners()

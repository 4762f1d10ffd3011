"""Viewpoints that the robot can reach, and the information gain of each."""

from dataclasses import dataclass

import numpy as np

from .._kernels import block_samples, sight_pairs
from ..cspace.masks import interior
from .known_space import KnownSpace
from .look import whole_cell_pairs

FRONTIER_SPACING, FLOOR_SPACING = 0.3, 0.5  # metres between the targets that stand for them
FARTHEST_LOOK = 4.0  # metres from a frontier; from farther off, rays are too far apart to map it
DEEPEST = 4.0  # metres into the unknown that are counted on; a wall will be there sooner or later
GOOD_VIEW = 0.6  # of the deepest view that any place has through a frontier
OFF_PLACE = 0.05  # metres by which the robot may miss a place
CLOSE_LOOK = 0.3  # metres beyond the nearest place, for a target that one look has failed to show


@dataclass(frozen=True, eq=False)
class Visibility:
    """A target is a cell that stands for the frontier, or the unsearched floor, round it.

    `places[viewers[i]]` has a good view of `targets[seen[i]]`. `areas` are the m² that each target
    is expected to show.
    """

    places: np.ndarray
    targets: np.ndarray
    areas: np.ndarray
    is_frontier: np.ndarray
    viewers: np.ndarray
    seen: np.ndarray

    def gains(self, areas: np.ndarray) -> np.ndarray:
        """Each place's information gain: the sum of these areas over the targets it sees."""
        return np.bincount(self.viewers, areas[self.seen], len(self.places))

    def seen_from(self, place: int) -> np.ndarray:
        return self.seen[self.viewers == place]

    def with_more(self, other: "Visibility") -> "Visibility":
        """The targets of both. They must have the same places."""
        return Visibility(
            self.places,
            np.vstack([self.targets, other.targets]),
            np.append(self.areas, other.areas),
            np.append(self.is_frontier, other.is_frontier),
            np.append(self.viewers, other.viewers),
            np.append(self.seen, other.seen + len(self.targets)),
        )

    def with_pairs(self, kept: np.ndarray) -> "Visibility":
        return Visibility(
            self.places,
            self.targets,
            self.areas,
            self.is_frontier,
            self.viewers[kept],
            self.seen[kept],
        )

    def beyond(self, near_limit: float, resolution: float) -> "Visibility":
        """Without the views of targets that are nearer than so many metres."""
        return self.with_pairs(self._gaps(resolution) >= near_limit) if near_limit else self

    def after_misses(self, misses: np.ndarray, resolution: float) -> "Visibility":
        """A target that one look has not shown is looked at from close by; after two, no more."""
        if not misses.any():
            return self
        gaps = self._gaps(resolution)
        nearest = np.full(len(self.targets), np.inf)
        tried = misses[self.seen] == 1
        np.minimum.at(nearest, self.seen[tried], gaps[tried])
        return self.with_pairs(
            (misses[self.seen] == 0) | (tried & (gaps <= nearest[self.seen] + CLOSE_LOOK))
        )

    def _gaps(self, resolution: float) -> np.ndarray:
        """The metres from the place to the target of each view."""
        return np.hypot(*(self.places[self.viewers] - self.targets[self.seen]).T) * resolution


def viewpoints(space: KnownSpace, spacing: float) -> np.ndarray:
    return block_samples(space.reachable, _cells(space, spacing))[:, :2]


def outermost_viewpoints(space: KnownSpace, spacing: float) -> np.ndarray:
    """Along the edge of where the robot can go. They see farthest into any nook."""
    edge = space.reachable & ~interior(space.reachable)
    return block_samples(edge, _cells(space, spacing))[:, :2]


def frontier_visibility(
    space: KnownSpace, places: np.ndarray, frontier: np.ndarray, scan_range: float
) -> Visibility:
    """A view along the edge of a shadow shows next to nothing, so depth decides what is good."""
    targets, counts = _targets(frontier, _cells(space, FRONTIER_SPACING))
    reach = min(0.9 * scan_range, FARTHEST_LOOK) / space.resolution
    viewers, seen, depths = sight_pairs(
        space.cells, places, targets, reach, scan_range / space.resolution
    )
    depths = np.minimum(depths * space.resolution, DEEPEST)
    deepest = np.zeros(len(targets))
    order = np.argsort(depths)
    deepest[seen[order]] = depths[order]  # the last, and so the greatest, stays
    areas = counts * space.resolution * deepest / 2
    visibility = Visibility(
        places, targets, areas, np.ones(len(targets), dtype=bool), viewers, seen
    )
    return visibility.with_pairs(depths >= GOOD_VIEW * deepest[seen])


def floor_visibility(
    space: KnownSpace, places: np.ndarray, floor: np.ndarray, reach: float, spacing: float
) -> Visibility:
    """`spacing` is the metres between targets. With 0, each cell of the floor is one."""
    targets, counts = _targets(floor, _cells(space, min(spacing, reach / 2)))
    viewers, seen = whole_cell_pairs(space, places, targets, reach - OFF_PLACE)
    areas = counts * space.resolution**2
    return Visibility(places, targets, areas, np.zeros(len(targets), dtype=bool), viewers, seen)


def _targets(mask: np.ndarray, spacing: int) -> tuple[np.ndarray, np.ndarray]:
    samples = block_samples(mask, spacing)
    samples = samples[np.argsort(samples[:, 1], kind="stable")]
    return samples[:, :2], samples[:, 2]


def _cells(space: KnownSpace, metres: float) -> int:
    return max(round(metres / space.resolution), 1)

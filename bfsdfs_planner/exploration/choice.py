"""Which place to drive to next: a place's index, or None if none is worth it."""

import numpy as np

from .._kernels import Cancel
from ..search.ordering import cheapest_order
from .known_space import KnownSpace
from .viewpoints import Visibility

MAX_STOPS = 20  # of a tour; the nearest are taken
ALMOST_AS_GOOD = 0.7  # of a stop's gain, for a handier place to stand in for it
STOP_COST = 1.5  # metres that any stop is taken to cost, for turning and for looking


def best_rate(visibility: Visibility, costs: np.ndarray, least_gain: float) -> int | None:
    """The most new area for each metre driven. It finds a target early, on average."""
    gains = visibility.gains(visibility.areas)
    if gains.max(initial=0) < least_gain:
        return None
    return int((gains * (gains >= least_gain) / (costs + STOP_COST)).argmax())


def first_of_tour(
    space: KnownSpace, visibility: Visibility, costs: np.ndarray, least_gain: float
) -> int | None:
    """The first stop of a short tour past everything. It finishes one part before the next."""
    stops, shares = _stops(visibility, costs, least_gain)
    if not stops:
        return None
    onward = [space.distances(visibility.places[stop], visibility.places) for stop in stops]
    order = shortest_order(costs[stops], np.array([each[stops] for each in onward]))

    # Of the places that show most of what the first stop does, take the one that is least detour.
    gains = visibility.gains(shares[order[0]])
    detours = costs + (onward[order[1]] if len(order) > 1 else 0) + 0.01 * costs
    is_good = gains >= ALMOST_AS_GOOD * gains.max()
    return int(np.where(is_good, detours, np.inf).argmin())


def _stops(
    visibility: Visibility, costs: np.ndarray, least_gain: float
) -> tuple[list[int], list[np.ndarray]]:
    """Places that see the targets between them, near ones first; and the areas that each shows."""
    areas = visibility.areas.copy()
    stops: list[int] = []
    shares: list[np.ndarray] = []
    while len(stops) < MAX_STOPS:
        gains = visibility.gains(areas)
        is_worth = gains >= least_gain
        if not is_worth.any():
            break
        # The nearest place with anything to show picks the part of the map. The stop is the place
        # that sees most, of those that share its view.
        nearest = int(np.where(is_worth, costs, np.inf).argmin())
        in_view = np.zeros(len(areas))
        in_view[visibility.seen_from(nearest)] = 1
        shares_view = visibility.gains(areas * in_view) >= gains[nearest] / 2
        stop = int((gains * shares_view).argmax())
        seen = visibility.seen_from(stop)
        share = np.zeros(len(areas))
        share[seen], areas[seen] = areas[seen], 0
        stops.append(stop)
        shares.append(share)
    return stops, shares


def shortest_order(from_start: np.ndarray, between: np.ndarray) -> list[int]:
    """The order of the stops in a tour from the start, which may end anywhere."""
    lengths = np.pad(between, 1)  # the start comes first, and last an end that costs nothing
    lengths[0, 1:-1] = lengths[1:-1, 0] = from_start
    return [stop - 1 for stop in cheapest_order(lengths, Cancel())[1:-1]]

"""Which place to drive to next: a place's index, or None if none is worth it."""

import numpy as np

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
    """An open tour from the start: nearest neighbour, then 2-opt and moves of single stops."""
    count = len(from_start)
    start, end = count, count + 1  # the end may be anywhere, so getting to it is free
    lengths = np.zeros((count + 2, count + 2))
    lengths[:count, :count] = between
    lengths[start, :count] = lengths[:count, start] = from_start

    tour, left = [start], set(range(count))
    while left:
        tour.append(min(left, key=lengths[tour[-1]].__getitem__))
        left.remove(tour[-1])
    tour.append(end)
    while better := _improved(tour, lengths):
        tour = better
    return tour[1:-1]


def _improved(tour: list[int], lengths: np.ndarray) -> list[int] | None:
    """The tour after the one change that shortens it most."""
    a, b = np.array(tour[:-1]), np.array(tour[1:])  # the ends of each leg
    legs = lengths[a, b]
    reversing = np.triu(legs[:, None] + legs - lengths[np.ix_(a, a)] - lengths[np.ix_(b, b)], 2)

    stops = b[:-1]
    taking_out = legs[:-1] + legs[1:] - lengths[a[:-1], b[1:]]
    moving = taking_out[:, None] + legs - lengths[np.ix_(stops, a)] - lengths[np.ix_(stops, b)]
    moving[(stops[:, None] == a) | (stops[:, None] == b)] = 0

    if max(reversing.max(), moving.max()) < 1e-6:
        return None
    if reversing.max() >= moving.max():
        first, last = np.unravel_index(reversing.argmax(), reversing.shape)
        return tour[: first + 1] + tour[last:first:-1] + tour[last + 1 :]
    stop, leg = np.unravel_index(moving.argmax(), moving.shape)
    rest = [each for each in tour if each != stops[stop]]
    rest.insert(rest.index(a[leg]) + 1, int(stops[stop]))
    return rest

"""The kernels' entry points, given nonsense. `make fuzz` runs this with every access checked."""

import math
from collections import Counter
from types import SimpleNamespace

import numpy as np

from bfsdfs_planner import _kernels as k

ODD = [0, -1, 0.5, 1e-12, 1e9, -1e9, math.nan, math.inf]


class Nonsense:
    def __init__(self, seed):
        self.chance = np.random.default_rng(seed)
        self.free = np.pad(
            self.chance.random(self.chance.integers(1, 20, 2)) > 0.2 * self.chance.random(), 1
        )

    def rarely(self):
        return self.chance.random() < 0.08

    def number(self, most=4.0):
        return self.chance.choice(ODD) if self.rarely() else self.chance.uniform(0.2, most)

    def whole(self, most):
        return int(self.chance.integers(-2, most + 2))

    def grid(self, dtype, most):
        if self.rarely():
            return self.chance.integers(0, most + 1, self.chance.integers(0, 9, 2)).astype(dtype)
        return (self.free * most).astype(dtype)

    def points(self, count=None):
        count = self.chance.integers(0, 9) if count is None else count
        points = self.chance.uniform(0.5, np.array(self.free.shape[::-1]) - 1.5, (count, 2))
        if count and self.rarely():
            points[self.chance.integers(count)] = self.chance.choice(ODD, 2)
        return points.round() if self.chance.random() < 0.5 else points

    def checker(self):
        return k.CollisionChecker(k.clearance_field(self.free, 5), self.number(1))

    def router(self):
        return k.Router(self.checker(), self.grid(np.uint8, 1), k.Cancel())


def on_grid(n):
    searcher = k.Searcher.on_grid(n.grid(np.uint8, 1), n.whole(8))
    searcher.weigh(n.grid(np.uint8, 100).ravel(), n.number(100))
    searcher.cost(n.whole(n.free.size), n.whole(n.free.size))
    searcher.estimate(n.whole(n.free.size), n.whole(n.free.size))
    searcher.take(searcher.neighbours(n.whole(n.free.size)))
    searcher.search(n.whole(4) % 5, n.whole(n.free.size), n.whole(n.free.size), k.Cancel(), True)


def on_table(n):
    first = np.r_[0, np.sort(n.chance.integers(-n.rarely(), 9, 4)), 8].astype(np.int32)
    to = n.chance.integers(0, 5 + n.rarely(), 8, dtype=np.int32)
    searcher = k.Searcher.on_table(first, to, n.points(5).round())
    searcher.search(n.whole(4) % 5, n.whole(4), n.whole(4), k.Cancel(), True)


def jump_search(n):
    k.JumpPointSearch(n.grid(np.uint8, 1)).search(
        n.whole(n.free.size), n.whole(n.free.size), k.Cancel(), True
    )


def lines(n):
    checker = k.CollisionChecker(k.clearance_field(n.grid(np.uint8, 1), n.whole(127)), n.number())
    checker.clearance_at(*n.points(1)[0])
    checker.is_clear(*n.points(2), n.number())
    checker.unsafe_segments(n.points())
    checker.cells_with_room()
    k.nearest_blocked(n.grid(np.uint8, 1))
    checker.cast_rays(n.points(1)[0], n.points())
    k.straighten(checker, n.points(), n.grid(np.uint8, 100), n.number())
    k.corners(n.points(4), np.zeros(3 + n.rarely(), dtype=np.uint8))
    k.spaced_poses(n.points(), n.number(), 1000)
    k.tile_anchors(n.grid(np.int32, 3), n.whole(4), n.whole(9), n.whole(9))


def bottlenecks(n):
    region = n.grid(np.uint8, 1)
    region[2:] = 0
    k.find_bottlenecks(n.grid(np.uint16, n.whole(9) % 9), region, [(n.whole(3), n.whole(3))])


def edges(n):
    for chain in [*k.trace_edges(n.grid(np.uint8, 1))[:2], n.points()]:
        k.straighten_edge(n.router(), chain, n.number(), n.number(), n.number())


def lanes(n):
    router = n.router()
    counter = k.CoverageCounter(router.checker, n.grid(np.uint16, 65535), n.number())
    if n.chance.integers(2):
        counter.add_zone(n.points(5))
    layer = k.LaneLayer(router, counter, n.number(), n.number())
    layer.lay(n.grid(np.uint16, 65535), n.whole(3), n.whole(3), n.number())


def tour(n):
    size = 2 * n.whole(7) + n.rarely()
    near = n.chance.integers(0, size + n.rarely(), (size, 5), dtype=np.int32)
    outward = [n.number(3) if n.rarely() else 1.0 for _ in range(size)]
    places, landmarks = n.points(size), n.points(size + n.rarely())
    links = k.LinkCosts(
        n.router(), places, outward, landmarks, n.rarely(), n.number(), n.number(50)
    )
    tour = k.Tour(links, *links.cheapest(np.arange(size, dtype=np.int32), near))
    tour.begin(n.whole(1) > 0)
    tour.try_kicks(range(20))
    order = tour.nodes()
    assert sorted(order) == list(range(size))


def polish(n):
    router = n.router()
    router.route(*n.points(2))
    scale = max(n.number(2), 1)
    wanted = k.coarsened(n.grid(np.uint16, 65535), scale)
    counter = k.CoverageCounter(router.checker, wanted, n.number(), n.points(1)[0] / 9, scale)
    counter.mark(n.whole(5) % 6, n.points(3), n.points(3), k.Cancel())
    for _ in range(1 + n.rarely() + n.rarely()):
        counter.add_zone(n.points())
    counter.stays_in_zone(n.points())
    points = n.points()
    strokes = k.Strokes(counter, points)
    strokes.work_out(np.arange(n.rarely(), len(points) - 2 + 2 * n.rarely()))
    if n.rarely():
        areas = np.array([[n.number()], [n.number()]])
        strokes.needed_pieces(np.array([(n.whole(3), n.whole(5))]), *areas, n.whole(9))
    steps = n.chance.integers(0, 3, max(len(points) - 1, 0))
    polisher = k.Polisher(router, strokes, steps, n.number())
    sides = polisher.sides()
    for side in sides:
        side.polish(n.number())
    polisher.take_back(*sides)
    polisher.patch(n.points(3), n.chance.integers(-5, 900, 3), n.number(50), 0)
    polisher.polish(n.number())
    polisher.corners()
    polisher.result(n.number(), n.whole(9), n.whole(50))


def scans(n):
    field, pose = n.grid(np.float32, 2) - 1, (*n.points(1)[0], n.number())
    k.wall_distances(field, n.points(), pose, n.number())
    k.normal_equations(field, n.points(), pose, *(n.number() for _ in range(4)))
    points, numbers = n.points(6), np.array([n.number(1) for _ in range(6 + n.rarely())])
    k.placed_along(points, numbers, np.array([pose] * (2 - n.rarely())))
    k.spaced_indices(points, numbers > 0.5, n.number())
    k.bearings_of(points)
    seen, blind = k.view_along(pose, pose, points, numbers, numbers, n.number())
    view = SimpleNamespace(time=n.number(), eye=pose[:2], ranges=seen, blind_within=blind)
    marks = k.EchoMarks()
    for _ in range(3):
        marks.update(view, n.points(6), numbers > 0.5, numbers > 0.7, n.number())
    marks.forget(marks.obstacles()[1])
    k.free_run(n.points(), pose, n.number())
    k.nearest_within(n.points(), n.points(), n.number())
    ranges = k.ranges_by_bearing(n.points(), n.points(1)[0])
    k.seen_beyond(ranges[n.rarely() :], n.points(1)[0], n.points())


def sight(n):
    k.block_samples(n.grid(np.uint8, 1), n.whole(30))
    cells = n.grid(np.uint8, n.chance.integers(1, 4))
    k.sight_pairs(cells, n.points(), n.points(), n.number(30), n.number(30))
    k.mark_sight(cells, n.grid(np.uint8, 1), n.points(1)[0], n.points())
    k.step_costs(n.grid(np.uint8, 1), n.whole(n.free.shape[1]), n.whole(n.free.shape[0]))


def test_nonsense_is_handled_or_refused(fuzz_rounds):
    entries = [on_grid, on_table, jump_search, bottlenecks, lines, edges, lanes, tour, polish]
    entries += [scans, sight]
    outcomes = Counter()
    for seed in range(fuzz_rounds):
        for entry in entries:
            try:
                entry(Nonsense(seed))
                outcomes[entry, "handled"] += 1
            except (ValueError, OverflowError):
                outcomes[entry, "refused"] += 1
    assert len(outcomes) == 2 * len(entries)

"""The kernels for robots with a shape, given nonsense."""

from collections import Counter

import numpy as np
from test_kernel_fuzz import Nonsense

from bfsdfs_planner import _kernels as k


def poses(n, count=None):
    points = n.points(count)
    return np.column_stack([points, n.chance.uniform(-7, 7, len(points))])


def vehicle(n):
    field = k.clearance_field(n.free, 5)
    outline = n.chance.uniform(-0.5, 0.5, (n.chance.integers(3, 6), 2)) * n.number(1)
    body = k.BodyChecker(k.Obstacles(field), outline, [(0, 0, n.number(1))], 0.2)
    radius = n.number() if n.chance.integers(2) else 0
    return k.Vehicle(body, radius, n.chance.random() < 0.5, 2, 1, n.grid(np.uint8, 100), 1)


def checks(n):
    made = vehicle(n)
    made.body.unsafe_segments(poses(n, 3))
    made.can_drive(poses(n, 3))
    made.allows(poses(n, 3), n.number(), n.number())
    made.curve(*poses(n, 2), n.whole(0), n.number(50))
    k.car_curves(*poses(n, 2), n.number(), True)
    k.tool_places(made.body, poses(n, 2), (n.number(), 0), k.Cancel())


def routes(n):
    made, guide = vehicle(n), k.Guide(n.grid(np.float32, 1), n.whole(2) % 2 + 1)
    ends = poses(n, 2), np.zeros(2), poses(n, 2), np.zeros(2)
    search = k.HybridSearch(made, guide, (0, 0), n.number(1), 1, *ends, 0, n.number(1), k.Cancel())
    search.run(n.whole(60))
    search.forward.explored()
    k.ways_to_room(made, made.body, poses(n, 1), -1, 0.5, 2, n.number(), 3, 30, k.Cancel())
    k.Shortcutter(made, n.number(50), k.Cancel()).shorten(search.result()[0])


def sweeps(n):
    made = vehicle(n)
    moves = [(1, 0), (1, n.number(1)), (0, n.number(1)), (-1, 0)]
    follower = k.WallFollower(made, (0.2, 0), 1, n.number(1), moves, n.number(), 3, 4, k.Cancel())
    follower.follow(poses(n, 8), np.zeros(8), np.full(8, n.number(9)))
    counter = k.CoverageCounter(n.checker(), n.grid(np.uint16, 32767), 1)
    k.WorkShortcutter(made, 30, k.Cancel(), counter, (0.2, 0), n.number()).shorten(poses(n, 5))

    marks = n.chance.uniform(0, 9, (2, 16, 2)).astype(np.float32)
    exists = (n.chance.random(16) < 0.8).tolist()
    links = k.PieceLinks(made, poses(n, 16), poses(n, 16), exists, *marks, True, n.number(), 9)
    links.tell(5, 7, n.number())
    links.expect_more(6, True, n.number())
    nearby = n.chance.integers(0, 16 + n.rarely(), (16, 6), dtype=np.int32)
    tour = k.PieceTour(links, nearby, [n.number(20) for _ in range(8)], n.whole(3), k.Cancel())
    tour.improve(5)
    tour.profitable(True)
    tour.improve(5)


def orders(n):
    links = k.MatrixLinks(n.chance.uniform(0, 1, (8, 8 + n.rarely())) * n.number(9))
    nearby = n.chance.integers(0, 16 + n.rarely(), (16, 6), dtype=np.int32)
    k.PieceTour(links, nearby, [0] * 8, n.whole(3), k.Cancel()).improve(5)
    k.subdivided_poses(poses(n, 3), n.number(1), n.number(1), n.number(1), True, 1000)


def test_nonsense_is_handled_or_refused(fuzz_rounds):
    entries, outcomes = (checks, routes, sweeps, orders), Counter()
    for seed in range(fuzz_rounds):
        for entry in entries:
            try:
                entry(Nonsense(seed))
                outcomes[entry, "handled"] += 1
            except ValueError:
                outcomes[entry, "refused"] += 1
    assert len(outcomes) == 2 * len(entries)

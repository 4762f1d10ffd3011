"""What a search says of the floor that it never had in view."""

import numpy as np
import pytest
from trials import walled

from bfsdfs_planner import Planner
from bfsdfs_planner.exploration.known_space import KnownSpace
from bfsdfs_planner.exploration.unsearched import Hidden, patches_of

SPACE = KnownSpace(Planner(walled(6, 4)).cspace, (0.5, 0.5))


@pytest.mark.parametrize(
    ("box", "sides_seen", "why"),
    [
        ((2, 1, 3, 2), "NESW", Hidden.BY_THING),
        ((2, 2.8, 3, 3.8), "ESW", Hidden.BY_THING),
        ((5, 3, 6, 4), "SW", Hidden.BY_THING),
        ((2, 1, 3, 2), "SW", Hidden.SHUT_OFF),  # half of it may be open floor
        ((5, 0, 6, 4), "", Hidden.OUT_OF_VIEW),
        ((3, 0, 6, 4), "W", Hidden.SHUT_OFF),
        ((2, 0.5, 5, 3.5), "NESW", Hidden.SHUT_OFF),  # too large for furniture
    ],
)
def test_floor_under_a_thing_is_told_from_floor_behind_one(box, sides_seen, why):
    left, low, right, high = box
    corners = np.array([(left, high), (right, high), (right, low), (left, low), (left, high)])
    sides = [np.linspace(*corners["NESW".index(side) :][:2], 100) for side in sides_seen]
    echoes = np.vstack([np.empty((0, 2)), *sides])
    (patch,) = patches_of(SPACE, SPACE.inside([corners[:4]]) & SPACE.free, echoes)
    assert patch.why is why
    assert patch.area == pytest.approx((right - left) * (high - low))

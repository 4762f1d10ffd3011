"""What a search says of the floor that it never had in view."""

import numpy as np
import pytest
from trials import walled

from bfsdfs_planner import Cause, Planner
from bfsdfs_planner.exploration.known_space import KnownSpace
from bfsdfs_planner.exploration.searched import unseen_floor

SPACE = KnownSpace(Planner(walled(6, 4)).cspace, (0.5, 0.5))


@pytest.mark.parametrize(
    ("box", "sides_seen", "why"),
    [
        ((2, 1, 3, 2), "NESW", Cause.UNDER_A_THING),
        ((2, 2.8, 3, 3.8), "ESW", Cause.UNDER_A_THING),
        ((5, 3, 6, 4), "SW", Cause.UNDER_A_THING),
        ((2, 1, 3, 2), "SW", Cause.BLOCKED),  # half of it may be open floor
        ((5, 0, 6, 4), "", Cause.OUT_OF_VIEW),
        ((3, 0, 6, 4), "W", Cause.BLOCKED),
        ((2, 0.5, 5, 3.5), "NESW", Cause.BLOCKED),  # too large for furniture
    ],
)
def test_floor_under_a_thing_is_told_from_floor_behind_one(box, sides_seen, why):
    left, low, right, high = box
    corners = np.array([(left, high), (right, high), (right, low), (left, low), (left, high)])
    sides = [np.linspace(*corners["NESW".index(side) :][:2], 100) for side in sides_seen]
    echoes = np.vstack([np.empty((0, 2)), *sides])
    (unseen,) = unseen_floor(SPACE, SPACE.inside([corners[:4]]) & SPACE.free, echoes)
    assert unseen.patch.cause is why
    assert unseen.patch.area == pytest.approx((right - left) * (high - low))

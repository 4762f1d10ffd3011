"""The robot's pose on the map: its localiser's answer, refined by matching scans.

AMCL is often a decimetre out, which is more than the gap that the robot keeps to a wall, and
enough to leave strips of floor undone. The scan itself places the robot to about a centimetre.
"""

import math

from ..model.geometry import Pose
from .poses import IDENTITY, compose, differ, inverse
from .scan import Rays
from .scan_matcher import MIN_HITS, Agreement, ScanMatcher
from .walls import Walls
from .wander import Wander

FAR = 0.5  # metres or radians; two poses this far apart are different places
DOUBT = 3.0  # seconds for which the robot waits for a pose that has jumped to jump back
SEARCH_PERIOD = 2.0  # seconds between searches from the localiser's pose
CLEARLY = 0.1  # of the echoes, by which one fit must beat another


class Localiser:
    """Keeps `correction`, the pose of the odom frame on the map.

    `told` is the same transform as the robot's own localiser gives it. That decides where the
    robot is; the scan only refines it, unless the scan plainly contradicts it.
    """

    def __init__(self) -> None:
        self.matcher, self.wander = ScanMatcher(), Wander()
        self.external_map_to_odom: Pose = IDENTITY
        self.reset()

    def reset(self) -> None:
        """Forget the refinement, for when odometry has jumped."""
        self.correction = self.external_map_to_odom
        self._has_searched, self._searched_at = False, -math.inf
        self._far_since: float | None = None
        self._is_overruled = False
        self._last_odom_pose: Pose | None = None

    def note_new_map(self) -> None:
        """SLAM may have moved the walls, so the next scan is searched for."""
        self._searched_at = -math.inf

    def tell(self, correction: Pose, odom_pose: Pose, now: float) -> None:
        told, told_before = (
            compose(correction, odom_pose),
            compose(self.external_map_to_odom, odom_pose),
        )
        if differ(told, told_before, FAR, FAR):
            self._far_since, self._is_overruled, self._searched_at = None, False, -math.inf
        elif self._last_odom_pose:
            self.wander.add_correction(told_before, told)
            self.wander.add_travel(math.dist(self._last_odom_pose[:2], odom_pose[:2]))
        self.external_map_to_odom, self._last_odom_pose = correction, odom_pose
        if not self._has_searched:
            self.correction = correction
        near = FAR / 2 if self._is_overruled else FAR  # so that hovering at FAR is one doubt
        if not differ(told, compose(self.correction, odom_pose), near, near):
            self._far_since, self._is_overruled = None, False
        elif self._far_since is None:
            self._far_since = now

    @property
    def is_in_doubt(self) -> bool:
        """Whether the localiser's pose has jumped away, and it is still open who is right."""
        return self._far_since is not None and not self._is_overruled

    def sideways_error(self, heading: float) -> float:
        """The standard deviation of the position across a heading; 0 where walls fix it."""
        return 0.0 if self.matcher.fixes(heading + math.pi / 2) else self.wander.error

    def match(self, walls: Walls, rays: Rays) -> Pose:
        """Take in a scan, and return the pose from which it was taken."""
        predicted = compose(self.correction, rays.pose)
        anchor = (
            compose(self.external_map_to_odom, rays.pose) if self._far_since is None else predicted
        )
        pose = self.matcher.track(walls, rays, predicted, anchor)
        self.correction = compose(pose, inverse(rays.pose))
        return pose

    def wants_search(self, now: float) -> bool:
        """Tracking can lose its hold on the walls without a sign, so it is checked now and then."""
        return not 0 <= now - self._searched_at < SEARCH_PERIOD / (4 if self.is_in_doubt else 1)

    def search(self, walls_there: Walls, rays: Rays, own: Agreement, now: float) -> bool:
        """Look for a fit from the localiser's pose. Returns whether the robot is moved to it."""
        is_wide = not self._has_searched or _is_poor(own) or self.is_in_doubt
        self._has_searched, self._searched_at = True, now
        pose = self.matcher.search(
            walls_there, rays, compose(self.external_map_to_odom, rays.pose), is_wide
        )
        lead = self.matcher.agreement(walls_there, rays, pose).score - own.score
        margin = max(CLEARLY * int(rays.has_echo.sum()), MIN_HITS)
        has_stayed_far = self._far_since is not None and now - self._far_since >= DOUBT
        moves = lead > margin or (has_stayed_far and lead >= -margin)
        if moves:
            self.correction = compose(pose, inverse(rays.pose))
        # The localiser may still be far from the fit. That is then no news, and no cause to wait.
        if self._far_since is not None and (moves or has_stayed_far):
            self._is_overruled = True
        return moves


def _is_poor(fit: Agreement) -> bool:
    return fit.through > fit.hits / 3

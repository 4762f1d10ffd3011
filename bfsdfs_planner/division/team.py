"""The robots among which a floor is divided."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from shapely import geometry
from shapely.geometry.base import BaseGeometry

from ..errors import InvalidInput
from ..model.geometry import Point, checked_point, describe, placed
from ..settings import Settings
from ..support.limits import MAX_ROBOTS

TOUCHING = 1e-6  # metres; bodies that overlap by no more only touch


@dataclass(frozen=True)
class Teammate:
    """One robot: its settings, where it stands, and any goal at which it is to end."""

    settings: Settings
    start: Point
    goal: Point | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", checked_point(self.start, "start"))
        if self.goal is not None:
            object.__setattr__(self, "goal", checked_point(self.goal, "goal"))


def robot_names(count: int) -> list[str]:
    """What robots are called that have no names of their own."""
    return [f"robot {number}" for number in range(1, count + 1)]


def check_team_size(count: int) -> None:
    if count < 1:
        raise InvalidInput("a team needs at least one robot")
    if count > MAX_ROBOTS:
        raise InvalidInput(f"there are {count} robots; the limit is {MAX_ROBOTS}")


def check_team(
    team: Sequence[Teammate], names: Sequence[str] | None = None, slack: float = 0.0
) -> None:
    """Refuse too many robots, and bodies that overlap by more than `slack` metres at either end."""
    check_team_size(len(team))
    names = names or robot_names(len(team))
    _refuse_overlap("starts", team, [mate.start for mate in team], names, slack)
    _refuse_overlap("goals", team, [mate.goal for mate in team], names, slack)


def _refuse_overlap(
    what: str,
    team: Sequence[Teammate],
    poses: Sequence[Point | None],
    names: Sequence[str],
    slack: float,
) -> None:
    bodies = [
        (name, pose, *_body(mate.settings, pose, (slack + TOUCHING) / 2))
        for name, mate, pose in zip(names, team, poses, strict=True)
        if pose is not None
    ]
    for first, second in itertools.combinations(bodies, 2):
        (name, pose, core, radius), (other_name, other_pose, other_core, other_radius) = (
            first,
            second,
        )
        if core.distance(other_core) <= max(radius + other_radius, 0):
            raise InvalidInput(
                f"the {what} of {name} at {describe(pose)} and {other_name} at "
                f"{describe(other_pose)} overlap; move them apart, so that the bodies do not touch"
            )


def _body(settings: Settings, pose: Point, inset: float) -> tuple[BaseGeometry, float]:
    """The body, smaller by `inset` all round, as a shape and a radius round that shape.

    With no heading given, it is the circle that the body holds at any heading.
    """
    robot = settings.robot
    if robot.footprint and len(pose) == 3:
        outline = geometry.Polygon(placed(pose, robot.outline)).buffer(-inset)
        if not outline.is_empty:
            return outline, 0.0
    return geometry.Point(pose[:2]), robot.inner_radius - inset

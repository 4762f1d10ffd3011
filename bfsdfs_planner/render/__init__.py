"""Pictures of plans: PNG and SVG of the finished plan, and GIF of it unfolding."""

from collections.abc import Sequence

from ..division.team_plan import TeamPlan
from ..errors import InvalidInput
from ..planning.plan import Plan
from .backdrop import Backdrop
from .plans import animate, draw_still
from .team import animate_team, draw_team

__all__ = ["FORMATS", "Backdrop", "picture"]

FORMATS = ("png", "svg", "gif")


def picture(backdrop: Backdrop, plans: Sequence[Plan] | TeamPlan, file_format: str) -> bytes:
    """The contents of an image file that shows some plans side by side, or a team's together."""
    if file_format not in FORMATS:
        raise InvalidInput(f"cannot draw {file_format!r}; choose from {', '.join(FORMATS)}")
    if isinstance(plans, TeamPlan):
        if file_format == "gif":
            return animate_team(backdrop, plans)
        return draw_team(backdrop, plans, file_format)
    if file_format == "gif":
        return animate(backdrop, plans)
    return draw_still(backdrop, plans, file_format)

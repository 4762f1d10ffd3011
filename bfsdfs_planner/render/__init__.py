"""Pictures of plans: PNG and SVG of the finished plan, and GIF of it unfolding."""

from collections.abc import Sequence

from ..errors import InvalidInput
from ..planning.plan import Plan
from .backdrop import Backdrop
from .plans import animate, draw_still

__all__ = ["FORMATS", "Backdrop", "picture"]

FORMATS = ("png", "svg", "gif")


def picture(backdrop: Backdrop, plans: Sequence[Plan], file_format: str) -> bytes:
    """The contents of an image file that shows the plans side by side."""
    if file_format not in FORMATS:
        raise InvalidInput(f"cannot draw {file_format!r}; choose from {', '.join(FORMATS)}")
    if file_format == "gif":
        return animate(backdrop, plans)
    return draw_still(backdrop, plans, file_format)

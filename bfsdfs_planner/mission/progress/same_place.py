"""The former home of `is_same_place`."""

from ..map_motion import is_same_place

__all__ = ["is_same_place"]

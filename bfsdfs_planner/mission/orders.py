"""These names are now in planning/request.py."""

from ..planning.request import as_polygons, ordered

__all__ = ["as_polygons", "ordered"]

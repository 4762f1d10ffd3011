"""Dividing one floor among several robots, so that they all finish at about the same time."""

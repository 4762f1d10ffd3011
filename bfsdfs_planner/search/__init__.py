"""Searches from a start to a goal."""

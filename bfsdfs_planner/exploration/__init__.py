"""Choosing where to look next: at unknown space, and at floor that a detector has not seen."""

"""Whole jobs on a robot: tasks, their executor, recovery and saved progress."""

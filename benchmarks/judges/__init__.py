"""Scorers of paths and of rooms. They share no code with the planner."""

"""Driving along a path, and what the robot knows of its pose and surroundings."""

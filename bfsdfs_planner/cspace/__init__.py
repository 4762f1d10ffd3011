"""The configuration space: where the robot fits, and the graphs and paths in it."""

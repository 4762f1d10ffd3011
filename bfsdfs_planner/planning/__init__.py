"""The planner, what it is asked, and what it answers."""

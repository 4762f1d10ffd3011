"""Driving a plan: the simulator, the follower and the mission, all free of ROS."""

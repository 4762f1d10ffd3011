"""A fleet on ROS: the coordinator's node, and the link that a robot's mission has to it."""

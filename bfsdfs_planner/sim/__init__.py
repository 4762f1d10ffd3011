"""A simulated robot, and missions run against it without ROS."""

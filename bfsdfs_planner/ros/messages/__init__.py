"""ROS messages to and from our own types."""

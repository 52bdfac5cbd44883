"""Codecs between ROS messages and arrays. They keep no state and need no ROS."""

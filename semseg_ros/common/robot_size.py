"""The robot that is assumed until a user gives its size, in metres."""

ROBOT_RADIUS = 0.3
ROBOT_HEIGHT = 2.0

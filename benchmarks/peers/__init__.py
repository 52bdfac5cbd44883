"""The programs that ours is timed against."""

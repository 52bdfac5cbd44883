"""What a costmap should mark, and what it may clear. Start at `detection.py`."""

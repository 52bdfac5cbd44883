"""Grouping voxels into the segments that get classified."""

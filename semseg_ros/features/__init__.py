"""What the classifiers see of a segment."""

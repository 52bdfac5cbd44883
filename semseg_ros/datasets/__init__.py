"""Labelled frames on disk, and variations of them."""

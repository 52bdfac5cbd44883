"""Overlays, plots and the synthetic room."""

"""Overlays, class colours and the synthetic room."""

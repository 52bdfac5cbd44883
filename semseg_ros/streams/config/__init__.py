"""Parameters, topic names and camera presets."""

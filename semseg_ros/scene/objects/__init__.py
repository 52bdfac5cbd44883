"""From labelled pixels to upright boxes."""

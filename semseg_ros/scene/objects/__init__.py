"""From labelled pixels to upright boxes.

samples -> grouping (parts, joining, splitting) -> boxes (tops, supports) -> scene_object
"""

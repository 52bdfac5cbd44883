"""Conditional random fields.

The dense CRF over voxels (Wolf's thesis, 3.4) is in `mean_field`, `learning` and `dense_settings`,
and filters with `lattice`. The CRF over touching segments (Thøgersen) is in `segment_graph`.
"""

"""A map's default and largest sizes. They stand apart, as the map's code is slow to import."""

VOXEL_SIZE = 0.05  # m, by default.
MAX_MEGABYTES = 256  # By default.
LARGEST_MEGABYTES = 16_000

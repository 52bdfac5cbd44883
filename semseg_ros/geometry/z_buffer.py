"""Drawing points into a depth image, where the nearest one wins."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array
from semseg_ros.common.jit import kernel

# The rows of `footprints`. RIGHT and BOTTOM are one past the last pixel.
LEFT, RIGHT, TOP, BOTTOM = range(4)


@kernel(allocates=False)
def splat(
    footprints: Int32Array,
    depths: Float32Array,
    z_buffer: Float32Array,
    winners: Int32Array | None,
) -> None:
    """Draw N points into the HxW `z_buffer`, which holds 0 where nothing has been drawn.

    `footprints` (4xN) are the rectangles of pixels that the points cover, within the image.
    `winners` (HxW), if given, gets the index of the point that each pixel shows.
    """
    for point in range(depths.size):
        z = depths[point]
        # Unsigned indices spare numba's handling of negative ones.
        left, right = np.uint32(footprints[LEFT, point]), np.uint32(footprints[RIGHT, point])
        top, bottom = np.uint32(footprints[TOP, point]), np.uint32(footprints[BOTTOM, point])
        for v in range(top, bottom):
            for u in range(left, right):
                drawn = z_buffer[v, u]
                is_nearest = (drawn == 0) | (z < drawn)
                z_buffer[v, u] = z if is_nearest else drawn
                if winners is not None:
                    winners[v, u] = point if is_nearest else winners[v, u]

"""From depth pixels to voxels, normals and the ground."""

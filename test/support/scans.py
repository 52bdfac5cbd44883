"""Reconstructions of rendered rooms, with the true label of each point."""

import math

import numpy as np

from semseg_ros.render.room import camera_pose

PLACES = ((-2.0, -1.2), (-2.0, 1.2), (1.7, 0.0), (-0.9, 1.6), (-0.9, -1.6))


def room_scan(room, size=(160, 120), pitches=(-0.5, 0.15, 0.6), places=PLACES, seed=0):
    """Points, colours and labels from views all round, shuffled."""
    parts = []
    for index, (x, y) in enumerate(places):
        for yaw in (np.arange(7) + 0.37 * index) * 2 * math.pi / 7:
            for pitch in pitches:
                view = room.render(camera_pose(x, y, 1.4, yaw, pitch), size)
                points = view.frame.points() @ view.pose[:3, :3].T + view.pose[:3, 3]
                has_depth = view.frame.depth > 0
                parts.append([a[has_depth] for a in (points, view.frame.rgb, view.labels)])
    arrays = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.random.default_rng(seed).permutation(len(arrays[0]))
    return [array[order] for array in arrays]


def write_ply(path, points, rgb=None, faces=None):
    fields = [("xyz", "<f8", 3)] + [("rgb", "u1", 3)] * (rgb is not None)
    vertices = np.empty(len(points), fields)
    vertices["xyz"] = points
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    lines += [f"property double {axis}" for axis in "xyz"]
    if rgb is not None:
        vertices["rgb"] = rgb
        lines += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    triangles = np.zeros(0 if faces is None else len(faces), [("count", "u1"), ("ids", "<i4", 3)])
    if faces is not None:
        triangles["count"], triangles["ids"] = 3, faces
        lines += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    header = "\n".join([*lines, "end_header", ""]).encode()
    path.write_bytes(header + vertices.tobytes() + triangles.tobytes())
    return path

"""Randomly furnished rooms, and how well objects are found in them."""

import math

import numpy as np

from semseg_ros import Camera, Frame, Ground, Segmentation
from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13, class_colors
from semseg_ros.render.room import Room, camera_pose


def random_room(seed):
    """A table with chairs and a box, and other furniture along the walls; and a pose."""
    random = np.random.default_rng(seed)
    x, y, yaw = random.uniform((0.0, -0.3, -math.pi), (0.5, 0.3, math.pi))

    def by_table(ahead, left):
        cos, sin = math.cos(yaw), math.sin(yaw)
        return x + ahead * cos - left * sin, y + ahead * sin + left * cos

    pieces = [furniture.table(x, y, yaw), furniture.box(*by_table(0.1, 0.3), 0.75, yaw + 0.5)]
    for side, left in random.permutation([(1, 0.33), (1, -0.33), (-1, 0.33), (-1, -0.33)])[:3]:
        facing = yaw + (side > 0) * math.pi + random.uniform(-0.25, 0.25)
        pieces.append(furniture.chair(*by_table(side * random.uniform(0.6, 0.85), left), facing))
    far, near = random.permutation([-1.2, 1.2])
    pieces += [
        furniture.sofa(2.5, far, math.pi),
        furniture.picture(3, far, math.pi),
        furniture.cabinet(2.75, near, math.pi),
        furniture.tv(2.75, near, 0.85, math.pi),
        furniture.bookshelf(random.uniform(0, 1.5), 2.33, -math.pi / 2),
        furniture.window(random.uniform(0, 1.5), -2.5, math.pi / 2),
        furniture.box(random.uniform(0, 1), -1.9, 0, yaw, (0.3, 0.4, 0.3)),
    ]
    across, height, turn = random.uniform((-1.5, 0.9, -0.2), (1.5, 1.5, 0.2))
    pose = camera_pose(-2.5, across, height, turn - 0.25 * across, 0.15 * height)
    return Room(pieces, (6, 5, 2.6)), pose


def visible_pieces(room, view):
    """The furniture that has its centre in the image and at least half of its outline unhidden."""
    height, width = view.labels.shape
    camera, visible = view.frame.camera, []
    for index, piece in enumerate(room.furniture):
        x, y, z = (piece.center - view.pose[:3, 3]) @ view.pose[:3, :3]
        if z > 0 and abs(x / z) * camera.fx < width / 2 and abs(y / z) * camera.fy < height / 2:
            alone = Room([piece], room.size).render(view.pose, (width // 4, height // 4))
            if (view.pieces == index).mean() >= 0.5 * (alone.pieces == 0).mean():
                visible.append(piece)
    return visible


def is_found_once(piece, objects):
    """Whether exactly one object of its class lies in the piece's box, within 15 cm of centre."""
    inside = [
        found
        for found in objects
        if found.name == piece.name
        and (abs((found.center - piece.center) @ piece.pose()[:3, :3]) < piece.size / 2 + 0.1).all()
    ]
    return len(inside) == 1 and math.dist(inside[0].center, piece.center) < 0.15


def noisy_result(seed, width, height):
    """Patches of random labels, depths and holes, under a ground of any tilt."""
    random = np.random.default_rng(seed)
    patch = np.ones((random.integers(1, 12),) * 2, np.uint8)
    labels = np.kron(random.integers(0, 15, (height, width), np.uint8), patch)[:height, :width]
    depths = random.choice([0, 0.3, 1, 1.02, 2, 4, 19], (height, width))
    depth = np.kron(depths, patch)[:height, :width]
    frame = Frame(np.zeros((height, width, 3), np.uint8), depth, Camera(60, 60, 40, 30))
    ground = Ground(random.normal(size=3), random.uniform(0, 2))
    return Segmentation.from_labels(frame, ground, NYU13, class_colors(NYU13), labels)

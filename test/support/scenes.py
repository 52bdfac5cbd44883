"""Frames with known answers, and small datasets."""

import numpy as np
from support.rooms import random_room

from semseg_ros import Camera, Frame
from semseg_ros.features.extraction import extract_features
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.io.image_files import read_color, read_depth, write_image
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room
from semseg_ros.segments.hierarchy import SegmentSettings, build_segments

VGA = Camera(525, 525, 319.5, 239.5)
RECORDINGS = {
    "robot_view": ("robot_view/rgb_17.jpg", "robot_view/depth_17.png", 1000),
    "tum_desk": ("tum_desk/TUM_color.png", "tum_desk/TUM_depth.png", 5000),
}


def plane_depth(normal, distance, camera=VGA, size=(640, 480)):
    """Depth of the plane `normal @ p = -distance`; 0 where the rays miss it."""
    x, y = camera.rays(np.arange(size[1]), np.arange(size[0]))
    facing = -(normal[0] * x + normal[1] * y[:, None] + normal[2])
    return np.where(facing > 1e-3, distance / np.maximum(facing, 1e-3), 0)


def plain(depth, camera=VGA, **options):
    return Frame(np.full((*depth.shape, 3), 128, np.uint8), depth, camera, **options)


def recording(data, name):
    rgb, depth, scale = RECORDINGS[name]
    folder = data / "sensors"
    return Frame(read_color(folder / rgb), read_depth(folder / depth, scale), VGA)


def rendered_features(groups=("colour", "tilt", "height", "box"), **segment_settings):
    view = Room().render()
    voxels = build_voxel_graph(view.frame)
    segments = build_segments(voxels, SegmentSettings(**segment_settings))
    return extract_features(voxels, segments, view.ground, groups, with_pairs=True)


def write_dataset(folder, frames=12, test=3):
    """Rendered rooms as a dataset folder. Raw ids are one more than the class's index."""
    for number in range(frames + test):
        room, pose = random_room(number)
        view = room.render(pose, (320, 240))
        write_image(folder / f"rgb/{number}.png", view.frame.rgb)
        write_image(folder / f"depth/{number}.png", (view.frame.depth * 1000).astype(np.uint16))
        write_image(folder / f"label/{number}.png", view.labels + np.uint8(1))
    camera = view.frame.camera
    lens = "".join(f"{name}: {value}\n" for name, value in vars(camera).items())
    (folder / "dataset.yaml").write_text(f"name: rendered rooms\n{lens}")
    coarse = [name if name in ("floor", "wall") else "other" for name in NYU13]
    rows = [
        f"{i},{name},{kind}\n" for i, (name, kind) in enumerate(zip(NYU13, coarse, strict=True), 1)
    ]
    (folder / "classes.csv").write_text("id,name,coarse\n" + "".join(rows))
    (folder / "train.txt").write_text("\n".join(map(str, range(frames))))
    (folder / "test.txt").write_text("\n".join(map(str, range(frames, frames + test))))
    return folder

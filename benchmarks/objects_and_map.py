"""What objects and fusion add to a frame, and the memory of a 500 m2 floor.

python benchmarks/objects_and_map.py [MODEL]
"""

import gc
import math
import sys
import time
from pathlib import Path

import numpy as np

from semseg_ros import Segmenter
from semseg_ros.render.room import Room, camera_pose, drive
from semseg_ros.scene.map import SemanticMap
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.warm_up import warm_up

FLOOR_AREA = 500  # m2
DRIVES = {"driving at 0.35 m/s": 150, "driving at 1.7 m/s": 30}  # frames at 30 Hz


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), 1000 * (time.perf_counter() - start)


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def time_drives(segmenter, semantic_map, where):
    for name, frames in DRIVES.items():
        times = []
        for pose in drive(frames):
            result, labelling = timed(segmenter.segment, Room().render(pose).frame)
            times.append(
                (labelling, timed(result.objects)[1], timed(semantic_map.fuse, result, pose)[1])
            )
        labelling, objects, fusion = np.mean(times, axis=0)
        print(
            f"| {where} | {name} | {labelling:.1f} | {objects:.1f} | {fusion:.1f} "
            f"| {objects + fusion:.1f} | {(objects + fusion) / labelling:.2f} |"
        )


def look_around(segmenter):
    """Results and poses that cover the room's floor, walls and ceiling."""
    poses = [
        camera_pose(x, y, 1.3, yaw, pitch)
        for x, y in ((-1.2, 0.8), (1.2, 0.8), (-1.2, -1.2))
        for yaw in np.arange(8) * math.pi / 4
        for pitch in (-0.6, 0, 0.7)
    ]
    return [(segmenter.segment(Room().render(pose).frame), pose) for pose in poses]


def main(model="3def"):
    segmenter = Segmenter.load(model)
    warm_up(StreamSettings(map_frame="map"), segmenter, print)
    print("| map | motion | segment, ms | objects | fusion | both | both / segment |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    time_drives(segmenter, SemanticMap(segmenter.classes, segmenter.colors), "one room")

    views, (length, width, _) = look_around(segmenter), Room().size
    rooms, before = math.ceil(FLOOR_AREA / (length * width)), resident_megabytes()
    building = SemanticMap(segmenter.classes, segmenter.colors)
    for index in range(rooms):
        shift = np.eye(4)
        shift[:2, 3] = index % 5 * (length + 0.2), index // 5 * (width + 0.2)
        for result, pose in views:
            building.fuse(result, shift @ pose)
    grown = resident_megabytes() - before
    time_drives(segmenter, building, f"{rooms} rooms")
    print(
        f"\n{rooms * length * width:.0f} m2 at 5 cm: {len(building):,} voxels of at most "
        f"{building.pool.capacity:,}, {len(building.objects())} objects, {grown:.0f} MB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

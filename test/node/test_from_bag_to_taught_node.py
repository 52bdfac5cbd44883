"""The way that docs/teaching.md describes."""

import itertools
import math

import pytest
from support.bags import drive_records, write_bag
from support.messages import PERIOD, START, camera_messages
from support.teaching import EXTINGUISHER, ROOM, draw_in_labelme, is_extinguisher

from semseg_ros.cli import main
from semseg_ros.render.room import camera_pose, drive
from semseg_ros.streams.config import topics

SIZE = (320, 240)


def test_a_thing_drawn_in_labelme_is_published_by_the_node(rig, tmp_path):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("vision_msgs")
    views = [ROOM.render(pose, SIZE) for pose in drive(7)[1:6]]
    bag = write_bag(tmp_path / "bag", drive_records((view.frame, view.pose) for view in views))
    folder, model = tmp_path / "frames", tmp_path / "mine.npz"
    assert main(["export", str(bag), "-o", str(folder)]) == 0
    for image in sorted(folder.glob("rgb/*.png"))[1:]:
        draw_in_labelme(image, is_extinguisher(views[int(image.stem)]), "extinguisher")
    assert main(["teach", "dino40", str(folder), "-o", str(model)]) == 0

    view = ROOM.render(camera_pose(x=-1.3, y=0.9, height=1, yaw=-0.35), SIZE)
    stamps = itertools.count(START, PERIOD)
    classes = rig.listen(topics.LABEL_INFO, "vision_msgs/LabelInfo", latched=True)
    objects = rig.listen(topics.OBJECTS, "vision_msgs/Detection3DArray")
    rig.start(model=model)
    rig.until(
        lambda: classes and objects, lambda: rig.send(camera_messages(view.frame, next(stamps)))
    )

    assert classes[0].class_map[-1].class_name == "extinguisher"
    (found,) = (
        found
        for found in objects[0].detections
        if found.results[0].hypothesis.class_id == "extinguisher"
    )
    assert found.results[1].hypothesis.class_id == "on:floor"
    position = found.bbox.center.position
    in_room = view.pose[:3] @ (position.x, position.y, position.z, 1)
    assert math.dist(in_room, EXTINGUISHER.center) < 0.15

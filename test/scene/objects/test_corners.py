import pytest
from support.counters import ARMS, counter, covers_the_aisle

from semseg_ros.render import furniture
from semseg_ros.render.room import Room, camera_pose


def objects_in(piece, pose):
    view = Room([piece], (8, 8, 2.6)).render(pose, (320, 240))
    return [found.transformed(pose) for found in view.truth().objects()]


@pytest.mark.parametrize("shape", ARMS)
@pytest.mark.parametrize("name", ["furniture", "table"])
@pytest.mark.parametrize(("height", "yaw"), [(0.5, 0), (1.4, 0), (0.5, -0.2), (1.4, 0.2)])
def test_a_bent_counter_gets_a_box_for_each_arm(shape, name, height, yaw):
    piece = counter(shape, name, yaw)
    objects = objects_in(piece, camera_pose(-3, 0, height, pitch=0.1))
    assert not covers_the_aisle(piece, objects)
    assert len(objects) == len(ARMS[shape])


@pytest.mark.parametrize("height", [0.4, 1.4])
@pytest.mark.parametrize("yaw", [0, 0.4, 0.8])
def test_the_two_faces_of_a_solid_block_stay_one_box(height, yaw):
    block = furniture.box(0.8, 0, yaw=yaw, size=(1.6, 2, 0.9))
    assert len(objects_in(block, camera_pose(-3, 0, height, pitch=0.1))) == 1

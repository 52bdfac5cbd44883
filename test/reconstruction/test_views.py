import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.rooms import random_room
from support.scans import room_scan

from semseg_ros.reconstruction.overview import find_overview
from semseg_ros.reconstruction.rendering import CAMERA, pixels_of, render
from semseg_ros.reconstruction.surfels import SurfacePatches, Surfels
from semseg_ros.reconstruction.up import find_floor, likely_ups
from semseg_ros.reconstruction.views import choose_views
from semseg_ros.render.room import camera_pose

ROOM = random_room(50)[0]


def thinned(points, rgb):
    surfels, _ = Surfels.of(points.astype(np.float32), rgb, threads=1)
    return surfels, SurfacePatches.of(surfels, threads=1)


@pytest.fixture(scope="module")
def scan():
    return thinned(*room_scan(ROOM, (64, 48))[:2])


@pytest.mark.parametrize("seed", range(4))
def test_up_is_found_however_a_room_is_turned(scan, seed):
    turn = Rotation.random(random_state=seed).as_matrix().astype(np.float32)
    _, up = likely_ups(scan[1].rotated(turn))[0]
    assert up @ turn == pytest.approx((0, 0, 1), abs=0.01)


def test_views_are_taken_from_inside_and_show_nearly_everything(scan):
    surfels, patches = scan
    assert find_floor(patches).z == pytest.approx(0, abs=0.01)
    poses = list(choose_views(patches, 0))
    assert (abs(np.array(poses)[:, :2, 3]) < np.array(ROOM.size[:2]) / 2).all()
    seen = [pixels_of(surfels, pose, render(surfels, pose, 0).depth) >= 0 for pose in poses[:30]]
    assert np.any(seen, axis=0).mean() > 0.85


def test_a_scan_from_one_place_is_viewed_from_there_but_a_closed_room_has_no_overview(scan):
    pose = camera_pose(-2.2, 1, 1.1, yaw=-0.4, pitch=0.3)
    frame = ROOM.render(pose, (320, 240)).frame
    points = frame.points().reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]
    overview = find_overview(thinned(points, frame.rgb.reshape(-1, 3))[0])
    assert overview.pose == pytest.approx(pose, abs=0.25)
    assert find_overview(scan[0]) is None


def test_a_rendered_view_is_like_the_cameras(scan):
    pose = camera_pose(-2, 0, 1.35)
    drawn, true = render(scan[0], pose, 0), ROOM.render(pose, camera=CAMERA).frame
    assert np.median(abs(drawn.depth - true.depth)) < 0.01
    assert np.median(abs(drawn.rgb.astype(int) - true.rgb)) < 5


@pytest.mark.bounds
@settings(max_examples=8)
@given(st.integers(0, 99), st.sampled_from([0.05, 1, 4]), st.sampled_from([0, 1]))
def test_any_points_give_sound_views(seed, spread, thickness):
    random = np.random.default_rng(seed)
    points = random.normal(size=(300, 3)) * (spread, spread, spread * thickness)
    surfels, patches = thinned(points, random.integers(0, 256, (300, 3), np.uint8))
    assert all(np.isfinite(odds) for odds, _ in likely_ups(patches))
    pose = next(choose_views(patches, -1, spacing=1.5), camera_pose())
    depth = render(surfels, pose, -1).depth
    pixels = pixels_of(surfels, pose, depth)
    assert (depth.ravel()[pixels[pixels >= 0]] > 0).all()

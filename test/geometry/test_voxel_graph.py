import numpy as np
import pytest
from support.scenes import plain, plane_depth

from semseg_ros import Camera, Frame, Segmenter
from semseg_ros.geometry.depth_filter import bilateral_filter, pool_cells
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.render.room import Room, camera_pose


def test_the_bilateral_filter_is_its_weighted_mean():
    rng = np.random.default_rng(0)
    inverse_depth = np.pad(rng.uniform(0.48, 0.52, (6, 7)) * (rng.random((6, 7)) > 0.2), 2)
    expected = np.zeros_like(inverse_depth)
    spatial = 1 / (1 + np.square(np.mgrid[-2:3, -2:3]).sum(axis=0))
    for v, u in np.argwhere(inverse_depth):
        window, center = inverse_depth[v - 2 : v + 3, u - 2 : u + 3], inverse_depth[v, u]
        weights = spatial * np.maximum(1 - ((window - center) / (0.03 * center + 0.005)) ** 2, 0)
        expected[v, u] = np.average(window, weights=weights)
    assert bilateral_filter(inverse_depth.astype(np.float32)) == pytest.approx(expected, abs=1e-5)


def test_a_cell_on_an_edge_takes_its_larger_side():
    depth = np.tile(np.float32([1, 1, 1, 4, 0, 0, 0, 2, 0, 0, 0, 0]), (4, 1))
    assert pool_cells(depth)[2, 2:-2] == pytest.approx([1, 0.5, 0])


@pytest.mark.parametrize(("normal", "distance"), [((0.6, 0, -0.8), 2), ((0, -1, 0), 0.4)])
def test_a_plane_is_one_linked_surface_with_its_normal(normal, distance):
    voxels = build_voxel_graph(plain(plane_depth(normal, distance)))
    near = voxels.inverse_depth > 0.25
    assert np.percentile(voxels.normals[near] @ normal, 5) > 0.995
    assert np.percentile(np.abs(voxels.points[near] @ normal + distance), 95) < 0.01
    assert voxels.down[near].mean() > 0.97


@pytest.mark.parametrize("height", [0.08, 0.1, 0.15])
def test_a_low_camera_sees_a_linked_floor(height):
    voxels = build_voxel_graph(plain(plane_depth((0, -1, 0), height)))
    inverse_depth = voxels.inverse_depth.reshape(voxels.shape)[:-4]  # The last rows end the image.
    assert voxels.down.reshape(voxels.shape)[:-4][inverse_depth > 1 / 3].all()

    view, segmenter = Room([]).render(camera_pose(height=height, pitch=0)), Segmenter.load()
    floor = segmenter.classes.index("floor")
    assert (segmenter.segment(view.frame).labels[view.labels == floor] == floor).mean() > 0.98


def test_filtering_calms_noise_and_keeps_a_step():
    depth = np.full((480, 640), 2.0)
    depth[:, 322:] = 2.5
    voxels = build_voxel_graph(plain(depth + np.random.default_rng(0).normal(0, 0.01, depth.shape)))
    z = voxels.points[voxels.occupied(), 2]
    assert np.minimum(abs(z - 2), abs(z - 2.5)).max() < 0.01
    assert (voxels.right.reshape(voxels.shape)[2:-2, 2:-3].sum(axis=1) == 158).all()
    # The step cuts through cells, yet each pixel finds its own side.
    far = (voxels.points[:, 2] > 2.25).astype(np.int32)
    assert (voxels.to_pixels(far, depth.astype(np.float32)) == (depth > 2.25)).all()


def test_voxels_hold_cielab():
    red = np.full((8, 8, 3), (255, 0, 0), np.uint8)
    voxels = build_voxel_graph(Frame(red, np.ones((8, 8)), Camera(525, 525, 4, 4)))
    assert voxels.lab[voxels.occupied()[0]] == pytest.approx([53.2, 80.1, 67.2], abs=1)


@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_voxels_have_one_angular_size(scale):
    camera = Camera(525 * scale, 525 * scale, 320 * scale, 240 * scale)
    voxels = build_voxel_graph(plain(np.ones((int(480 * scale), int(640 * scale))), camera))
    assert len(voxels.occupied()) == 160 * 120


def test_cells_are_numbered_as_a_dictionary_would():
    points = np.random.default_rng(0).uniform(-3, 3, (2000, 3)).astype(np.float32)
    numbers = {}
    expected = [numbers.setdefault(tuple(np.floor(2 * p)), len(numbers)) for p in points]
    cells, count = number_cells(points, 0.5)
    assert (cells.tolist(), count) == (expected, len(numbers))

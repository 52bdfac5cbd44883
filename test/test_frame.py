import numpy as np
import pytest
from support.scenes import VGA, plain

from semseg_ros import Camera, Frame, Ground, SemsegError

RGB, DEPTH = np.zeros((4, 6, 3), np.uint8), np.ones((4, 6))


def test_points_follow_the_pinhole_model():
    points = plain(np.full((480, 640), 2.0)).points(stride=2)
    assert points[50, 200] == pytest.approx([(400 - 319.5) / 262.5, (100 - 239.5) / 262.5, 2])


@pytest.mark.parametrize("junk", [0, 65.535, np.nan, np.inf, -np.inf, -1, 79])
def test_a_value_that_is_no_reading_gives_no_point(junk):
    depth = DEPTH.copy()
    depth[1, 2] = junk
    missing = np.isnan(plain(depth).points()).any(axis=2)
    assert np.argwhere(missing).tolist() == [[1, 2]]
    np.testing.assert_equal(depth[1, 2], junk)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Frame(RGB, 2000 * DEPTH, VGA), "2000 m.*millimetres"),
        (lambda: Frame(RGB, DEPTH / 500, VGA), "2 mm.*unit"),
        (lambda: Frame(RGB, DEPTH.astype(np.uint16), VGA), "uint16.*metres"),
        (lambda: Frame(RGB / 255, DEPTH, VGA), "float64.*uint8"),
        (lambda: Frame(RGB, DEPTH[:2], VGA), "6x4.*6x2"),
        (lambda: Frame(RGB[:0], DEPTH[:0], VGA), "6x0"),
        (lambda: Frame(RGB, np.broadcast_to(1.0, (5000, 5000)), VGA), "16 megapixels"),
        (lambda: Frame(RGB, DEPTH, VGA, camera_height=135), "135.*metres"),
        (lambda: Camera(0, 0, 0, 0), "intrinsics"),
        (lambda: Camera(np.nan, 525, 320, 240), "nan"),
        (lambda: Ground((0, 0, 0), 1), "up is"),
        (lambda: Ground((0, -1, 0), np.nan), "height is nan"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(SemsegError, match=cause):
        make()


@pytest.mark.parametrize("up", [(0, -1, 0), (0, 0, -1), (1, 0, 0), (0.1, -0.8, -0.5)])
def test_the_level_frame_is_a_rotation_with_z_up(up):
    ground = Ground(up, 1)
    assert np.linalg.det(ground.rotation()) == pytest.approx(1, abs=1e-5)
    assert ground.rotation() @ ground.up == pytest.approx([0, 0, 1], abs=1e-6)

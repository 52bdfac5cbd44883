import cv2
import numpy as np
import pytest
from support.scenes import VGA, plain, plane_depth, rendered_features

from semseg_ros import Camera, Frame, Ground
from semseg_ros.features import layout, pairwise, texture, unary
from semseg_ros.features.appearance import Patches
from semseg_ros.features.context import class_context, context_names, neighbor_vote
from semseg_ros.features.extraction import FEATURE_GROUPS
from semseg_ros.features.offset import box_means
from semseg_ros.features.region_statistics import RegionStatistics
from semseg_ros.features.surroundings import surrounding_features
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.render import room as rendering
from semseg_ros.segments.hierarchy import SegmentSettings, build_segments

LEVEL = Ground((0, -1, 0), 1.0)
PLANES = SegmentSettings(merge={"threshold": 0.03})


def room_of(frame, ground=LEVEL, settings=PLANES):
    voxels = build_voxel_graph(frame)
    return RegionStatistics(voxels, build_segments(voxels, settings), ground)


def region_at(room, row, column):
    return room.segments.of_voxel[(row // 4 + 2) * room.voxels.width + column // 4 + 2]


@pytest.fixture(scope="module")
def furnished():
    view = rendering.Room().render()
    return room_of(view.frame, view.ground, SegmentSettings(parents=[{}]))


@pytest.fixture(scope="module")
def board():
    """A board 0.8 m wide and 0.4 m high at 2.1 m, before a wall at 3 m. Then the two regions."""
    depth = np.full((480, 640), 3.0)
    depth[140:240, 220:420] = 2.1
    room = room_of(plain(depth))
    return room, region_at(room, 200, 320), region_at(room, 400, 100)


def test_region_statistics_match_numpy(furnished):
    room, levels = furnished, furnished.segments.levels
    for level in (0, 1):
        region = levels[40, level]
        inside = np.isin(room.segments.of_voxel, np.flatnonzero(levels[:, level] == region))
        points = room.points[inside].astype(float)
        assert room.center[:, region] == pytest.approx(points.mean(axis=0), abs=1e-4)
        assert room.top[region] == pytest.approx(points[:, 2].max(), abs=0.01)
        assert room.lab_deviation[:, region] == pytest.approx(
            room.voxels.lab[inside].std(axis=0), abs=0.01
        )
        eigenvalues = np.linalg.eigvalsh(np.cov(points.T, bias=True))
        assert room.eigenvalues[:, region] == pytest.approx(eigenvalues, abs=1e-5)


def test_a_board_has_its_size_height_and_tilt(board):
    room, front, _ = board
    values = unary.box(room) | unary.height(room) | unary.tilt(room)
    sizes = [np.exp(values[f"box {side}"][front]) - 0.02 for side in ("length", "depth", "height")]
    assert sizes == pytest.approx([0.8, 0, 0.4], abs=0.025)
    assert [values["bottom"][front], values["top"][front]] == pytest.approx([1, 1.4], abs=0.02)
    assert values["tilt"][front] == pytest.approx(np.pi / 2, abs=0.01)


def test_layout_tells_a_board_from_the_wall_behind_it(board):
    room, front, wall = board
    cues, edges = layout.layout(room), layout.outline(room)["depth edges"]
    assert cues["behind the plane"][0, [front, wall]] ** 2 == pytest.approx([0.9, 0], abs=0.03)
    assert cues["gap to the column's end"][:, front] ** 2 == pytest.approx([0.9, 0.9], abs=0.03)
    assert cues["floor plan"][:3, front] == pytest.approx([1.4, 1, 0], abs=0.02)
    assert (edges[[0, 3, 6], front] > 0).all()
    assert not edges[[0, 3, 6], wall].any()
    assert (edges[[1, 4, 7], wall] > 0).all()


def test_a_floor_meets_a_wall_in_a_concave_joint():
    floor = plane_depth((0, -1, 0), 1)
    room = room_of(plain(np.where((floor > 0) & (floor < 3), floor, 3)))
    joints = layout.outline(room)["joints"][:, region_at(room, 100, 320)]
    assert joints.argmax() == 8  # Concave, and below.


@pytest.mark.parametrize(("axis", "direction"), [(1, 1), (0, 2)])
def test_stripes_show_their_direction(axis, direction):
    stripes = (100 + 50 * (np.indices((480, 640))[axis] // 4 % 2)).astype(np.uint8)
    room = room_of(Frame(np.dstack([stripes] * 3), np.full((480, 640), 2.0), VGA))
    assert (texture.texture(room)["gradient direction"].argmax(axis=0) == direction).all()


def test_a_plain_grey_wall_has_one_texture_and_colour(board):
    room, front, _ = board
    histograms = texture.texture(room) | texture.color_histogram(room)
    assert [rows[:, front].argmax() for rows in histograms.values()] == [0, 0, 0, 3, 0]
    assert [rows[:, front].max() for rows in histograms.values()] == pytest.approx([1] * 5)


def test_box_means_match_slicing(board):
    voxels = board[0].voxels
    channels = np.random.default_rng(0).random((len(voxels.inverse_depth), 2), np.float32)
    boxes = np.float32([[0.3, -0.2, 0.11, 0.21, 1], [50, 0, 0.1, 0.1, 0]])
    means = box_means(voxels, channels, np.float32([[0, 0, 2]]), boxes)
    scale, grid = voxels.camera.fx / 2, channels.reshape(*voxels.shape, 2)

    def mean(right, down, width, height, channel):
        u, v = 82 + right * scale, 62 + down * scale
        rows = slice(int(v - height * scale), int(v + height * scale) + 1)
        return grid[rows, int(u - width * scale) : int(u + width * scale) + 1, int(channel)].mean()

    # The second box is outside the image, so it falls back on the centre.
    assert means[0] == pytest.approx([mean(*boxes[0]), mean(0, 0, 0.1, 0.1, 0)], abs=1e-3)


def test_pairs_hold_signed_distances_and_angles(board):
    room, front, wall = board
    pairs = pairwise.relate_segments(room)
    for segment, other, sign in ((front, wall, -1), (wall, front, 1)):
        assert pairs.neighbors[segment].tolist() == [other] + [segment] * 31
        steps = pairs.relations[segment, :, 0] - 128.0
        assert steps[:2] / pairwise.STEPS_PER_METER == pytest.approx(
            [0.9 * sign, -0.9 * sign], abs=0.02
        )
        assert steps[3:] / pairwise.STEPS_PER_RADIAN == pytest.approx([0, 0, np.pi / 2], abs=0.03)
        assert not pairs.relations[segment, :, 1:].any()


def test_neighbours_are_distinct_and_within_reach(furnished):
    centers = furnished.center.T
    for segment, row in enumerate(pairwise.relate_segments(furnished).neighbors):
        others = row[row != segment]
        distances = np.linalg.norm(centers[: furnished.segments.count] - centers[segment], axis=1)
        assert (distances[others] <= 1.001).all()
        assert len(set(others)) == pytest.approx(min((distances <= 1).sum() - 1, 32), abs=1)


def test_pooled_patches_are_the_mean_of_the_upsampled_ones(furnished):
    voxels, segments = furnished.voxels, furnished.segments
    features = np.random.default_rng(0).random((17, 23, 4), np.float32)
    patches = Patches(features, ((0.1, 1), (0.05, 0.9)))
    expected = patches.interpolate(features.reshape(-1, 4), voxels)[segments.of_voxel == 7]
    assert patches.pool(voxels, segments)[7] == pytest.approx(expected.mean(axis=0), abs=1e-4)


@pytest.mark.parametrize(("margin", "first"), [(0, 0), (32, 0.05), (200, 0.1)])
def test_patches_skip_a_margin_without_depth_and_stay_in_place(margin, first):
    class Thumbnail:
        def features(self, rgb):
            return cv2.resize(rgb.astype(np.float32), (21, 16), interpolation=cv2.INTER_AREA)

    rows, columns = np.mgrid[:480, :640]
    rgb = np.dstack([rows // 2, columns // 3, rows * 0]).astype(np.uint8)
    frame = Frame(rgb, 2.0 * (columns >= margin), Camera(525, 525, 320, 240))
    patches, voxels = Patches.of(frame, Thumbnail()), build_voxel_graph(frame)
    assert patches.spans == ((0, 1), (first, 1))
    cells = patches.interpolate(patches.features.reshape(-1, 3), voxels)
    pixels = cells[voxels.to_pixels(np.arange(len(cells), dtype=np.int32), frame.depth)]
    assert np.abs(pixels - rgb)[20:-20, margin + 20 : -20].max() < 2


def test_smoothing_mends_a_stray_segment_and_changes_only_those_that_touch_it():
    segments = rendered_features().segments
    means, edges = segments.means, segments.edges
    links = np.bincount(edges[:, :2].ravel(), edges[:, 2].repeat(2), segments.count)
    stray = (links / means[:, -1]).argmax()
    probabilities = np.tile(np.float32([0.9, 0.1]), (segments.count, 1))
    probabilities[stray] = 0.4, 0.6
    result = neighbor_vote(segments, probabilities)
    assert not result.argmax(axis=1).any()
    touching = edges[(edges[:, :2] == stray).any(axis=1), :2]
    assert set(np.flatnonzero(result[:, 1] > 0.10001)) == set(touching.ravel())


def test_class_context_is_a_weighted_mean_of_probabilities():
    features = rendered_features(parents=[{}])
    segments, own = features.segments, 60
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], segments.count).astype(np.float32)
    rows = class_context(features, probabilities)[own].reshape(-1, 3) ** 2
    context = dict(zip(context_names(2), rows, strict=True))
    offsets, sizes = features.centers - features.centers[own], segments.means[:, -1]
    weights = {
        "frame": 1,
        "parent 1": segments.levels[:, 1] == segments.levels[own, 1],
        "within 0.8 m": np.maximum(1 - np.square(offsets).sum(axis=1) / 0.64, 0),
    }
    for name, weight in weights.items():
        assert context[name] == pytest.approx(
            np.average(probabilities, 0, weight * sizes), abs=1e-3
        )


@pytest.mark.parametrize(
    ("groups", "count"),
    [
        (["spectral", "tilt", "height", "centroid", "colour"], 14),
        (["colour", "tilt", "height", "box"], 18),
        (list(FEATURE_GROUPS), 129),
    ],
)
def test_feature_counts(groups, count):
    features = rendered_features(groups)
    assert features.values.shape[1] == len(features.names) == count
    assert np.isfinite(features.values).all()


def test_the_parent_vote_draws_each_segment_towards_its_last_parent():
    features = rendered_features(parents=[{"threshold": 0.1}])
    segments, parents = features.segments, features.segments.levels[:, -1]
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], segments.count).astype(np.float32)
    inputs = ClassifierInput(features, probabilities)
    none, half, whole = (inputs.voted(Recipe(parent_vote=share)) for share in (0, 0.5, 1))
    assert none == pytest.approx(neighbor_vote(segments, probabilities))
    members = parents == np.bincount(parents).argmax()
    assert members.sum() > 5
    mean = np.average(probabilities[members], axis=0, weights=segments.sizes[members])
    assert np.abs(whole[members] - mean).max() < 1e-5
    assert half == pytest.approx((none + whole) / 2, abs=1e-6)


def test_surroundings_are_the_means_around_above_and_below():
    # A seat, its backrest, the floor under it, and a wall far away.
    centers = np.float32([[0, 0, 0.45], [0, 0, 0.85], [0, 0, 0], [3, 0, 1]])
    means = surrounding_features(np.eye(4, dtype=np.float32), centers, np.full(4, 95, np.float32))
    around, above, below = means.reshape(3, 4, 4)
    weights = np.array([1, 1 - 0.4**2 / 0.64, 1 - 0.45**2 / 0.64, 0])
    assert around[0] == pytest.approx(weights / weights.sum(), abs=1e-5)
    assert above[0] == pytest.approx([0.05, 0.95, 0, 0], abs=1e-5)
    assert below[0] == pytest.approx([0.05, 0, 0.95, 0], abs=1e-5)
    assert around[3].tolist() == above[3].tolist() == pytest.approx([0, 0, 0, 1])

from collections import Counter

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from support.scenes import plain

from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.render.room import Room
from semseg_ros.segments.hierarchy import SegmentSettings, build_segments
from semseg_ros.segments.merging import MergeSettings, merge_segments
from semseg_ros.segments.regions import LAB, NORMAL, POINT, adopt_outliers, pool_blocks

METHODS = {
    "metric": {},
    "projective": {"supervoxels": {"seed_size": 0.07, "projective": True, "refinements": 0}},
    "merged": {"merge": {"threshold": 0.03}},
    "slic": {"slic": {}},
}


@pytest.fixture(scope="module")
def view():
    return Room().render()


@pytest.fixture(scope="module")
def voxels(view):
    return build_voxel_graph(view.frame)


@pytest.fixture(scope="module", params=METHODS)
def segments(request, voxels):
    return build_segments(voxels, SegmentSettings(**METHODS[request.param]))


def links(voxels):
    right, down = np.flatnonzero(voxels.right), np.flatnonzero(voxels.down)
    return np.r_[right, down], np.r_[right + 1, down + voxels.width]


def test_each_segment_is_connected(voxels, segments):
    a, b = links(voxels)
    inside = segments.of_voxel[a] == segments.of_voxel[b]
    graph = coo_matrix((inside[inside], (a[inside], b[inside])), (len(voxels.inverse_depth),) * 2)
    parts = connected_components(graph, directed=False)[1]
    assert len(set(parts[segments.of_voxel >= 0])) == segments.count > 10


def test_segments_cover_the_frame_and_keep_to_objects(view, voxels, segments):
    of_voxel = adopt_outliers(segments.of_voxel, voxels.inverse_depth, voxels.width)
    rows = voxels.to_pixels(of_voxel, view.frame.depth)
    seen = view.frame.depth > 0
    assert (rows[seen] >= 0).all()
    votes = np.zeros((segments.count, 256))
    np.add.at(votes, (rows[seen], view.labels[seen]), 1)
    assert votes.max(axis=1).sum() / seen.sum() > 0.95


def test_means_and_edges_match_plain_counting(voxels, segments):
    members = segments.of_voxel == 3
    table = np.hstack([voxels.points, voxels.normals, voxels.lab])[members]
    assert segments.means[3] == pytest.approx([*table.mean(axis=0), members.sum()], abs=0.01)
    ends = np.sort([segments.of_voxel[end] for end in links(voxels)], axis=0).T
    expected = Counter((a, b) for a, b in ends.tolist() if 0 <= a < b)
    assert {(a, b): count for a, b, count in segments.edges.tolist()} == expected


def test_metric_supervoxels_have_the_seed_size():
    wall = build_voxel_graph(plain(np.full((480, 640), 2.0)))
    area = 640 * 480 * (2 / 525) ** 2
    assert build_segments(wall, SegmentSettings()).count == pytest.approx(area / 0.09, rel=0.4)


def row_of_patches(*changes):
    means = np.float32([[0.1 * i, 0, 2, 0, 0, -1, 50, 0, 0, 10] for i in range(len(changes))])
    for row, change in zip(means, changes, strict=True):
        for column, value in change.items():
            row[column] = value
    return means, np.int32([[i, i + 1, 1] for i in range(len(changes) - 1)])


@pytest.mark.parametrize(
    ("change", "cost"),
    [
        ({LAB: 80}, 0.3),
        ({POINT + 2: 2.3}, 0.3),
        ({NORMAL + 1: 0.8, NORMAL + 2: -0.6}, 0.4),
        ({LAB + 1: 40}, 0.4 / 1.9),
    ],
    ids=["lightness", "plane", "normal", "chroma"],
)
def test_two_segments_merge_up_to_their_cost(change, cost):
    counts = [
        merge_segments(*row_of_patches({}, change), MergeSettings(threshold=cost / 3 + margin))[1]
        for margin in (-0.001, 0.001)
    ]
    assert counts == [2, 1]


def test_regional_merging_ends_a_slow_drift():
    drift = row_of_patches(*({LAB: 10 * i} for i in range(10)))
    assert merge_segments(*drift, MergeSettings(regional=False))[1] == 1
    assert merge_segments(*drift, MergeSettings())[1] > 2


def test_shattered_depth_gives_a_bounded_number_of_segments():
    rows, columns = np.indices((480, 640)) // 8
    voxels = build_voxel_graph(plain(0.5 + (rows + columns) % 2))
    segments = build_segments(voxels, SegmentSettings())
    assert segments.count == segments.of_voxel.max() + 1 == 2000


@pytest.mark.bounds
@pytest.mark.parametrize("side", [1, 2, 3, 8])
def test_a_piece_is_all_of_one_segment_in_one_square(side):
    segments = np.random.default_rng(side).integers(-1, 3, (7, 11), dtype=np.int32).ravel()
    pieces, first_voxels = pool_blocks(segments, 11, side)
    rows, columns = np.divmod(np.arange(segments.size), 11)
    keys = list(zip(rows // side, columns // side, segments, strict=True))
    for voxel, piece in enumerate(pieces):
        if segments[voxel] < 0:
            assert piece == -1
        else:
            assert first_voxels[piece] == keys.index(keys[voxel])
    assert len(first_voxels) == pieces.max() + 1 == len({key for key in keys if key[2] >= 0})

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.scene.map.voxel_pool import ANY_OWNER, NO_SLOT, VoxelContents, VoxelPool


@pytest.mark.bounds
@given(st.integers(0, 999))
def test_the_pool_behaves_like_a_dictionary_of_cells(seed):
    random, pool, model = np.random.default_rng(seed), VoxelPool(0.25, 1, 8000), {}
    for _ in range(8):
        points = random.uniform(-1.5, 1.5, (40, 3)).astype(np.float32)
        slots = pool.find_or_add(points, np.ones(40, bool))
        for cell, slot in zip(map(tuple, np.floor(points / 0.25)), slots, strict=True):
            if cell in model or len(model) < pool.capacity:
                assert model.setdefault(cell, slot) == slot != NO_SLOT
            else:
                assert slot == NO_SLOT
        gone = [cell for cell in model if random.random() < 0.15]
        pool.remove(np.array([model.pop(cell) for cell in gone]))
        assert sorted(model.values()) == pool.slots().tolist()
        assert len(pool) == len(model)
        found, _ = pool.within(np.zeros((1, 3)), np.full((1, 3), 2.0), np.array([ANY_OWNER]))
        assert sorted(found) == sorted(slot for cell, slot in model.items() if min(cell) >= 0)


def restored(points):
    count, pool = len(points), VoxelPool(0.25, 1, 8000)
    pool.restore(
        VoxelContents(
            points=points,
            probabilities=np.ones((count, 1), np.float32),
            votes=np.ones(count, np.uint8),
            level=np.zeros(count, bool),
            owners=np.zeros(count, np.int32),
        )
    )
    return pool


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_a_voxel_that_rounded_into_the_next_cell_is_restored_to_its_own(order):
    points = np.float32([[0.1, 0.1, 0.25], [0.1, 0.1, 0.3]])[order]
    pool = restored(points)
    cell_middles = np.float32([[0.1, 0.1, 0.1], [0.1, 0.1, 0.4]])[order]
    assert pool.find_or_add(cell_middles, np.ones(2, bool)).tolist() == [1, 2]
    assert np.array_equal(pool.contents().points, points)


@pytest.mark.bounds
def test_more_voxels_than_free_cells_are_all_restored_and_can_be_removed():
    points = np.random.default_rng(0).uniform(0, 0.25, (40, 3)).astype(np.float32)
    pool = restored(points)
    assert np.array_equal(pool.contents().points, points)
    everywhere = np.full((1, 3), -1.0), np.full((1, 3), 1.0), np.array([ANY_OWNER])
    assert len(pool.within(*everywhere)[0]) == 40
    pool.remove(pool.slots())
    assert len(pool) == len(pool.within(*everywhere)[0]) == 0

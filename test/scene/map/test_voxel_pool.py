import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.scene.map.voxel_pool import VoxelPool


@pytest.mark.bounds
@given(st.integers(0, 999))
def test_the_pool_behaves_like_a_dictionary_of_cells(seed):
    random, pool, model = np.random.default_rng(seed), VoxelPool(0.25, 1, 8000), {}
    for _ in range(8):
        points = random.uniform(-1.5, 1.5, (40, 3)).astype(np.float32)
        slots = pool.find_or_add(points, np.ones(40, bool))
        for cell, slot in zip(map(tuple, np.floor(points / 0.25)), slots, strict=True):
            if cell in model or len(model) < pool.capacity:
                assert model.setdefault(cell, slot) == slot != 0
            else:
                assert slot == 0
        gone = [cell for cell in model if random.random() < 0.15]
        pool.remove(np.array([model.pop(cell) for cell in gone]))
        assert sorted(model.values()) == pool.slots().tolist()
        assert len(pool) == len(model)
        found, _ = pool.within(np.zeros((1, 3)), np.full((1, 3), 2.0), np.array([-1]))
        assert sorted(found) == sorted(slot for cell, slot in model.items() if min(cell) >= 0)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.messages.cdr import SOME_POINTS, new, serialize, serialize_with_points
from semseg_ros.messages.geometry_msgs import vector


@given(st.lists(st.tuples(st.text(max_size=9), st.integers(1, 300)), max_size=4))
def test_points_from_arrays_have_the_bytes_of_points_one_by_one(markers):
    rng = np.random.default_rng(0)
    lists = [rng.normal(size=(count, 3)).astype(np.float32) for _, count in markers]

    def array(points):
        found = [
            new("visualization_msgs/Marker", ns=name, text=name, points=points(own))
            for (name, _), own in zip(markers, lists, strict=True)
        ]
        return new("visualization_msgs/MarkerArray", markers=found)

    expected = serialize(array(lambda own: [vector("Point", point) for point in own]))
    assert serialize_with_points(array(lambda _: SOME_POINTS), lists) == expected

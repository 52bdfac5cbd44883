import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

graph = pytest.importorskip("semseg_ros.features.backbone.onnx_graph")


@given(arrays(float, (8, 3), elements=st.floats(-100, 100)))
def test_quantised_weights_are_near_and_cannot_saturate_16_bits(matrix):
    integers, scales = graph.quantize(matrix)
    assert (np.abs(integers * scales - matrix) <= 0.501 * scales).all()
    pairs = integers.astype(int).reshape(4, 2, 3)
    assert 255 * np.abs(pairs.sum(axis=1)).max() < 2**15


def test_the_largest_inputs_do_not_saturate_on_this_cpu(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from onnxruntime import InferenceSession

    matrix = np.random.default_rng(0).uniform(-1, 1, (384, 64))
    model = graph.OnnxGraph()
    output = model.linear("x", matrix, None, int8=True)
    session = InferenceSession(model.serialize({"x": (8, 384)}, {output: (8, 64)}))
    (found,) = session.run(None, {"x": np.ones((8, 384), np.float32)})
    integers, scales = graph.quantize(matrix)
    np.testing.assert_allclose(found[0], integers.sum(axis=0) * scales, atol=1e-4)

"""Starting onnxruntime on a graph that is built once and kept on disk."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress

import onnxruntime
from platformdirs import user_cache_path

from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError
from semseg_ros.features.backbone import dinov2
from semseg_ros.features.backbone.weights import Weights

GRAPH_VERSION = 1  # Raise it with any change to what `dinov2.build` writes.
# How long idle threads spin: enough to stay awake from one operator to the next. Longer spins
# slow a run by up to a half when other programs want the cores.
SPIN_MICROSECONDS = "20"
_FIRST_RELEASE_WITH_SPIN_LIMIT = (1, 26)


def start(
    weights: Weights, taps: Sequence[int], int8: bool, threads: int
) -> onnxruntime.InferenceSession:
    """A session whose threads sleep between runs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Older releases, which are all that Python 3.10 has, would ignore the limit and spin on.
    release = tuple(map(int, onnxruntime.__version__.split(".")[:2]))
    if release >= _FIRST_RELEASE_WITH_SPIN_LIMIT:
        options.add_session_config_entry("session.intra_op.spin_duration_us", SPIN_MICROSECONDS)
    else:
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = _cached_graph(weights, taps, int8)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _cached_graph(weights: Weights, taps: Sequence[int], int8: bool) -> bytes:
    folder = user_cache_path("semseg_ros")
    precision = "int8" if int8 else "float"
    tap_list = "_".join(map(str, taps))
    stem = f"dinov2-v{GRAPH_VERSION}-{weights.sha256[:16]}-{tap_list}-{precision}"

    # A file is named after its content, so that one torn by a power cut is built again.
    def file_name(model: bytes) -> str:
        return f"{stem}-{hashlib.sha256(model).hexdigest()[:16]}.onnx"

    with suppress(OSError):
        for path in sorted(folder.glob(f"{stem}-*.onnx")):
            model = path.read_bytes()
            if path.name == file_name(model):
                return model
    model = dinov2.build(weights, taps, int8)
    try:
        with atomic_write(folder / file_name(model)) as scratch:
            scratch.write_bytes(model)
    except FileError as error:
        logging.getLogger(__name__).warning(
            "%s; each start will build the backbone anew until XDG_CACHE_HOME is writable", error
        )
    return model

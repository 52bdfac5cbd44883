"""Objects as JSON, for other programs."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from semseg_ros.common.files import atomic_write
from semseg_ros.scene.objects.scene_object import SceneObject

VERSION = 1


def write_objects(path: Path, objects: Sequence[SceneObject], frame_id: str) -> None:
    entries = [
        {
            "id": found.id,
            "name": found.name,
            "label": found.label,
            "score": _rounded(found.score),
            "center": _rounded(found.center),
            "size": _rounded(found.size),
            "quaternion": _rounded(found.quaternion),
            "support": found.support,
            "support_id": found.support_id,
            "top_height": _rounded(found.top.height) if found.top else None,
        }
        for found in objects
    ]
    content = {"objects_version": VERSION, "frame_id": frame_id, "objects": entries}
    with atomic_write(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


def _rounded(values: ArrayLike) -> object:
    return np.round(np.asarray(values, np.float64), 4).tolist()

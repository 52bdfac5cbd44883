"""What labelling tools export: LabelMe JSON, COCO JSON, and CVAT's or VOC's masks."""

from pathlib import Path

from semseg_ros.datasets.annotations import coco, labelme, voc
from semseg_ros.datasets.annotations.common import Annotations
from semseg_ros.errors import FileError

__all__ = ["Annotations", "find_annotations"]


def find_annotations(folder: Path) -> Annotations | None:
    """The one tool's export that a dataset folder holds, if any."""
    found = [export for tool in (labelme, coco, voc) if (export := tool.find(folder))]
    if len(found) > 1:
        tools = " and ".join(export.tool for export in found)
        raise FileError(f"{folder} holds labels as {tools}: move all but one kind out of it")
    return found[0] if found else None

"""A labelled frame, or a map, in words."""

from semseg_ros.render.overlay import class_shares
from semseg_ros.scene.map import SemanticMap
from semseg_ros.scene.objects.scene_object import SceneObject
from semseg_ros.scene.segmentation import Segmentation

_GROUND_SOURCES = {
    "floor": "fitted to the floor",
    "rough": "as given; no floor is in view",
    "assumed": "assumed; no floor is in view, so give --camera-height if you know it",
}


def summary(result: Segmentation) -> str:
    """The ground, each class's id and share of the image, and the objects from near to far."""
    ground, shares = result.ground, class_shares(result.labels, result.classes)
    source = _GROUND_SOURCES.get(ground.source, ground.source)
    lines = [f"ground   {ground.height:.2f} m below the camera ({source})", "classes"]
    lines += [f"  {i:3} {result.classes[i]:14} {share:6.1%}" for i, share in shares.items()]
    lines += ["objects"]
    lines += [_line(found) for found in sorted(result.objects(), key=lambda found: found.center[2])]
    return "\n".join(lines)


def map_summary(semantic_map: SemanticMap) -> str:
    """Its size, and its objects by name, each with its id."""
    objects = sorted(semantic_map.objects(), key=lambda found: (found.name, found.id))
    lines = [
        f"map      {len(semantic_map)} voxels of {semantic_map.voxel_size:g} m in the frame "
        f"{semantic_map.frame_id}, with {len(objects)} objects"
    ]
    return "\n".join(lines + [f"{found.id:6}{_line(found)}" for found in objects])


def _line(found: SceneObject) -> str:
    center = " ".join(f"{value:5.2f}" for value in found.center)
    size = " x ".join(f"{value:.2f}" for value in found.size)
    support = f", on {found.support}" if found.support else ""
    top = f", top at {found.top.height:.2f} m" if found.top else ""
    return f"  {found.name:14} {found.score:.2f}  at {center}  {size} m{support}{top}"

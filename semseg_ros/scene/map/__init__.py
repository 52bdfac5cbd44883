"""Labels fused over time in a fixed frame."""

from semseg_ros.scene.map.semantic_map import SemanticMap

__all__ = ["SemanticMap"]

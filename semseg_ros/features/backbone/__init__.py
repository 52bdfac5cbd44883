"""Pretrained appearance features: DINOv2 in onnxruntime.

Importing this package needs no optional dependency; making a `Backbone` needs the `dino` extra.
"""

from semseg_ros.features.backbone.backbone import Backbone

__all__ = ["Backbone"]

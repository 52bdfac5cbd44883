"""Labelling a whole reconstruction, as in the thesis's section 6.2.1.

surfels, patches -> up and the floor -> views -> rendering -> labelling
"""

from semseg_ros.reconstruction.labelling import LabelledScan, label_scan

__all__ = ["LabelledScan", "label_scan"]

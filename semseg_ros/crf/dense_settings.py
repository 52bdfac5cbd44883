"""The settings of the dense CRF, with all of its defaults."""

from dataclasses import astuple, dataclass

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Float32Array
from semseg_ros.common.settings import Settings
from semseg_ros.errors import SettingsError


@dataclass(frozen=True)
class Widths:
    """The kernels' standard deviations. The defaults are those of the thesis (5.2.1)."""

    smoothness_range: float = 0.2  # Metres.
    normal: float = 0.05  # Radians.
    appearance_range: float = 1.0  # Metres.
    lightness: float = 12.0  # CIELAB L.
    chroma: float = 3.0  # CIELAB a and b.

    def __post_init__(self) -> None:
        if not all(width > 0 for width in astuple(self)):
            raise SettingsError(f"the CRF has {self}: each width must be above 0")

    def features(
        self, points: Float32Array, normals: Float32Array, lab: Float32Array
    ) -> tuple[Float32Array, Float32Array]:
        """From Nx3 arrays to the 6xN features of each kernel, in units of its widths.

        The smoothness kernel's come first (equation 3.11), then the appearance kernel's (3.12).
        """
        smoothness = [self.smoothness_range] * 3 + [self.normal] * 3
        appearance = [self.appearance_range] * 3 + [self.lightness] + [self.chroma] * 2
        return _in_widths(points, normals, smoothness), _in_widths(points, lab, appearance)


class DenseCrfSettings(Settings):
    iterations: int = Field(default=3, ge=1, le=20)  # Of mean field.
    block: int = Field(default=1, ge=1, le=8)  # A segment's voxels in such a square share a node.
    smoothness_range: float = Field(default=Widths.smoothness_range, ge=0.01)
    normal: float = Field(default=Widths.normal, ge=0.01)
    appearance_range: float = Field(default=Widths.appearance_range, ge=0.01)
    lightness: float = Field(default=Widths.lightness, ge=0.1)
    chroma: float = Field(default=Widths.chroma, ge=0.1)
    # The hand-set Potts weights, where learning starts.
    smoothness_weight: float = Field(default=1.0, ge=0)
    appearance_weight: float = Field(default=1.0, ge=0)
    learning_steps: int = Field(default=10, ge=0, le=500)
    pull: float = Field(default=3e-3, ge=0)  # The L2 weight on leaving the hand-set parameters.

    def widths(self) -> Widths:
        return Widths(
            smoothness_range=self.smoothness_range,
            normal=self.normal,
            appearance_range=self.appearance_range,
            lightness=self.lightness,
            chroma=self.chroma,
        )


def _in_widths(points: Float32Array, attributes: Float32Array, widths: list[float]) -> Float32Array:
    features = np.empty((len(widths), len(points)), np.float32)
    features[:3] = points.T
    features[3:] = attributes.T
    features /= np.array(widths, np.float32)[:, None]
    return features

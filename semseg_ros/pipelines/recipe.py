"""A recipe: every setting that decides what a model is."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from semseg_ros.common.settings import Settings
from semseg_ros.crf.dense_settings import DenseCrfSettings
from semseg_ros.features.appearance import AppearanceSettings
from semseg_ros.features.extraction import FEATURE_GROUPS, GroupName
from semseg_ros.forest.growing import ForestSettings
from semseg_ros.mlp.training import MlpSettings
from semseg_ros.pipelines.augmentation import Augmentation
from semseg_ros.pipelines.second_look import SecondLookSettings
from semseg_ros.segments.hierarchy import SegmentSettings

Penalties = Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1, max_length=8)]
PipelineName = Annotated[
    Literal["entangled", "rf_crf", "stacked", "head"],
    BeforeValidator(lambda name: str(name).lower()),
]


class OffsetSettings(Settings):
    candidates: int = Field(default=3000, ge=1, le=10_000)
    keep: int = Field(default=40, ge=1, le=500)
    forest: ForestSettings = Field(default_factory=ForestSettings)


class GraphCrfSettings(Settings):
    node_penalties: Penalties = (1e-5, 1e-3)  # The best pair on the validation frames is used.
    edge_penalties: Penalties = (1e-2, 1e-1, 1.0)
    balance: float = Field(default=0.3, ge=0, le=1)


class Recipe(Settings):
    """The field names are keys of recipe files and model files, where the MLP is called `head`."""

    segments: SegmentSettings = Field(default_factory=SegmentSettings)
    features: tuple[GroupName, ...] = Field(
        default=("colour", "tilt", "height", "box"), min_length=1, max_length=len(FEATURE_GROUPS)
    )
    pipeline: PipelineName = "entangled"
    classes: str | None = None  # A column of the class table; by default the dataset's own choice.
    seed: int = Field(default=0, ge=0)
    variants: int = Field(default=4, ge=1, le=64)  # Of each training frame, itself included.
    head_variants: int = Field(default=0, ge=0, le=64)  # More of them, for the MLP alone.
    zoom: float = Field(default=1, ge=1, le=3)  # Half of the variants are magnified up to this.
    augmentation: Augmentation = Field(default_factory=Augmentation)
    rendered_rooms: int = Field(default=0, ge=0, le=8)  # For each frame, for the MLP alone.
    refit: bool = False  # After calibration, fit the classifier again on all frames.
    folds: int = Field(default=3, ge=2, le=10)
    appearance: AppearanceSettings | None = None
    appearance_levels: tuple[int, ...] = Field(default=(0,), min_length=1)  # 1 is the first parent.
    # The MLP learns from this many principal components of it, which curbs overfitting.
    appearance_components: int = Field(default=192, ge=1)
    surroundings: bool = False  # Give the MLP the features around, above and below each segment.
    head: MlpSettings | None = None
    parent_vote: float = Field(default=0, ge=0, le=1)  # The last parent's share of the MLP's vote.
    second_look: SecondLookSettings | None = None
    context: bool = False  # Give the forest the MLP's probabilities around each segment.
    blend: bool = False  # Combine a 3DEF's probabilities with the MLP's, if there is a 3DEF.
    forest: ForestSettings | None = Field(default_factory=ForestSettings)
    dense_crf: DenseCrfSettings | None = None
    offsets: OffsetSettings | None = None
    graph_crf: GraphCrfSettings = Field(default_factory=GraphCrfSettings)

    @property
    def entangled(self) -> bool:
        """Whether the forest has tests that ask about other segments."""
        return bool(self.forest and self.forest.entangled_tests)

    @model_validator(mode="after")
    def _check_stages(self) -> Recipe:
        pipeline = self.pipeline
        needs_mlp = self.appearance or self.context or self.blend or self.head_variants
        if needs_mlp and not self.head:
            raise ValueError("appearance, context, blend and head_variants need a head")
        if (self.rendered_rooms or self.surroundings) and not self.head:
            raise ValueError("rendered_rooms and surroundings need a head")
        if self.surroundings and self.appearance:
            raise ValueError("with appearance, leave out surroundings: the backbone sees them")
        if self.appearance and self.appearance_components > self.appearance.width:
            raise ValueError(f"appearance_components is over the {self.appearance.width} features")
        if self.second_look and not (self.appearance and pipeline == "head"):
            raise ValueError("second_look needs appearance and pipeline: head")
        if pipeline == "head" and (self.forest or not self.head):
            raise ValueError("pipeline: head needs a head, and forest: null")
        if not all(0 <= level <= len(self.segments.parents) for level in self.appearance_levels):
            raise ValueError("appearance_levels names a parent that is not there")
        if pipeline in ("entangled", "rf_crf") and not self.forest:
            raise ValueError("this pipeline needs a forest")
        entangled_offsets = self.offsets and self.offsets.forest.entangled_tests
        if entangled_offsets or (self.entangled and pipeline != "entangled"):
            raise ValueError("entangled_tests needs pipeline: entangled")
        if self.dense_crf and pipeline != "rf_crf":
            raise ValueError("dense_crf needs pipeline: rf_crf")
        if self.offsets and pipeline != "stacked":
            raise ValueError("offsets needs pipeline: stacked")
        return self

"""A recipe: every setting that decides what a model is."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from semseg_ros.common.settings import Settings
from semseg_ros.crf.mean_field import Widths
from semseg_ros.features.appearance import AppearanceSettings
from semseg_ros.features.backbone.weights import WIDTH
from semseg_ros.features.extraction import FrontEndSettings
from semseg_ros.forest.growing import ForestSettings
from semseg_ros.mlp.training import MlpSettings

Penalties = Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1, max_length=8)]
PipelineName = Annotated[
    Literal["entangled", "rf_crf", "stacked", "head"],
    BeforeValidator(lambda name: str(name).lower()),
]


class DenseCrfSettings(Settings):
    iterations: int = Field(default=3, ge=1, le=20)
    # Kernel widths: metres, radians, metres, CIELAB L, CIELAB a and b.
    smoothness_range: float = Field(default=Widths.smoothness_range, ge=0.01)
    normal: float = Field(default=Widths.normal, ge=0.01)
    appearance_range: float = Field(default=Widths.appearance_range, ge=0.01)
    lightness: float = Field(default=Widths.lightness, ge=0.1)
    chroma: float = Field(default=Widths.chroma, ge=0.1)
    # The hand-set Potts weights, where learning starts.
    smoothness_weight: float = Field(default=1.0, ge=0)
    appearance_weight: float = Field(default=1.0, ge=0)
    learning_steps: int = Field(default=10, ge=0, le=500)
    pull: float = Field(default=3e-3, ge=0)  # Towards the hand-set parameters.


class OffsetSettings(Settings):
    candidates: int = Field(default=3000, ge=1, le=10_000)
    keep: int = Field(default=40, ge=1, le=500)
    forest: ForestSettings = Field(default_factory=ForestSettings)


class GraphCrfSettings(Settings):
    node_penalties: Penalties = (1e-5, 1e-3)  # The best pair on the validation frames is used.
    edge_penalties: Penalties = (1e-2, 1e-1, 1.0)
    balance: float = Field(default=0.3, ge=0, le=1)


class Recipe(FrontEndSettings):
    pipeline: PipelineName = "entangled"
    classes: str | None = None  # A column of the class table; by default the dataset's own choice.
    seed: int = Field(default=0, ge=0)
    variants: int = Field(default=4, ge=1, le=64)  # Of each training frame, itself included.
    head_variants: int = Field(default=0, ge=0, le=64)  # More of them, for the head alone.
    zoom: float = Field(default=1, ge=1, le=3)  # Half of the variants are magnified up to this.
    folds: int = Field(default=3, ge=2, le=10)
    appearance: AppearanceSettings | None = None
    appearance_levels: tuple[int, ...] = Field(default=(0,), min_length=1)  # 1 is the first parent.
    # The head learns from this many principal components of it, which curbs overfitting.
    appearance_components: int = Field(default=192, ge=1, le=WIDTH)
    head: MlpSettings | None = None
    context: bool = False  # Give the forest the head's beliefs about each segment's surroundings.
    blend: bool = False  # Combine a 3DEF's probabilities with the head's.
    forest: ForestSettings | None = Field(default_factory=ForestSettings)
    dense_crf: DenseCrfSettings | None = None
    offsets: OffsetSettings | None = None
    graph_crf: GraphCrfSettings = Field(default_factory=GraphCrfSettings)

    @property
    def entangled(self) -> bool:
        return bool(self.forest and self.forest.entangled_tests)

    @model_validator(mode="after")
    def _stages_fit(self) -> Recipe:
        offset_tests = self.offsets and self.offsets.forest.entangled_tests
        needs_forest = self.pipeline in ("entangled", "rf_crf")
        faults = {
            "appearance, context, blend and head_variants need a head": not self.head
            and (self.appearance or self.context or self.blend or self.head_variants),
            "blend needs pipeline: entangled": self.blend and self.pipeline != "entangled",
            "pipeline: head needs a head, and forest: null": self.pipeline == "head"
            and (self.forest or not self.head),
            "appearance_levels names a parent that is not there": not all(
                0 <= level <= len(self.segments.parents) for level in self.appearance_levels
            ),
            "this pipeline needs a forest": needs_forest and not self.forest,
            "entangled_tests needs pipeline: entangled": offset_tests
            or (self.entangled and self.pipeline != "entangled"),
            "dense_crf needs pipeline: rf_crf": self.dense_crf and self.pipeline != "rf_crf",
            "offsets needs pipeline: stacked": self.offsets and self.pipeline != "stacked",
        }
        for fault, present in faults.items():
            if present:
                raise ValueError(fault)
        return self

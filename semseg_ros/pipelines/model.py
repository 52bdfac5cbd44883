"""A trained model: its card, its head and its classifier."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from semseg_ros.common.settings import Settings
from semseg_ros.errors import ModelError, SettingsError
from semseg_ros.pipelines.classifier import Classifier
from semseg_ros.pipelines.classifier_input import input_names
from semseg_ros.pipelines.entangled import Entangled
from semseg_ros.pipelines.mlp_only import MlpOnly
from semseg_ros.pipelines.mlp_stage import SegmentMlp
from semseg_ros.pipelines.model_files import read_model, write_model
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.rf_crf import RfCrf
from semseg_ros.pipelines.stacked import Stacked, stacked_input_names

PIPELINES: dict[str, type[Classifier]] = {
    "entangled": Entangled,
    "rf_crf": RfCrf,
    "stacked": Stacked,
    "head": MlpOnly,
}
Byte = Annotated[int, Field(ge=0, le=255)]


class Card(Settings):
    """All of a model that is not an array."""

    recipe: Recipe
    classes: tuple[str, ...] = Field(min_length=2, max_length=255)
    colors: tuple[tuple[Byte, Byte, Byte], ...]
    features: tuple[str, ...]
    usual_height: float = Field(ge=0, le=20)  # Of the training camera.
    sharpness: float = Field(default=1, gt=0, le=20)  # Calibration: a power of the probabilities.
    dataset: str
    credit: str
    frames: int
    validation: dict[str, float] = Field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    card: Card
    beliefs: SegmentMlp | None
    classifier: Classifier

    def forest_input_names(self) -> list[str]:
        """What each feature index of the classifier's forest stands for."""
        recipe, classes = self.card.recipe, len(self.card.classes)
        names = input_names(self.card.features, recipe, classes)
        return (
            stacked_input_names(names, recipe, classes) if recipe.pipeline == "stacked" else names
        )

    def save(self, path: Path) -> None:
        arrays = self.classifier.arrays() | (self.beliefs.arrays() if self.beliefs else {})
        write_model(path, self.card.model_dump(mode="json"), arrays)

    @classmethod
    def load(cls, path: Path) -> Model:
        """Checks every index and size, as the kernels will not."""
        header, arrays = read_model(path)
        try:
            card = Card.parse(header, "its card")
            recipe, classes = card.recipe, len(card.classes)
            if len(card.colors) != classes:
                raise ValueError(f"it has {len(card.colors)} colours for {classes} classes")
            beliefs = None
            if recipe.head:
                beliefs = SegmentMlp.from_arrays(arrays, recipe, len(card.features), classes)
            width = len(input_names(card.features, recipe, classes))
            return cls(
                card,
                beliefs,
                PIPELINES[recipe.pipeline].from_arrays(arrays, recipe, width, classes),
            )
        except KeyError as error:
            raise ModelError(f"{path} is damaged: it lacks the array {error}") from error
        except (SettingsError, ValueError, TypeError, IndexError) as error:
            raise ModelError(f"{path} is damaged: {error}") from error

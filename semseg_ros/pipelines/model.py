"""A trained model: its card, and what each stage has learned."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.settings import Settings
from semseg_ros.errors import ModelError, SettingsError
from semseg_ros.pipelines.appearance_stage import AppearanceStage
from semseg_ros.pipelines.classifier import Classifier
from semseg_ros.pipelines.classifier_input import column_names
from semseg_ros.pipelines.entangled import Entangled
from semseg_ros.pipelines.lessons import Lesson, LessonCard, read_lessons
from semseg_ros.pipelines.mlp_only import MlpOnly
from semseg_ros.pipelines.mlp_stage import SegmentMlp
from semseg_ros.pipelines.model_files import read_model, write_model
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.rf_crf import RfCrf
from semseg_ros.pipelines.second_look import SecondLook
from semseg_ros.pipelines.stacked import Stacked, stacked_column_names

# By the names that a recipe's `pipeline` uses.
CLASSIFIERS: dict[str, type[Classifier]] = {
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
    sharpness: float = Field(default=1, gt=0, le=20)  # The inverse temperature, from calibration.
    dataset: str
    credit: str
    frames: int
    validation: dict[str, float] = Field(default_factory=dict)
    class_scores: dict[str, dict[str, int | float]] = Field(default_factory=dict)  # On validation.
    lessons: tuple[LessonCard, ...] = ()

    @property
    def trained_classes(self) -> int:
        """How many classes the model had before it was taught."""
        return self.lessons[0].class_count if self.lessons else len(self.classes)


@dataclass(frozen=True)
class Model:
    """A stage is None if the recipe leaves it out."""

    card: Card
    appearance: AppearanceStage | None
    mlp: SegmentMlp | None
    classifier: Classifier
    second_look: SecondLook | None = None
    lessons: tuple[Lesson, ...] = ()

    def forest_column_names(self) -> list[str]:
        """What each feature index of the classifier's forest stands for."""
        recipe, classes = self.card.recipe, self.card.trained_classes
        names = column_names(self.card.features, recipe, classes)
        if recipe.pipeline == "stacked":
            return stacked_column_names(names, recipe, classes)
        return names

    def save(self, path: Path) -> None:
        arrays: dict[str, Array] = {}
        for stage in (self.classifier, self.mlp, self.appearance, self.second_look):
            if stage:
                arrays |= stage.arrays()
        for number, lesson in enumerate(self.lessons):
            arrays |= lesson.arrays(number)
        write_model(path, self.card.model_dump(mode="json"), arrays)

    @classmethod
    def load(cls, path: Path) -> Model:
        """Checks every index and size, as the kernels will not."""
        card, arrays = read_model(path)
        try:
            return cls._from_arrays(Card.parse(card, "its card"), arrays)
        except KeyError as error:
            raise ModelError(f"{path} is damaged: it lacks the array {error}") from error
        except (SettingsError, ValueError, TypeError, IndexError) as error:
            raise ModelError(f"{path} is damaged: {error}") from error

    @classmethod
    def _from_arrays(cls, card: Card, arrays: Mapping[str, Array]) -> Model:
        recipe, classes = card.recipe, card.trained_classes
        if len(card.colors) != len(card.classes):
            raise ValueError(f"it has {len(card.colors)} colours for {len(card.classes)} classes")
        appearance = mlp = second_look = None
        lessons: tuple[Lesson, ...] = ()
        if recipe.appearance:
            width, components = recipe.appearance.width, recipe.appearance_components
            appearance = AppearanceStage.from_arrays(arrays, width, components, classes)
            lessons = read_lessons(arrays, card.lessons, width, len(card.classes))
            if recipe.second_look:
                second_look = SecondLook.from_arrays(arrays, width, classes)
        elif card.lessons:
            raise ValueError("it has lessons but no backbone")
        if recipe.head:
            outputs = (*recipe.head.hidden, classes)
            mlp = SegmentMlp.from_arrays(arrays, recipe, len(card.features), outputs)
        columns = len(column_names(card.features, recipe, classes))
        classifier = CLASSIFIERS[recipe.pipeline].from_arrays(arrays, recipe, columns, classes)
        return cls(
            card=card,
            appearance=appearance,
            mlp=mlp,
            classifier=classifier,
            second_look=second_look,
            lessons=lessons,
        )

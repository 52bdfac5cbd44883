"""Loading the model that a stream's parameters name, and sharing out its threads."""

from semseg_ros.common.class_names import unknown_names
from semseg_ros.common.files import user_path
from semseg_ros.errors import SettingsError
from semseg_ros.forest.forest import Pruning
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.scene.obstacles.rules import ObstacleRules
from semseg_ros.segmenter import Segmenter
from semseg_ros.streams.config.parameters import MAX_AT_ONCE, StreamSettings


def frames_at_once(settings: StreamSettings, model: Model, *, live: bool) -> int:
    """Threads gain more from a frame each than from sharing one, but each frame takes longer.

    So a live stream overlaps frames only for a backbone, which cannot keep up with a camera.
    """
    if not live:
        default = MAX_AT_ONCE
    elif model.appearance:
        default = 2
    else:
        default = 1
    return min(settings.frames_at_once or default, settings.threads)


def load_segmenter(settings: StreamSettings, *, live: bool = True) -> Segmenter:
    """The model that the settings name, checked against the classes that they name."""
    path = find_model(settings.model)
    model = Model.load(path)
    check_class_names(settings, model.card.classes)
    # Each frame brings a thread of its own, and the frames share the rest.
    shared_threads = settings.threads - frames_at_once(settings, model, live=live)
    return Segmenter(
        model,
        path.stem,
        threads=1 + shared_threads,
        backbone=user_path(settings.backbone) if settings.backbone else None,
        pruning=Pruning(trees=settings.trees or None, depth=settings.tree_depth or None),
    )


def check_class_names(settings: StreamSettings, classes: tuple[str, ...]) -> None:
    named = {f"class_groups.{group}": names for group, names in settings.class_groups.items()}
    # The default names the free classes of all shipped models, so each lacks some of them.
    named["free_classes"] = unknown_names(list(ObstacleRules.free_classes), settings.free_classes)
    for parameter, names in named.items():
        if unknown := unknown_names(classes, names):
            raise SettingsError(
                f"{parameter} names {unknown}, but the classes of {settings.model} are "
                f"{list(classes)}"
            )

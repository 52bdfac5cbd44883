"""Describe a model, and plot what it has learned."""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name or a model file")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="write pictures here")
    parser.add_argument("--recipe", action="store_true", help="print only its complete recipe")


def run(arguments: argparse.Namespace) -> None:
    import yaml

    from semseg_ros.cli.class_scores import validation_scores
    from semseg_ros.common.overwriting import check_no_overwrite
    from semseg_ros.evaluation import inspection, plots
    from semseg_ros.pipelines.model import Model
    from semseg_ros.pipelines.model_files import find_model
    from semseg_ros.pipelines.rf_crf import RfCrf

    path = find_model(arguments.model)
    model = Model.load(path)
    card, classifier, forest = model.card, model.classifier, model.classifier.forest
    recipe = card.recipe
    if arguments.recipe:
        print(yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False), end="")
        return

    appearance, second_look = recipe.appearance, recipe.second_look
    facts = {
        "file": f"{path} ({path.stat().st_size / 1e6:.1f} MB)",
        "pipeline": recipe.pipeline,
        "classes": f"{recipe.classes}: {', '.join(card.classes)}",
        "trained on": f"{card.frames} frames of {card.dataset}, seed {recipe.seed}",
        "credit": card.credit,
        "features": f"{len(card.features)} at {1 + len(recipe.segments.parents)} merge levels",
        "appearance": appearance and f"DINOv2-{appearance.size}, {appearance.patches} patches",
        "head": recipe.head and f"hidden layers of {', '.join(map(str, recipe.head.hidden))}",
        "second look": second_look
        and f"{second_look.crops} crops of {second_look.patches} patches",
    }
    for number, lesson in enumerate(card.lessons, 1):
        taught = ", ".join(card.classes[label] for label in lesson.labels)
        facts[f"lesson {number}"] = f"{taught} from {lesson.frames} frames of {lesson.dataset}"
    trained = card.classes[: card.trained_classes]
    figures = {}
    if forest:
        depth = forest.nodes["depth"].max()
        facts["forest"] = f"{forest.trees} trees, {len(forest.nodes)} nodes, {depth} deep"
        names, shares = inspection.feature_use(forest, model.forest_column_names())
        facts["most used"] = ", ".join(names[:6])
        figures["feature_use"] = lambda: plots.feature_use(names, shares)
    if forest and recipe.entangled:
        relations = inspection.class_relations(forest)
        facts["relations"] = ", ".join(inspection.strongest_relations(relations, trained, 6))
        title = "How much the column's class nearby speaks for the row's"
        figures["relations"] = lambda: plots.class_pairs(relations, trained, title)
    if isinstance(classifier, RfCrf) and (crf := classifier.parameters):
        facts["CRF weights"] = (
            f"smoothness {crf.smoothness_weight:.2f}, appearance {crf.appearance_weight:.2f}"
        )
        figures["compatibility"] = lambda: plots.class_pairs(
            crf.compatibility, trained, "The cost of two classes near each other"
        )

    print("\n".join(f"{name:<12}{fact}" for name, fact in facts.items() if fact))
    if card.validation:
        print(f"\nOn its validation frames, in percent:\n{validation_scores(card)}")
    if arguments.plots:
        check_no_overwrite({name: arguments.plots / f"{name}.png" for name in figures}, [path])
        for name, figure in figures.items():
            plots.save(figure(), arguments.plots / f"{name}.png")
            print(f"Wrote {arguments.plots / name}.png")

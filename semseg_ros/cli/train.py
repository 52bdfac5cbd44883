"""Train a model from a recipe and a dataset folder."""

import argparse
from pathlib import Path

from semseg_ros.cli.options import add_backbone, add_threads, positive_int, tell


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a shipped recipe's name, such as 3def, or a recipe file")
    parser.add_argument("dataset", type=Path, help="a dataset folder")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    parser.add_argument("--classes", metavar="COLUMN", help="the class table's column to learn")
    parser.add_argument("--frames", type=positive_int, help="use only this many training frames")
    parser.add_argument("--seed", type=int, help="in place of the recipe's")
    parser.add_argument("--cache", type=Path, help="the folder for cached features")
    parser.add_argument(
        "--from-nyu",
        nargs=2,
        type=Path,
        metavar=("LABELED.mat", "SPLITS.mat"),
        help="first make the dataset folder from NYU Depth v2's official files",
    )
    add_backbone(parser)
    add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    from semseg_ros.cli.class_scores import validation_scores
    from semseg_ros.cli.input_checks import check_dataset
    from semseg_ros.common.files import check_writable
    from semseg_ros.common.overwriting import check_no_overwrite
    from semseg_ros.datasets.folder import Dataset
    from semseg_ros.datasets.nyu import convert_nyu
    from semseg_ros.pipelines.recipe import Recipe
    from semseg_ros.training.cache import default_folder
    from semseg_ros.training.recipe_files import read_recipe
    from semseg_ros.training.trainer import train

    given = {name: getattr(arguments, name) for name in ("classes", "seed")}
    changes = {name: value for name, value in given.items() if value is not None}
    recipe = Recipe.parse(read_recipe(arguments.recipe).model_dump() | changes, "the options")
    output = {"-o": arguments.output}
    check_no_overwrite(
        output, [Path(arguments.recipe), arguments.backbone, *(arguments.from_nyu or ())]
    )
    check_writable(arguments.output)
    if arguments.from_nyu:
        labelled, splits = arguments.from_nyu
        convert_nyu(labelled, splits, arguments.dataset)
    dataset = Dataset(arguments.dataset)
    check_dataset(dataset, output, [])
    model = train(
        recipe,
        dataset,
        frames=arguments.frames,
        threads=arguments.threads,
        cache=arguments.cache or default_folder(),
        backbone=arguments.backbone,
        say=tell,
    )
    model.save(arguments.output)
    print(f"Wrote {arguments.output}. On the validation frames, in percent:")
    print(validation_scores(model.card))

"""Options that several commands share."""

import argparse
import sys
from pathlib import Path


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=positive_int, default=2, help="CPU threads to use (default: 2)"
    )


def add_backbone(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backbone", type=Path, metavar="FOLDER", help="DINOv2's weights, for use offline"
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="3def", help="a shipped model's name or a model file (default: 3def)"
    )
    add_backbone(parser)
    add_threads(parser)


def tell(text: str) -> None:
    """Print what is no result, such as that kernels are being compiled."""
    print(text, file=sys.stderr)

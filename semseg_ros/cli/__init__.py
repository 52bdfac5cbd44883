"""The `semseg` command.

Each command is a module with a docstring, `configure(parser)` and `run(arguments)`. It imports
the rest of the package inside `run`, which keeps `--help` quick.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from semseg_ros.errors import SemsegError

COMMANDS = (
    "demo",
    "segment",
    "bag",
    "map",
    "export",
    "teach",
    "train",
    "evaluate",
    "info",
    "bench",
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="semseg", description="Semantic segmentation of indoor RGB-D frames on a CPU."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except SemsegError as error:
        print(f"semseg: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

"""The `bake` command, and the options that `train` and `evaluate` have for wardrobes."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from shellsplat.cli import values
from shellsplat.cli.options import command


def add_bake_command(commands: Any) -> None:
    parser = command(commands, "bake", "wardrobe:bake", "bake a folder of MakeHuman assets for training", "a folder")
    parser.add_argument("wardrobe", type=Path)
    parser.add_argument("--new-body", action="store_true", help="derive the body afresh from the anny package")


def add_train_options(parser: ArgumentParser) -> None:
    summary = "the most passes of rate-distortion optimisation; 0 only rounds (default: 24)"
    parser.add_argument_group("on a bake").add_argument("--epochs", type=int, help=summary)


def add_evaluate_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("against a bake, or alone")
    group.add_argument("--seeds", metavar="FIRST-LAST", type=values.span, default=range(50_000, 50_100))
    group.add_argument("--bake", type=Path, help="compare with the bake that it was made from")
    group.add_argument("--wardrobe", type=Path, help="compare that bake with its source meshes")
    group.add_argument("--mesh-renderer", nargs="+", default=(), metavar="WORD", help="the command that draws those")

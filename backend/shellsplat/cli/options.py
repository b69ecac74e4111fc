"""Pieces that several commands' parsers share."""

from argparse import ArgumentParser, _SubParsersAction
from pathlib import Path
from typing import TypeAlias

from shellsplat.rendering.renderers import COMPUTE_DEVICES, DEVICES

Commands: TypeAlias = "_SubParsersAction[ArgumentParser]"


def command(commands: Commands, name: str, run: str, summary: str, output: str = "") -> ArgumentParser:
    """`run` is the module of this package and the function in it, as `module:function`."""
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    if output:
        parser.add_argument("-o", "--output", type=Path, required=True, help=output)
    return parser


def model_option(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", type=Path, help="a model folder (default: the shipped model)")


def renderer_option(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, default="auto", help="the renderer (default: the best that works)")


def device_option(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=COMPUTE_DEVICES, default="auto", help="where torch computes")

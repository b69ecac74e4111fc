"""The commands for the artist's own garments, prints and library."""

from argparse import ArgumentParser
from pathlib import Path

from shellsplat.cli import values
from shellsplat.cli.options import Commands, command


def add_clothes_commands(commands: Commands) -> None:
    parser = command(commands, "garment", "clothes:garment", "bake a mesh into a garment in your library")
    parser.add_argument("mesh", type=Path, help="a .glb, .gltf or .obj, in metres")
    parser.add_argument("--on", dest="avatar", metavar="AVATAR", type=Path, required=True, help="whom it is fitted to")
    parser.add_argument("--pose", metavar="NAME", help="the preset that it is fitted in (default: the T-pose)")
    parser.add_argument("-o", "--output", type=Path, help="also write the avatar wearing it, as an .npz")
    _keeping_options(parser)

    parser = command(commands, "print", "clothes:print_on", "print an image on a garment", "the new avatar's .npz")
    parser.add_argument("avatar", type=Path)
    parser.add_argument("image", type=Path, help="a PNG, with alpha if you like, or a JPEG")
    parser.add_argument("--slot", default="top", help="default: top")
    parser.add_argument("--side", default="front", help="front (default), back, left or right")
    parser.add_argument("--width", type=values.number, default=0.2, help="in metres (default: 0.2)")
    summary = "metres from the chest; write --offset=-0.08,0 for a negative one"
    parser.add_argument("--offset", metavar="RIGHT,UP", type=values.pair, default=(0, 0), help=summary)
    parser.add_argument("--rotation", type=values.number, default=0, help="degrees anticlockwise")

    parser = command(commands, "unprint", "clothes:unprint", "take prints off", "the new avatar's .npz")
    parser.add_argument("avatar", type=Path)
    parser.add_argument("--slot", help="default: all")

    library = commands.add_parser("library", help="keep, list and remove your own pieces")
    actions = library.add_subparsers(title="actions", metavar="ACTION", required=True)
    parser = command(actions, "add", "library:add", "keep what an avatar wears in a slot")
    parser.add_argument("avatar", type=Path)
    _keeping_options(parser)
    command(actions, "list", "library:show", "print the library's folder and items")
    command(actions, "remove", "library:remove", "delete an item").add_argument("name")


def _keeping_options(parser: ArgumentParser) -> None:
    parser.add_argument("--slot", required=True, help="top, bottom, dress, coat, shoes, hat and so on")
    parser.add_argument("--name", help="in the library (default: its own)")
    parser.add_argument("--replace", action="store_true", help="an item that has that name")

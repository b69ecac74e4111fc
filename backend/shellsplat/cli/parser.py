"""The commands and their options."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path

import shellsplat
from shellsplat.cli import values
from shellsplat.cli.clothes_parser import add_clothes_commands
from shellsplat.cli.options import Commands, command, model_option, renderer_option
from shellsplat.cli.training_parser import add_training_commands
from shellsplat.crowd.defaults import MOTION_WEIGHTS


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="shellsplat", description="Clothed, posable 3D Gaussian humans.")
    parser.add_argument("--version", action="version", version=shellsplat.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _avatar_commands(commands)
    add_clothes_commands(commands)
    for add in (_picture_commands, _crowd_command, _study_commands, _doctor_command):
        add(commands)
    add_training_commands(commands)
    return parser


def _repeatable(parser: ArgumentParser, name: str, metavar: str, kind: Callable[[str], object], summary: str) -> None:
    parser.add_argument(name, metavar=metavar, type=kind, action="append", default=[], help=f"{summary}; repeatable")


def _edit_options(parser: ArgumentParser) -> None:
    model_option(parser)
    _repeatable(parser, "--wear", "ITEM", str, "a name from `shellsplat items`")
    _repeatable(parser, "--asset", "SLOT=FILE", values.assignment, "bake and wear your own MakeHuman .mhclo")
    _repeatable(parser, "--remove", "SLOT", str, "take something off")
    _repeatable(parser, "--color", "SLOT=RRGGBB[,PATTERN,RRGGBB]", values.dye, "recolour a layer")
    _repeatable(parser, "--shape", "SLIDER=VALUE", values.slider, "sex and age run 0 to 1, most others -1 to 1")


def _prop_option(parser: ArgumentParser) -> None:
    _repeatable(parser, "--prop", "NAME=BONE", values.assignment, "put a scan's prop on a bone, or NAME=drop")


def _bones_option(parser: ArgumentParser) -> None:
    parser.add_argument("--bones", metavar="FILE", type=Path, help="a bone map for a .bvh, from `shellsplat bones`")


def _pose_options(parser: ArgumentParser) -> None:
    parser.add_argument("avatar", type=Path)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--pose", metavar="NAME", help="a preset such as relaxed, or scanned (default: the T-pose)")
    source.add_argument("--motion", metavar="NAME|FILE", help="idle, walk, jog, wave, kick, or a motion file")
    parser.add_argument("--frame", type=int, help="of the motion, from 0; a name with ### writes all frames")
    parser.add_argument("--frames", type=int, help="how many to write (default: the motion's length)")
    parser.add_argument("--fps", type=values.number, help="the motion's frame rate, where its file is wrong or silent")
    parser.add_argument("--up", choices=("x", "y", "z", "-y"), help="the motion's up axis (default: worked out)")
    _bones_option(parser)
    parser.add_argument("--detail", metavar="COUNT", type=int, help="merge down to this many Gaussians")
    _credits_option(parser)


def _credits_option(parser: ArgumentParser) -> None:
    summary = "list the assets' authors in NAME.credits.txt"
    parser.add_argument("--credits", action=BooleanOptionalAction, default=True, help=summary)


def _render_options(parser: ArgumentParser, size: tuple[int, int]) -> None:
    parser.add_argument("--size", metavar="WxH", type=values.size, default=size, help="default: {}x{}".format(*size))
    renderer_option(parser)


def _avatar_commands(commands: Commands) -> None:
    parser = command(commands, "generate", "avatars:generate", "make an avatar from a seed", "the avatar's .npz")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--truncation", type=values.number, default=0.7, help="lower is more typical (default: 0.7)")
    parser.add_argument("--blend", metavar="SEED:AMOUNT", type=values.seed_and_amount, help="go towards another seed")
    parser.add_argument("--vary", metavar="SEED:AMOUNT", type=values.seed_and_amount, help="a variation of the person")
    parser.add_argument("--from", dest="base", metavar="AVATAR", type=Path, help="the avatar that --lock keeps from")
    _repeatable(parser, "--lock", "REGION", str, "body, a region or a slot to keep")
    _edit_options(parser)

    parser = command(commands, "import-person", "people:import_one", "rig a scan or a character", "the avatar's .npz")
    parser.add_argument("file", type=Path, help="splats or a mesh: .ply, .spz, .glb, .gltf, .vrm or .obj")
    parser.add_argument("--height", type=values.number, help="the person's, in metres (default: worked out)")
    _prop_option(parser)

    parser = command(commands, "edit", "avatars:edit", "change clothes, colours or shape", "the new avatar's .npz")
    parser.add_argument("avatar", type=Path)
    _edit_options(parser)
    _prop_option(parser)

    parser = command(commands, "redress", "avatars:redress", "take clothes from another avatar", "the new .npz")
    parser.add_argument("avatar", type=Path)
    parser.add_argument("--from", dest="donor", metavar="AVATAR", type=Path, required=True)
    regions = "upper (default), lower, shoes, hair, accessories, outfit, head, a slot, a body part, or a selection .txt"
    parser.add_argument("--region", default="upper", help=regions)

    command(commands, "info", "avatars:info", "describe an avatar, as JSON").add_argument("avatar", type=Path)
    model_option(command(commands, "items", "avatars:items", "list garments, hairstyles, sliders and your library"))


def _picture_commands(commands: Commands) -> None:
    parser = command(commands, "render", "pictures:render", "draw an avatar", ".png, .jpg, .webp, .exr or .mp4")
    _pose_options(parser)
    _render_options(parser, (512, 512))
    parser.add_argument("--view", type=values.view, default="front", help="front, back, left, right or degrees")
    parser.add_argument("--portrait", action="store_true", help="frame the head and shoulders")

    _pose_options(command(commands, "export", "pictures:export", "write posed splats", ".ply, .spz, .glb or .gltf"))

    parser = command(commands, "bones", "motions:bones", "show which bones of a .bvh drive which joints")
    parser.add_argument("motion", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="a .json bone map, to correct and give to --bones")
    _bones_option(parser)

    parser = command(commands, "sheet", "pictures:sheet", "draw many seeds on one sheet", "an image")
    parser.add_argument("--seeds", metavar="FIRST-LAST", type=values.span, default=range(16), help="default: 0-15")
    parser.add_argument("--shots", nargs="+", choices=("front", "back", "portrait", "stride"), default=["front"])
    parser.add_argument("--height", type=int, default=320, help="of each figure, in pixels")
    parser.add_argument("--columns", type=int, default=8)
    _credits_option(parser)
    model_option(parser)

    parser = command(commands, "demo", "pictures:demo", "make a sheet of avatars, a redress and a walking video")
    parser.add_argument("-o", "--output", type=Path, default=Path("demo"), help="a folder (default: demo)")


def _crowd_command(commands: Commands) -> None:
    parser = command(commands, "crowd", "crowds:crowd", "render an animated crowd", "a video, an image or NAME###.png")
    parser.add_argument("--count", type=int, default=1000, help="default: 1000")
    parser.add_argument("--frames", type=int, help="of a video or a numbered sequence (default: 100)")
    parser.add_argument("--start", type=int, default=0, help="the first frame, to share a render between machines")
    parser.add_argument("--fps", type=values.number, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--spacing", type=values.number, default=1.3, help="metres between people (default: 1.3)")
    parser.add_argument("--templates", type=int, default=64, help="how many avatars the crowd is mixed from")
    _repeatable(parser, "--avatar", "FILE", Path, "one of your own avatars, to mix in")
    weights = ", ".join(f"{name}={weight:g}" for name, weight in MOTION_WEIGHTS.items())
    _repeatable(parser, "--motion", "NAME[=WEIGHT]", values.weighted, f"default: {weights}")
    parser.add_argument(
        "--quality", type=values.number, default=1.0, help="2 gives everyone the detail of twice their size"
    )
    parser.add_argument("--thresholds", metavar="FILE", type=Path, help="level-of-detail thresholds from a study")
    _credits_option(parser)
    _render_options(parser, (1280, 720))
    model_option(parser)


def _study_commands(commands: Commands) -> None:
    study = commands.add_parser("study", help="find out when viewers notice lower detail")
    steps = study.add_subparsers(title="steps", metavar="STEP", required=True)
    parser = command(steps, "build", "study:build", "render the clips and write the web page and its key", "a folder")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--avatar", type=Path, help="an avatar file")
    subject.add_argument("--seed", type=int, default=3, help="of the avatar, if no file is given (default: 3)")
    parser.add_argument("--seconds", type=values.number, default=5, help="of each clip (default: 5)")
    model_option(parser)

    parser = command(steps, "analyze", "study:analyze", "test the responses and derive level-of-detail thresholds")
    parser.add_argument("responses", nargs="+", type=Path, help="CSV files from the page, or plain tables")
    parser.add_argument("--key", type=Path, help="the study's key (default: key.csv beside the responses)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument("-o", "--output", type=Path, help="a folder for the plots and thresholds.json")


def _doctor_command(commands: Commands) -> None:
    command(commands, "doctor", "doctor:doctor", "test the installation and say which renderer is in use")

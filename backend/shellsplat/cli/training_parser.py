"""The commands that make and measure models, and their options."""

from pathlib import Path
from typing import Any

from shellsplat.cli import values, wardrobe_parser
from shellsplat.cli.options import command, device_option, model_option


def add_training_commands(commands: Any) -> None:
    summary = "convert a .pkl from the GSM authors' code, without running any of it"
    parser = command(commands, "import-checkpoint", "training:convert", summary, "the new model's folder")
    parser.add_argument("checkpoint", type=Path)

    wardrobe_parser.add_bake_command(commands)

    parser = command(commands, "dataset", "training:dataset", "render labelled pictures from a wardrobe", "a folder")
    parser.add_argument("--seeds", metavar="FIRST-LAST", type=values.span, default=range(1000), help="default: 0-999")
    parser.add_argument("--views", type=values.count, default=4, help="pictures of each person (default: 4)")
    parser.add_argument("--size", metavar="WxH", type=values.size, default=(64, 128), help="default: 64x128")
    parser.add_argument("--bake", type=Path, help="a baked wardrobe (default: the shipped model's)")

    for add in (_train, _evaluate, _fit):
        add(commands)


def _train(commands: Any) -> None:
    summary = "train a model on a bake, or adversarially on a dataset; rerun to resume"
    parser = command(commands, "train", "training:train", summary, "the model's folder")
    parser.add_argument("data", type=Path, help="a bake, or a dataset's folder or zip")
    wardrobe_parser.add_train_options(parser)
    group = parser.add_argument_group("on a dataset", "Options that are left out come from the preset.")
    group.add_argument("--preset", choices=("small", "paper"), help="default: small")
    group.add_argument("--start", metavar="DIR|default", help="fine-tune this model instead of starting from scratch")
    group.add_argument("--body", metavar="FILE", type=Path, help="an SMPL, SMPL-H or SMPL-X file (default: our body)")
    group.add_argument("--uv-mesh", metavar="OBJ", type=Path, help="that body with UVs, where its file has none")
    group.add_argument("--images", type=values.count, help="how many to show in all; raise it to train on")
    group.add_argument("--size", metavar="WxH", type=values.size, help="of the pictures")
    group.add_argument("--batch", type=values.count, help="pictures in a step, over all processes")
    group.add_argument("--grow-from", metavar="IMAGES", type=int, help="judge at half the size until then")
    group.add_argument("--grow-over", metavar="IMAGES", type=int, help="how long the full size takes to fade in")
    group.add_argument("--shells", type=values.count, help="implies --anchoring triangles, unless that is tets")
    group.add_argument("--gaussians", type=values.count)
    group.add_argument("--anchoring", choices=("triangles", "offsets", "tets", "box"))
    group.add_argument(
        "--discriminators", nargs="*", choices=("mask", "face", "hands", "feet"), help="beside the body's own"
    )
    group.add_argument("--r1", type=values.number, help="the weight of the gradient penalty")
    group.add_argument("--precision", choices=("float32", "bfloat16"), help="default: bfloat16 on a GPU that has it")
    group.add_argument("--seed", type=int)
    device_option(parser)


def _evaluate(commands: Any) -> None:
    parser = command(commands, "evaluate", "training:evaluate", "measure a model's quality, as JSON")
    model_option(parser)
    wardrobe_parser.add_evaluate_options(parser)
    group = parser.add_argument_group("against a dataset")
    group.add_argument("--dataset", type=Path, help="give FID and KID against these pictures")
    group.add_argument("--samples", type=values.count, help="how many to generate (default: as many as it has)")
    group.add_argument("--size", metavar="WxH", type=values.size, help="default: that of its first picture")
    group.add_argument("--features", metavar="NAME|DIR", default="inception", help="or a Hugging Face image model")
    group.add_argument("--detector", metavar="MODULE:FUNCTION", help="give PCK, from this keypoint detector")
    device_option(parser)


def _fit(commands: Any) -> None:
    parser = command(commands, "fit", "training:fit", "fit an avatar to labelled pictures of one person", "its .npz")
    parser.add_argument("dataset", type=Path, help="a folder or zip, laid out as for training")
    parser.add_argument("--model", metavar="DIR", type=Path, help="a whole-person model (default: start from blank)")
    parser.add_argument("--size", metavar="WxH", type=values.size, help="default: that of the first picture")
    parser.add_argument("--steps", type=values.count, default=400, help="default: 400")
    device_option(parser)

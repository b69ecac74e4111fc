"""Converts a snapshot of the GSM authors' training code into a model. Nothing in the snapshot is run."""

from pathlib import Path

from shellsplat.core.files import PathLike, reading
from shellsplat.formats.pickled_values import Attributes, attributes
from shellsplat.formats.pickles import Record, load
from shellsplat.gsm.checkpoint_body import read_anchors, read_shells
from shellsplat.gsm.checkpoint_network import option, read_network
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.wardrobe.model_description import check_model_target

_SUPPORTED_OPTIONS = {
    "decode_first": "all",
    "_template_type": "smpl",
    "progressive_tex": False,
    "scale_downsample": False,
    "opacity_downsample": False,
    "use_base_shell_for_correspondence": False,
}


def import_checkpoint(path: PathLike, folder: PathLike) -> GsmModel:
    """The folder will hold SMPL's data, as the snapshot does, so it may not be redistributed."""
    check_model_target(Path(folder))
    with reading(path, "a GSM checkpoint"):
        snapshot = load(Path(path))
        if not isinstance(snapshot, dict) or snapshot.get("G_ema") is None:
            raise ValueError("it has no G_ema generator")
        generator = attributes(snapshot["G_ema"])
        _check_supported(generator)
        gaussians = attributes(generator["gaussians"])
        network = read_network(generator, gaussians)
        body = read_shells(gaussians)
        anchors = read_anchors(gaussians, body.default.proxy.faces, network.config.shells)
        pose_first = bool(option(gaussians, "rotate_gaussians", False))
    model = GsmModel(network, body, anchors, Path(folder).resolve().name, antialiased=False, pose_first=pose_first)
    write_gsm_model(Path(folder), model)
    return model


def _check_supported(generator: Attributes) -> None:
    options = attributes(generator["gaussians"]) | generator
    for name, supported in _SUPPORTED_OPTIONS.items():
        if (options.get(name) or supported) != supported:
            raise ValueError(f"it was trained with {name}={options[name]!r}, which is not supported")
    match generator["gaussians"]:
        case Record(arguments=({"class_name": kind}, *_)) | Record(name=kind) if kind != "ShellGaussianModel":
            raise ValueError(f"its Gaussians are a {kind}, not a ShellGaussianModel")

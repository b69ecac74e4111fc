"""GSM models of format versions 1 and 2."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from shellsplat.body.joints import LAYOUTS, SMPL
from shellsplat.body.linear_model import BodyKind, origin_under
from shellsplat.core.archives import read_tensors
from shellsplat.core.files import reading
from shellsplat.core.validation import check_array
from shellsplat.gsm.anchoring import Anchoring
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.model_file import Description, assemble
from shellsplat.gsm.network import Config
from shellsplat.gsm.shells import over_skin
from shellsplat.wardrobe.model_description import BODY_FILE, read_description


class _Description(msgspec.Struct):
    """The defaults stand for version 1, whose models all came from checkpoints."""

    format_version: int
    antialiased: bool
    turned: bool
    network: Config
    anchoring: Anchoring = "triangles"
    body: BodyKind = "smpl"
    credits: list[dict[str, Any]] = []


def read(folder: Path) -> GsmModel:
    """A checkpoint's shells keep sharing one skeleton, as the joints of each were not stored."""
    old = read_description(folder, _Description)
    with reading(folder / BODY_FILE, "a model's body"):
        arrays = read_tensors(folder / BODY_FILE)
        joints = LAYOUTS.get(len(arrays["parents"]), SMPL)
        if old.format_version == 1:
            check_array("joints", arrays["rest_joints"], len(joints), 3)
            arrays["origin"] = origin_under(arrays["rest_joints"][0])
    description = Description(
        antialiased=old.antialiased,
        pose_first=old.turned,
        anchoring=old.anchoring,
        body=old.body,
        credits=old.credits,
        network=old.network,
        joints=list(joints),
        helpers={},
    )
    return _on_default_skin(assemble(folder, description, arrays))


def _on_default_skin(model: GsmModel) -> GsmModel:
    """Models on the default body had shells for a proxy mesh, too."""
    shells = model.body_model.default.proxy
    if model.body_model.kind != "default" or default_body().skin_shell(shells) is None:
        return model
    skin = default_body().linear
    return replace(model, body_model=skin, anchors=over_skin(model.anchors, shells, skin.default.proxy))

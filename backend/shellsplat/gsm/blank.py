"""An untrained GSM model."""

import numpy as np
import torch
from scipy.spatial import KDTree

from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core.arrays import Array
from shellsplat.core.rotations import IDENTITY
from shellsplat.gsm.anchoring import Anchoring
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import Config, ShellGenerator
from shellsplat.gsm.shells import over_skin, spread_anchors, with_shells

# Opacities before activation.
_FAINT = -3.0
_OPAQUE = 2.0
# Factors on StyleGAN2's starting weights, so that seeds differ in colour at first, more than in layout.
_STYLE_GAIN = 0.2
_COLOR_HEAD_GAIN = 0.1
_HEAD_GAIN = 0.05
_LEAST_SPACING = 1e-6  # metres


def blank_model(
    body: LinearBodyModel, face_uvs: Array, config: Config, gaussians: int, anchoring: Anchoring, reach: float
) -> GsmModel:
    """It starts as a grey figure with an opaque skin and faint outer shells."""
    shells = with_shells(body, config.shells, 0 if anchoring == "box" else reach)
    anchors = spread_anchors(shells.default.proxy, face_uvs, gaussians, anchoring, reach)
    network = ShellGenerator(config).requires_grad_(False)
    if body.kind == "default":  # whose avatars follow the skin itself, as the wardrobe's do
        model = GsmModel(network, body, over_skin(anchors, shells.default.proxy, body.default.proxy), "blank")
    else:
        model = GsmModel(network, shells, anchors, "blank")
    outside = (torch.arange(config.shells) < config.shells // 2) | (anchoring == "box")
    biases = {
        "opacities": torch.where(outside, _FAINT, _OPAQUE),
        "scales": torch.tensor(reference_scale(model)),
        "quats": torch.tensor(IDENTITY).repeat(config.shells),
    }
    for conv in network.synthesis.convs:
        conv.get_parameter("affine.weight").mul_(_STYLE_GAIN)
    for name, head in network.heads.items():
        head.get_parameter("layer2.weight").mul_(_COLOR_HEAD_GAIN if name == "colors" else _HEAD_GAIN)
        head.get_parameter("layer2.bias").add_(biases.get(name, 0))
    return model


def reference_scale(model: GsmModel) -> float:
    """The mean logarithm of the distance from an anchor to the nearest other one (the paper's Eq. 8)."""
    proxy = model.body_model.default.proxy
    points = proxy.at(proxy.template, model.anchors.triangles, model.anchors.barys) + model.anchors.offsets
    return float(np.log(KDTree(points).query(points, k=2)[0][:, 1] + _LEAST_SPACING).mean())

"""An untrained whole-person model."""

import numpy as np
import torch
from scipy.spatial import KDTree

from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core.arrays import Array
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import Config, ShellGenerator
from shellsplat.gsm.shells import spread_anchors, with_shells


def blank_model(
    body: LinearBodyModel, face_uvs: Array, config: Config, gaussians: int, anchoring: str, reach: float
) -> GsmModel:
    """It starts as a grey figure with an opaque skin and faint outer shells."""
    body = with_shells(body, config.shells, 0 if anchoring == "box" else reach)
    anchors = spread_anchors(body.default.proxy, face_uvs, gaussians, anchoring, reach)
    model = GsmModel(ShellGenerator(config).requires_grad_(False), body, anchors, "blank", anchoring)
    outside = (torch.arange(config.shells) < config.shells // 2) | (anchoring == "box")
    starts = {
        "opacities": torch.where(outside, -3.0, 2.0),
        "scales": torch.tensor(reference_scale(model)),
        "quats": torch.eye(4)[0].repeat(config.shells),
    }
    for conv in model.network.synthesis.convs:  # so that seeds differ in colour at first, more than in layout
        conv.get_parameter("affine.weight").mul_(0.2)
    for name, head in model.network.heads.items():
        head.get_parameter("layer2.weight").mul_(0.1 if name == "colors" else 0.05)
        head.get_parameter("layer2.bias").add_(starts.get(name, 0))
    return model


def reference_scale(model: GsmModel) -> float:
    """The mean logarithm of the distance from an anchor to the nearest other one (the paper's Eq. 8)."""
    proxy, anchors = model.body.default.proxy, model.anchors
    points = proxy.at(proxy.template, anchors.triangles, anchors.barys) + anchors.offsets
    return float(np.log(KDTree(points).query(points, k=2)[0][:, 1] + 1e-6).mean())

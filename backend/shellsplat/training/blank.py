"""An untrained whole-person model."""

import numpy as np
import torch
from scipy.spatial import KDTree

from shellsplat.arrays import Array
from shellsplat.body.bare import BareBody
from shellsplat.generator.network import Config, ShellGenerator
from shellsplat.generator.whole import WholeModel
from shellsplat.training.shell_building import spread_anchors, with_shells


def blank_model(
    body: BareBody, face_uvs: Array, config: Config, gaussians: int, anchoring: str, reach: float
) -> WholeModel:
    """It starts as a grey figure with an opaque skin and faint outer shells."""
    body = with_shells(body, config.shells, 0 if anchoring == "box" else reach)
    anchors = spread_anchors(body.template.scaffold, face_uvs, gaussians, anchoring, reach)
    model = WholeModel(ShellGenerator(config).requires_grad_(False), body, anchors, "blank", anchoring)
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


def reference_scale(model: WholeModel) -> float:
    """The mean logarithm of the distance from an anchor to the nearest other one (the paper's Eq. 8)."""
    scaffold, anchors = model.body.template.scaffold, model.anchors
    points = scaffold.at(scaffold.template, anchors.triangles, anchors.barys) + anchors.offsets
    return float(np.log(KDTree(points).query(points, k=2)[0][:, 1] + 1e-6).mean())

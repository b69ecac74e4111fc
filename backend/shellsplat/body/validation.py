"""Checks on bodies from files. Kernels do not check bounds, so nothing reaches them without passing here."""

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.joints import LAYOUTS, SMPL_H
from shellsplat.body.proxy import ProxyMesh
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import check_indices
from shellsplat.core.validation import check_array, row_count

MAX_JOINTS = 2000
MAX_JOINTS_PER_VERTEX = 32
FARTHEST = 3.0  # metres from the origin, at life size, for a vertex of the proxy mesh
_WEIGHT_TOLERANCE = 1e-3


def check_skeleton(skeleton: Skeleton) -> None:
    count = len(skeleton.names)
    if not any(skeleton.names[: len(layout)] == layout for layout in LAYOUTS.values()):
        raise ValueError("its joints do not start with those of SMPL, SMPL-H or SMPL-X")
    if count > MAX_JOINTS or len(set(skeleton.names)) != count:
        raise ValueError(f"it has more than {MAX_JOINTS} joints, or two of one name")
    check_array("joints", skeleton.joints, count, 3)
    check_array("parents", skeleton.parents, count)
    check_indices("parents", skeleton.parents + 1, count)
    if (skeleton.parents >= np.arange(count)).any():
        raise ValueError("its joints do not form a tree")
    plain = set(skeleton.names) - skeleton.helpers.keys()
    if not skeleton.helpers.keys() <= set(skeleton.names) or not set(skeleton.helpers.values()) <= plain:
        raise ValueError("a helper joint of its has nothing to copy")


def check_skin_weights(skin_weights: SkinWeights, count: int, joint_count: int) -> None:
    width = row_count(skin_weights.joints.T)
    if not 1 <= width <= MAX_JOINTS_PER_VERTEX:
        raise ValueError(f"its vertices have {width} joints each, instead of 1 to {MAX_JOINTS_PER_VERTEX}")
    check_array("skinning joints", skin_weights.joints, count, width)
    check_array("skinning weights", skin_weights.weights, count, width)
    check_indices("joints", skin_weights.joints, joint_count)
    if not (np.abs(skin_weights.weights.sum(axis=1) - 1) < _WEIGHT_TOLERANCE).all():
        raise ValueError("its skinning weights do not sum to 1")


def check_body(body: Body) -> None:
    check_skeleton(body.skeleton)
    if not body.t_posed and not set(SMPL_H) <= set(body.skeleton.names):
        raise ValueError("its body has neither a T-pose nor SMPL-H's joints to find one from")
    _check_proxy(body.proxy)
    check_skin_weights(body.proxy.skin_weights, len(body.proxy.template), len(body.skeleton.names))


def _check_proxy(proxy: ProxyMesh) -> None:
    if not proxy.parts or any(min(part.vertex_count, part.face_count) < 1 for part in proxy.parts):
        raise ValueError("a part of its proxy mesh is empty")
    count = sum(part.vertex_count for part in proxy.parts)
    check_array("template vertices", proxy.template, count, 3)
    check_array("vertices", proxy.vertices, count, 3)
    check_array("faces", proxy.faces, sum(part.face_count for part in proxy.parts), 3)
    check_indices("faces", proxy.faces, count)
    if max(np.abs(proxy.vertices).max(), np.abs(proxy.template).max()) > FARTHEST:  # layering spans grids over it
        raise ValueError("its body is not of a human size")

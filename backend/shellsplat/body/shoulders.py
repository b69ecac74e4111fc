"""Skin weights for shoulders whose Gaussians stretch with the mesh.

A body's file keeps MakeHuman's weights, since stored GSM models were trained on them.
"""

from dataclasses import replace

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.fields import smoothed
from shellsplat.body.joints import SIDES
from shellsplat.body.landmarks import ARMPIT_DROP, mirrored_left
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, smoothstep

_ROUNDS = 20  # of smoothing
_REACH = (0.17, 0.1)  # metres from the armpit, between which it fades in
_NECK_SIDE = (0.12, 0.06)  # metres from the middle, between which the upper arm's weight passes to the collar bone


def with_smooth_armpits(body: Body, rounds: int = _ROUNDS) -> Body:
    """Weights that go from trunk to arm within a few small triangles would stretch their Gaussians into spikes."""
    proxy = body.proxy
    armpit = body.skeleton.joint("left_shoulder") - (0, 0, ARMPIT_DROP)
    amounts = smoothstep(*_REACH, np.linalg.norm(mirrored_left(proxy.vertices) - armpit, axis=1))
    dense = proxy.skin_weights.dense(len(body.skeleton.names))
    for joint in np.flatnonzero(dense[amounts > 0].any(axis=0)):
        dense[:, joint] += amounts * (smoothed(dense[:, joint], proxy, rounds) - dense[:, joint])
    return _reweighted(body, dense, amounts > 0)


def with_steady_neck(body: Body) -> Body:
    """A raised arm would drag the side of the neck up into a ridge."""
    names = body.skeleton.names
    amounts = smoothstep(*_NECK_SIDE, np.abs(body.proxy.vertices[:, 0]))
    dense = body.proxy.skin_weights.dense(len(names))
    arms, collars = ([names.index(f"{side}_{joint}") for side in SIDES] for joint in ("shoulder", "collar"))
    passed = amounts[:, None] * dense[:, arms]
    dense[:, arms] -= passed
    dense[:, collars] += passed
    return _reweighted(body, dense, passed.sum(axis=1) > 0)


def _reweighted(body: Body, dense: Array, changed: Array) -> Body:
    """With the weights `dense` [V, J] at the vertices that have `changed` [V]."""
    strongest = SkinWeights.strongest(dense[changed])
    joints = body.proxy.skin_weights.joints.copy()
    weights = body.proxy.skin_weights.weights.copy()
    joints[changed] = strongest.joints
    weights[changed] = strongest.weights
    return replace(body, proxy=replace(body.proxy, skin_weights=SkinWeights(joints, weights)))

"""Skin weights for armpits that open smoothly.

MakeHuman's weights go from trunk to arm within a few small triangles. A raised arm stretches those many times over,
and their Gaussians into spikes. A body's file keeps the sharp weights, since stored GSM models were trained on them.
"""

from dataclasses import replace

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.fields import smoothed
from shellsplat.body.landmarks import ARMPIT_DROP, mirrored_left
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import smoothstep

_ROUNDS = 20  # of smoothing
_REACH = (0.17, 0.1)  # metres from the armpit, between which it fades in


def with_smooth_armpits(body: Body, rounds: int = _ROUNDS) -> Body:
    """For a body on the default proxy mesh."""
    proxy = body.proxy
    armpit = body.skeleton.joint("left_shoulder") - (0, 0, ARMPIT_DROP)
    amounts = smoothstep(*_REACH, np.linalg.norm(mirrored_left(proxy.vertices) - armpit, axis=1))
    near = amounts > 0
    dense = proxy.skin_weights.dense(len(body.skeleton.names))
    for joint in np.flatnonzero(dense[near].any(axis=0)):
        dense[:, joint] += amounts * (smoothed(dense[:, joint], proxy, rounds) - dense[:, joint])
    changed = SkinWeights.strongest(dense[near])
    joints = proxy.skin_weights.joints.copy()
    weights = proxy.skin_weights.weights.copy()
    joints[near] = changed.joints
    weights[near] = changed.weights
    return replace(body, proxy=replace(proxy, skin_weights=SkinWeights(joints, weights)))
